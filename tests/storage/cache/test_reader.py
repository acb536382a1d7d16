import json
import os
import pickle
import shutil
from dataclasses import replace

import numpy as np
import psutil
import pytest

from storage.cache.reader import Cache
from storage.cache.selection import find_set, select_set
from storage.document import Document, Sentence
from storage.errors import PipelineError
from tests.support.caches import file_states, fill_cache


def test_words_come_by_layer(cache, documents):
    assert cache.words(documents[1])[:, 0].tolist() == [102, 112, 122, 132]
    assert cache.words(documents[1], "base", 7)[:, 0].tolist() == [100, 110, 120, 130]
    assert cache.words(documents[2], layers=[12, 7])[1, :, 0].tolist() == [212, 210]
    assert cache.words(documents[0], layers=[10]).shape == (4, 1, 8)
    with pytest.raises(PipelineError, match=r"stores layers \[7, 10, 12\], not 8"):
        cache.words(documents[0], layers=8)


def test_segments_come_with_a_mask(cache, documents):
    vectors, mask = cache.segments(documents[2])
    assert mask.tolist() == cache.segment_mask(documents[2]).tolist() == [True, False, False]
    assert vectors.dtype == np.float32
    assert vectors[0].tolist() == list(range(2, 42))
    assert not vectors[1:].any()


def test_a_corpus_that_is_not_cached_is_named_and_found_once_it_is(tmp_path, documents):
    cache = fill_cache(tmp_path, documents[:1])
    with pytest.raises(PipelineError, match=r"2 documents \(d1, d2\) are not in .* Run `pipeline extract"):
        cache.require_words(documents)
    with pytest.raises(PipelineError, match="no visual features"):
        cache.segments(documents[0])
    fill_cache(tmp_path, documents[1:])
    assert cache.words(documents[1]).shape == (4, 32)


def test_several_sets_need_a_name_or_an_encoder(cache, documents):
    base = cache.select("text")
    cache = fill_cache(cache.path, documents, seed=1, name="other", layers=(12,))
    other = cache.select("text", "other")
    with pytest.raises(PipelineError, match=r"2 text feature sets: .*--text-features") as error:
        cache.select("text")
    assert all(name in str(error.value) for name in ("base", "other"))
    assert cache.select("text", base.digest) == cache.select("text", encoder=base.encoder) == base
    with pytest.raises(PipelineError, match="another encoder"):
        cache.select("text", "other", encoder=base.encoder)
    with pytest.raises(PipelineError, match="lacks layers 7"):
        cache.select("text", encoder=other.encoder, layers=[7])
    with pytest.raises(PipelineError, match="no text feature set 'bass'"):
        cache.select("text", "bass")


def test_an_empty_set_forces_no_choice(cache):
    base = cache.select("text")
    assert fill_cache(cache.path, [], seed=1).select("text") == base


def test_the_items_digest_follows_just_the_items_that_are_read(tmp_path, documents):
    def digest(cache):
        return cache.items_digest(documents[:2], cache.select("text"))

    one, two = digest(fill_cache(tmp_path, documents[:1])), digest(fill_cache(tmp_path, documents[1:2]))
    assert one != two == digest(fill_cache(tmp_path, documents))
    assert two != digest(fill_cache(tmp_path / "other", documents, word_vectors=lambda _: np.ones((4, 32))))


def test_a_copy_reads_the_same_without_being_written_to(cache, documents, tmp_path):
    folder = shutil.copytree(cache.path, tmp_path / "odd [name] *", copy_function=shutil.copy)
    before, copy = file_states(folder), Cache(folder)
    assert np.array_equal(copy.words(documents[1]), cache.words(documents[1]))
    assert np.array_equal(copy.segments(documents[1])[0], cache.segments(documents[1])[0])
    assert file_states(folder) == before


def test_a_group_can_share_a_cache(tmp_path, documents):
    former = os.umask(0o002)
    try:
        fill_cache(tmp_path / "cache", documents, segment_vectors=lambda *_: np.ones(40), name="base")
    finally:
        os.umask(former)
    assert {path.stat().st_mode & 0o777 for path in (tmp_path / "cache").rglob("*")} == {0o664, 0o775}


def test_ids_are_never_paths(tmp_path):
    document = Document("../\udcff", ["\udcff"], [Sentence(0, 1, (0, 1))], video="../../\udcff")
    cache = fill_cache(tmp_path / "cache", [document], segment_vectors=lambda *_: np.ones(40), name="../a name")
    assert cache.segments(document, "../a name")[1].all()
    assert list(tmp_path.iterdir()) == [cache.path]


def test_a_newer_format_is_refused_by_name(cache):
    marker = cache.path / "cache.json"
    marker.write_text(json.dumps(json.loads(marker.read_text()) | {"version": 2}))
    with pytest.raises(PipelineError, match=r"cache format 2.*Upgrade"):
        Cache(cache.path)


def test_a_folder_that_is_no_cache_is_refused(tmp_path, documents):
    with pytest.raises(PipelineError, match="does not exist"):
        Cache(tmp_path / "typo")
    (tmp_path / "sets").mkdir()
    with pytest.raises(PipelineError, match="not a feature cache"):
        Cache(tmp_path)
    with pytest.raises(PipelineError, match="Use another folder"):
        fill_cache(tmp_path, documents)


def test_no_file_stays_open(tmp_path, documents):
    many = [replace(documents[0], words=[f"word{n}"] * 4) for n in range(640)]
    cache = fill_cache(tmp_path, many)
    before = psutil.Process().num_fds()
    assert len({cache.words(document).tobytes() for document in many}) == 640
    assert psutil.Process().num_fds() <= before


@pytest.mark.filterwarnings("ignore:This DataLoader will create")
def test_the_dataset_serves_forked_loaders_and_can_be_pickled(cache, documents):
    from torch.utils.data import DataLoader

    dataset = cache.dataset(documents, layers=[7, 12])
    expected = [dataset[index] for index in range(3)]
    loader = DataLoader(dataset, batch_size=None, num_workers=2, multiprocessing_context="fork", timeout=300)
    for entries in (loader, pickle.loads(pickle.dumps(dataset))):
        for entry, wanted in zip(entries, expected, strict=True):
            assert entry["id"] == wanted["id"]
            assert all(np.array_equal(entry[part], wanted[part]) for part in ("words", "segments", "mask"))
    assert "segments" not in cache.dataset(documents, visual_features="none")[0]


def test_the_set_that_holds_the_corpus_needs_no_name(tmp_path, documents):
    ours = fill_cache(tmp_path, documents[:1], name="ours").select("text")
    cache = fill_cache(tmp_path, documents[1:], name="theirs", seed=1)
    assert select_set(cache, "text", documents=documents[:1]) == ours
    assert select_set(cache, "text", documents=documents, hints=["ours"]) == ours
    assert find_set(cache, "visual", documents=documents) is None
    with pytest.raises(PipelineError, match="2 text feature sets"):
        select_set(cache, "text", documents=documents)
