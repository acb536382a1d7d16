"""Every reader and writer of documents, and what they share. `workflows/corpus/formats.py` lists them."""
