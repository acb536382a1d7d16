"""Items move between caches and shards, and stay the same numbers."""

import shutil
import subprocess
import sys

import numpy as np
import pytest

import pipeline
from storage.cache.compaction import compact_cache
from storage.cache.copying import copy_cache
from storage.cache.verification import verify_cache
from tests.support.annotated import recipes
from tests.support.caches import assert_same_contents, contents, file_states, fill_cache, flip_byte
from tests.support.command import run, run_json

KILLED_AT_A_STEP = """
import os, sys
from storage.cache.compaction import compact_cache
from storage.cache.copying import copy_cache

steps = int(sys.argv[1])

def watch(event, arguments):
    global steps
    if event in ("os.rename", "os.remove") and os.path.exists(arguments[0]) and (steps := steps - 1) < 0:
        os._exit(9)

sys.addaudithook(watch)
(compact_cache if len(sys.argv) == 3 else copy_cache)(*sys.argv[2:])
"""


def frames(document, index):
    return np.full((5, 4), index + len(document.words[2]))


def in_small_shards(folder, documents, **options):
    for document in documents:
        fill_cache(folder, [document], segment_vectors=frames, **options)
    return folder


def test_a_copy_takes_the_sets_and_documents_that_are_asked_for(tmp_path):
    source = in_small_shards(tmp_path / "source", recipes(4), name="a")
    fill_cache(source, recipes(4), name="b", seed=1)
    before = file_states(source)
    pipeline.write([*recipes(2), *recipes(1, seed=9)], tmp_path / "some.jsonl")
    report = run_json("cache", "copy", source, tmp_path / "part", "--features=a", f"--corpus={tmp_path}/some.jsonl")
    counts = {each["modality"]: (each["copied"], each["absent"]) for each in report["sets"]}
    assert counts == {"text": (2, 1), "visual": (8, 4)}
    assert_same_contents(tmp_path / "part", in_small_shards(tmp_path / "expected", recipes(2)))
    assert pipeline.Cache(tmp_path / "part").segments(recipes(1)[0], "a")[1].all()

    assert sum(each.copied for each in copy_cache(source, tmp_path / "part").sets) == 2 + 8 + 4
    assert_same_contents(tmp_path / "part", source)
    assert not any(each.copied for each in copy_cache(source, tmp_path / "part").sets)
    assert file_states(source) == before


def test_a_merge_keeps_the_names_of_the_target(tmp_path):
    ours, theirs = (fill_cache(tmp_path / str(seed), recipes(2), name="base", seed=seed) for seed in range(2))
    named = ours.select("text", "base")
    with pytest.warns(pipeline.PipelineWarning, match="'base' belongs to another set"):
        copy_cache(theirs.path, ours.path)
    assert (len(pipeline.Cache(ours.path).sets()), pipeline.Cache(ours.path).select("text", "base")) == (2, named)


def test_damage_is_reported_and_not_spread(tmp_path):
    source = tmp_path / "source"
    for document in recipes(3):
        fill_cache(source, [document])
    shard = min(source.rglob("*.h5"))
    flip_byte(shard, shard.stat().st_size - 100)
    assert "Damaged shards left out: 1" in run("cache", "copy", source, tmp_path / "copy", status=3).stderr
    assert (len(contents(tmp_path / "copy")), verify_cache(tmp_path / "copy").damage) == (2, {})
    assert compact_cache(source).damaged == [shard.with_suffix(".parquet")]


def test_a_reader_and_a_writer_go_on_across_a_compaction(tmp_path):
    documents = recipes(5)
    expected = pipeline.Cache(in_small_shards(tmp_path / "expected", documents))
    reader = pipeline.Cache(in_small_shards(tmp_path / "cache", documents[:4]))
    digests = [reader.items_digest(documents[:4], each) for each in reader.sets()]
    done = compact_cache(reader.path, progress=lambda *_: in_small_shards(reader.path, documents[4:]))
    assert done.shards_after < done.shards_before == 8
    for document in documents[:4]:
        np.testing.assert_array_equal(reader.words(document), expected.words(document))
        np.testing.assert_array_equal(reader.segments(document)[0], expected.segments(document)[0])
    assert run_json("cache", "compact", "--cache", reader.path)["shards_after"] == 2
    assert_same_contents(reader.path, expected.path)
    assert [pipeline.Cache(reader.path).items_digest(documents[:4], each) for each in reader.sets()] == digests


@pytest.mark.parametrize("steps", [0, 1, 2, 3, 5, 7, 12])
def test_a_kill_at_any_step_loses_nothing(tmp_path, steps):
    expected = in_small_shards(tmp_path / "expected", recipes(2))
    cache = shutil.copytree(expected, tmp_path / "cache")
    assert subprocess.run([sys.executable, "-c", KILLED_AT_A_STEP, str(steps), cache]).returncode == 9
    assert_same_contents(cache, expected)
    assert not verify_cache(cache).damage
    assert compact_cache(cache).shards_after == 2
    assert_same_contents(cache, expected)


@pytest.mark.parametrize("steps", [0, 3, 6])
def test_a_killed_copy_is_resumed(tmp_path, steps):
    source = in_small_shards(tmp_path / "source", recipes(2))
    killed = subprocess.run([sys.executable, "-c", KILLED_AT_A_STEP, str(steps), source, tmp_path / "copy"])
    assert killed.returncode == 9
    copy_cache(source, tmp_path / "copy")
    assert_same_contents(tmp_path / "copy", source)
