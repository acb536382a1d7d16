import numpy as np
import polars as pl
import pyarrow.parquet as pq
import pytest

import pipeline
from pipeline import Document, PipelineError, PipelineWarning, Sentence
from tests.support.caches import fill_cache
from tests.support.command import run, run_json

SENTENCES = [Sentence(0, 2, (1.0, 3.0)), Sentence(2, 3), Sentence(3, 4, (4.0, 8.0))]
DOCUMENTS = [Document(f"d{n}", ["cut", f"leek{n}", "stir", "serve"], SENTENCES, video=f"v{n}") for n in range(3)]


def frames(document, sentence):
    return np.random.default_rng([DOCUMENTS.index(document), sentence]).standard_normal(40)


def test_the_tables_hold_the_cached_vectors(tmp_path):
    cache = fill_cache(tmp_path / "cache", DOCUMENTS, segment_vectors=frames)
    pipeline.write(DOCUMENTS, tmp_path / "corpus.jsonl")
    result = run_json("export", tmp_path / "corpus.jsonl", "--cache", cache.path, "--out", tmp_path / "out")
    assert (result["words"]["rows"], result["segments"]["rows"]) == (12, 6)

    words, segments = (pl.read_parquet(tmp_path / "out" / f"{name}.parquet") for name in ("words", "segments"))
    assert words.columns == ["doc_id", "word_index", "word", "vector"]
    assert words.row(5)[:3] == ("d1", 1, "leek1")
    assert np.array_equal(words["vector"].to_numpy(), np.concatenate([cache.words(each) for each in DOCUMENTS]))
    assert segments.columns == ["doc_id", "sentence_index", "start_s", "end_s", "frame_times_s", "vector"]
    assert segments.row(3)[:5] == ("d1", 2, 4.0, 8.0, [4.0, 5.0, 6.0, 7.0, 8.0])
    assert np.array_equal(segments["vector"].to_numpy()[3], cache.segments(DOCUMENTS[1])[0][2])


def test_a_large_corpus_is_written_in_row_groups(tmp_path, monkeypatch):
    monkeypatch.setattr("workflows.export._ROW_GROUP_BYTES", 1000)
    tables = pipeline.export(DOCUMENTS, cache=fill_cache(tmp_path / "cache", DOCUMENTS), out=tmp_path / "out")
    assert list(tables) == ["words"]
    assert pq.ParquetFile(tables["words"].path).num_row_groups == 2
    assert pq.read_table(tables["words"].path)["word"].to_pylist() == [w for each in DOCUMENTS for w in each.words]


def test_a_segment_without_a_vector_has_no_row(tmp_path):
    cache = fill_cache(tmp_path / "cache", DOCUMENTS, segment_vectors=lambda d, s: frames(d, s) if s else None)
    with pytest.warns(PipelineWarning, match="3 of the timed sentences have no visual vector"):
        table = pipeline.export(DOCUMENTS, cache=cache, out=tmp_path / "out")["segments"]
    assert pq.read_table(table.path)["sentence_index"].to_pylist() == [2, 2, 2]


def test_a_corpus_that_is_not_cached_gets_one_line_and_no_file(tmp_path):
    cache = fill_cache(tmp_path / "cache", DOCUMENTS[:2])
    pipeline.write(DOCUMENTS, tmp_path / "corpus.jsonl")
    done = run("export", tmp_path / "corpus.jsonl", "--cache", cache.path, "--out", tmp_path / "out", status=1)
    [line] = done.stderr.splitlines()
    assert "'d2' is not in" in line
    assert "pipeline extract" in line
    assert not (tmp_path / "out").exists()


def test_several_sets_need_a_name(tmp_path):
    fill_cache(tmp_path / "cache", DOCUMENTS, name="one")
    cache = fill_cache(tmp_path / "cache", DOCUMENTS, name="two", seed=1)
    with pytest.raises(PipelineError, match="--text-features"):
        pipeline.export(DOCUMENTS, cache=cache, out=tmp_path / "out")
    path = pipeline.export(DOCUMENTS[:1], cache=cache, out=tmp_path / "out", text_features="two")["words"].path
    assert np.array_equal(pl.read_parquet(path)["vector"].to_numpy(), cache.words(DOCUMENTS[0], "two"))
