"""A damaged shard is never served, and a killed writer damages nothing."""

import os
import signal
import sys
from itertools import count

import numpy as np
import pytest

from storage.cache import garbage
from storage.cache.copying import copy_cache
from storage.cache.reader import Cache
from storage.cache.verification import verify_cache
from storage.errors import PipelineError, PipelineWarning
from tests.support.caches import assert_same_contents, contents, fill_cache, flip_byte


def text_shard(cache, suffix):
    [path] = (cache.path / "sets" / cache.select("text").digest / "shards").glob(f"*{suffix}")
    return path


@pytest.mark.parametrize("suffix", [".h5", ".parquet"])
def test_no_flipped_byte_gives_a_wrong_vector_and_verify_finds_each(cache, documents, suffix):
    expected, path = [cache.words(document) for document in documents], text_shard(cache, suffix)
    refusals = 0
    for position in range(0, path.stat().st_size, 97):
        flip_byte(path, position)
        for document, vectors in zip(documents, expected, strict=True):
            try:
                assert np.array_equal(Cache(cache.path).words(document), vectors)
            except PipelineError as error:
                refusals += 1
                assert "damaged" in str(error)
        assert list(verify_cache(cache.path).damage) == [path]
        assert not Cache(cache.path).has_words(documents[0])
        flip_byte(path, position)
        assert not verify_cache(cache.path).damage
    assert refusals


@pytest.mark.parametrize("harm", [lambda path: path.unlink(), lambda path: os.truncate(path, 100)])
def test_a_lost_or_cut_array_file_counts_as_missing(cache, documents, harm):
    cache.words(documents[0])
    harm(path := text_shard(cache, ".h5"))
    with pytest.raises(PipelineError, match="is damaged"):
        cache.words(documents[0])
    assert not Cache(cache.path).has_words(documents[0])
    assert list(verify_cache(cache.path).damage) == [path]


def test_a_reader_turns_to_a_sound_copy(tmp_path, documents):
    cache = fill_cache(tmp_path, documents)
    expected = cache.words(documents[2])
    flip_byte(text_shard(cache, ".h5"), -1)
    fill_cache(tmp_path, documents)
    assert np.array_equal(cache.words(documents[2]), expected)


def test_a_writer_killed_at_any_file_operation_leaves_a_sound_cache(tmp_path, documents, monkeypatch):
    monkeypatch.setattr(garbage, "_GRACE_S", 0)

    def fill(folder):
        return fill_cache(folder, documents, segment_vectors=lambda *_: np.ones(40), name="base")

    def killed_at(step, folder):
        if (pid := os.fork()) == 0:
            steps = count()

            def hook(event, arguments):
                if event in ("open", "os.rename", "os.mkdir", "os.utime") and next(steps) == step:
                    os.kill(os.getpid(), signal.SIGKILL)

            sys.addaudithook(hook)
            try:
                fill(folder)
            finally:
                os._exit(0)
        return os.waitpid(pid, 0)[1] != 0

    whole = fill(tmp_path / "whole").path
    step = 0
    while killed_at(step, folder := tmp_path / str(step)):
        if (folder / "cache.json").exists():
            assert contents(folder).keys() <= contents(whole).keys()
        fill(folder)
        garbage.collect_garbage(folder)
        assert_same_contents(folder, whole)
        assert not verify_cache(folder).damage
        assert not list(folder.rglob("*.tmp"))
        step += 1
    assert step > 25


def test_frames_that_a_damaged_shard_held_are_not_masked_in_silence(cache, documents):
    [arrays] = (cache.path / "sets" / cache.select("visual").digest / "shards").glob("*.h5")
    os.truncate(arrays, 100)
    with pytest.raises(PipelineError, match=r"damaged.*`pipeline extract`"):
        Cache(cache.path).segments(documents[0])


@pytest.mark.parametrize(
    "harm", [lambda path: flip_byte(path, -1), lambda path: os.truncate(path, path.stat().st_size - 4)]
)
def test_mending_a_shard_keeps_its_sound_items(cache, documents, tmp_path, harm):
    expected = [cache.words(document) for document in documents[:2]]
    harm(text_shard(cache, ".h5"))
    verify_cache(cache.path)
    with pytest.warns(PipelineWarning, match="1 damaged shard"):
        copy_cache(fill_cache(tmp_path / "other", documents[2:], width=8).path, cache.path)
    assert all(map(np.array_equal, map(Cache(cache.path).words, documents), expected))
    assert not verify_cache(cache.path).damage
