"""The files are a promise: other tools read them, and later versions must find the same keys."""

import json

import h5py
import numpy as np
import polars as pl
import pytest

from storage.cache.items import Segment, segment_key, words_key
from storage.digests import digest_json


def test_h5py_and_polars_alone_read_a_shard(cache, documents):
    [index] = (cache.path / "sets" / cache.select("text").digest / "shards").glob("*.parquet")
    row = pl.read_parquet(index).row(by_predicate=pl.col("doc_id") == "d1", named=True)
    with h5py.File(index.with_suffix(".h5")) as file:
        assert list(file) == ["vectors"]
        vectors = file["vectors"][row["offset"] : row["offset"] + row["length"]]
    assert np.array_equal(vectors, cache.words(documents[1], layers=[7, 10, 12]))


def test_keys_and_set_names_never_change(cache):
    assert words_key(("slice", "the", "bread")) == "69c39b159e5ac7eccbca127e85e9f39c"
    assert segment_key(Segment("toast", 17.0, 32.0), digest_json("content")) == "eadec044f5cf2cb1b8fdffe6b2d0f456"
    assert cache.select("text").digest == "ce2a422e0b3385ed"


@pytest.mark.parametrize(
    ("model", "english_only"),
    [
        ("google-bert/bert-base-uncased", True),
        ("google-bert/bert-base-multilingual-cased", False),
        ("FacebookAI/xlm-roberta-base", False),
    ],
)
def test_a_set_that_does_not_say_whether_it_knows_only_english_is_judged_by_its_model(cache, model, english_only):
    path = cache.path / "sets" / cache.select("text").digest / "set.json"
    encoder = json.loads(path.read_bytes())["encoder"] | {"model": model}
    path.write_text(json.dumps({"encoder": encoder, "precision": "fp32", "layers": [7, 10, 12]}))
    assert cache.select("text").encoder.english_only is english_only
