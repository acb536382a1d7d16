"""Reading and writing corpora, in any format."""
