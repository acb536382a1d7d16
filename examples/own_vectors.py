"""Train on word vectors of your own, with no encoder: python own_vectors.py TRAIN TEST FOLDER"""

import sys
import zlib
from pathlib import Path

import numpy as np
import polars as pl

import pipeline

WIDTH = 128


def embed(word):
    """Hashed character trigrams. Put your own model here."""
    vector, marked = np.zeros(WIDTH, np.float32), f"<{word.lower()}>"
    for start in range(len(marked) - 2):
        vector[zlib.crc32(marked[start : start + 3].encode()) % WIDTH] += 1
    return vector / np.linalg.norm(vector)


def main(train, test, folder, **settings):
    train, test, folder = pipeline.read(train), pipeline.read(test), Path(folder)
    rows = [(document.id, index, word) for document in [*train, *test] for index, word in enumerate(document.words)]
    table = pl.DataFrame(rows, schema=["doc_id", "word_index", "word"], orient="row")
    folder.mkdir(parents=True, exist_ok=True)
    table.with_columns(vector=np.stack([embed(word) for word in table["word"]])).write_parquet(folder / "words.parquet")

    cache = folder / "cache"
    report = pipeline.import_vectors([*train, *test], vectors=folder / "words.parquet", cache=cache, name="trigrams")
    assert not report.failures, report.failures
    model = pipeline.train(train, cache=cache, text_features="trigrams", settings=settings)
    return pipeline.score(test, model.predict(test, cache=cache)).to_json()["links"]


if __name__ == "__main__":
    print(main(*sys.argv[1:]))
