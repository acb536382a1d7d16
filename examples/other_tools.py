"""Read exported vectors with polars and Hugging Face datasets: python other_tools.py CORPUS CACHE FOLDER"""

import sys

import datasets
import polars as pl

import pipeline


def with_polars(path, word):
    """The vector of each occurrence of a word. The file is scanned, not loaded."""
    return pl.scan_parquet(path).filter(pl.col("word") == word).collect()["vector"].to_numpy()


def with_datasets(path, folder):
    """Batches of torch tensors."""
    words = datasets.Dataset.from_parquet(str(path), cache_dir=folder)
    return words.with_format("torch", columns=["vector"]).iter(batch_size=32)


def main(corpus, cache, folder):
    path = pipeline.export(corpus, cache=cache, out=folder)["words"].path
    return with_polars(path, "the"), next(with_datasets(path, folder))["vector"]


if __name__ == "__main__":
    print(*(vectors.shape for vectors in main(*sys.argv[1:])))
