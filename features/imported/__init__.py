"""Vectors that were computed elsewhere.

`npy` and `parquet` read the user's files into `arrays`, and `fitting` matches an array's rows to a document's words,
steps or segments. `identity` decides which feature set the files make, and `extractor` fills it.
"""
