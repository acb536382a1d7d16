from dataclasses import replace
from pathlib import Path

import pytest

from storage.atomic import temporary_name
from storage.cache import garbage
from storage.cache.compaction import compact_cache
from storage.cache.copying import copy_cache
from storage.cache.garbage import collect_garbage
from storage.cache.reader import Cache
from storage.cache.verification import verify_cache
from storage.errors import PipelineError, PipelineWarning
from tests.support.caches import file_states, fill_cache
from tests.support.command import run, run_json


@pytest.fixture(autouse=True)
def no_grace(monkeypatch):
    monkeypatch.setattr(garbage, "_GRACE_S", 0)


def test_only_leftovers_go(cache):
    shards = cache.path / "sets" / cache.select("text").digest / "shards"
    for own in (cache.path / "notes.tmp", shards / "notes.txt"):
        own.write_text("mine")
    files = file_states(cache.path).keys()
    one, other = (f"{digit * 16}-{digit * 8}-{digit * 16}" for digit in "ab")
    leftovers = [shards / f"{one}.h5", temporary_name(shards / f"{one}.parquet"), shards / f"{other}.damaged"]
    for path in leftovers:
        path.write_text("left")

    with pytest.warns(PipelineWarning, match="3 leftover"):
        assert not verify_cache(cache.path).damage
    before = file_states(cache.path)
    assert collect_garbage(cache.path, dry_run=True).leftovers == leftovers
    assert file_states(cache.path) == before
    assert collect_garbage(cache.path).size_bytes == 12
    assert file_states(cache.path).keys() == files


def test_a_set_goes_only_when_it_is_named(cache, documents):
    other = fill_cache(cache.path, documents, seed=1, name="other").select("text", "other")
    with pytest.raises(PipelineError, match="Did you mean 'base'"):
        collect_garbage(cache.path, remove=["other", "bass"])
    assert len(collect_garbage(cache.path, remove=["base"], dry_run=True).sets) == 2
    assert len(cache.sets()) == 3
    collect_garbage(cache.path, remove=["base"])
    assert cache.sets() == [other]


@pytest.mark.parametrize("before_renaming", [".h5", ".parquet"])
def test_a_writer_outlives_a_collection_in_the_middle_of_its_commit(tmp_path, documents, monkeypatch, before_renaming):
    fill_cache(tmp_path, documents)
    rename, removed = Path.replace, []

    def interrupted(self, target):
        if target.suffix == before_renaming and not removed:
            removed.extend(collect_garbage(tmp_path).leftovers)
        return rename(self, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    new = replace(documents[0], words=["new"] * 4)
    fill_cache(tmp_path, [new])
    assert len(removed) == 2
    assert Cache(tmp_path).words(new).shape == (4, 32)
    assert verify_cache(tmp_path).to_json() == {"shards": 2, "damaged": [], "leftovers": 0}


def test_the_commands_list_and_remove_sets(cache):
    text, visual = run_json("cache", "list", "--cache", cache.path)["sets"]
    assert (text["names"], text["layers"], text["items"], text["rows"]) == (["base"], [7, 10, 12], 3, 12)
    assert (visual["modality"], visual["items"], visual["videos"]) == ("visual", 3, 3)
    assert "3 documents, 12 words" in run("cache", "list", "--cache", cache.path).stdout
    assert (
        "removed the visual set base" in run("cache", "gc", "--cache", cache.path, "--remove", visual["digest"]).stdout
    )
    assert [features.digest for features in cache.sets()] == [text["digest"]]


def test_no_upkeep_touches_a_persons_files_inside_a_cache(cache, documents, tmp_path):
    folder = cache.path / "sets" / cache.select("text").digest
    own = [folder / "shards" / name for name in ("mine.parquet", "mine-too.h5", "draft.tmp", "x.damaged")]
    own += [cache.path / "video-ids" / "mine.parquet", cache.path / "sets" / "old.tmp" / "notes.txt"]
    for path in own:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    assert verify_cache(cache.path).to_json()["damaged"] == []
    copy_cache(fill_cache(tmp_path / "other", documents, width=8).path, cache.path)
    compact_cache(cache.path)
    collect_garbage(cache.path)
    with pytest.raises(PipelineError, match=r"draft\.tmp.*--overwrite"):
        collect_garbage(cache.path, remove=["base"])
    assert [path.read_text() for path in own] == ["mine"] * len(own)
    run("cache", "gc", "--cache", cache.path, "--remove", "base", "--overwrite")
    assert not folder.exists()


@pytest.mark.parametrize("name", ["cache.json", "sets/mine.txt"])
def test_a_folder_whose_files_a_cache_would_take_over_is_refused(cache, tmp_path, name):
    own = tmp_path / "project" / name
    own.parent.mkdir(parents=True)
    own.write_text("mine")
    before = file_states(tmp_path / "project")
    with pytest.raises(PipelineError, match="another folder"):
        copy_cache(cache.path, tmp_path / "project")
    assert file_states(tmp_path / "project") == before
