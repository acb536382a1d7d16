"""An id in a cache stands for one video, whatever command meets another of that id."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

import pipeline
from pipeline import PipelineError, PipelineWarning
from storage.cache.compaction import compact_cache
from storage.cache.copying import copy_cache
from storage.cache.garbage import collect_garbage
from tests.support.annotated import recipes
from tests.support.caches import file_states
from tests.support.command import run
from tests.support.grids import SETTINGS
from tests.support.videos import write_video

REFUSAL = r"other videos of the same ids \(-dash\)"


@pytest.fixture
def document(kitchen):
    return kitchen.documents[0]


@pytest.fixture
def other(kitchen, document, tmp_path):
    """A corpus of other words, whose one video has the id and the times of `document`'s but other pictures."""
    write_video(tmp_path / "other-videos" / f"{document.video}.mp4", seed=99)
    theirs = replace(document, id="theirs", words=document.words[::-1])
    pipeline.write([theirs], tmp_path / "other.jsonl")
    return replace(kitchen, documents=[theirs], corpus=tmp_path / "other.jsonl", videos=tmp_path / "other-videos")


def frames(cache, document):
    vectors, mask = pipeline.Cache(cache).segments(document)
    assert mask.all()
    return vectors


@pytest.mark.parametrize("options", [{}, {"sampling_seed": 1}], ids=["same set", "new set"])
@pytest.mark.parametrize("ids_were_recorded", [True, False])
def test_extract_refuses_and_writes_nothing(other, filled, scheduler, options, ids_were_recorded):
    if not ids_were_recorded:  # As a killed run leaves it.
        shutil.rmtree(filled / "video-ids")
    before = file_states(filled)
    with pytest.raises(PipelineError, match=f"{REFUSAL}(?s:.*)--overwrite"):
        other.extract(filled, scheduler=scheduler, **options)
    assert file_states(filled) == before


def test_a_report_refuses_to_show_other_videos_as_those_of_the_cache(kitchen, other, document, filled, tmp_path):
    assert pipeline.report(document, videos=kitchen.videos, cache=filled).segments
    with pytest.raises(PipelineError, match=REFUSAL):
        pipeline.report(other.corpus, tmp_path / "page.html", videos=other.videos, cache=filled)
    assert not (tmp_path / "page.html").exists()


def test_the_command_replaces_a_video_when_told_to(other, document, filled, scheduler):
    before = frames(filled, document)
    assert "1 of the videos" in run(*other.command(filled, "--scheduler", scheduler, "--overwrite")).stderr
    replaced = frames(filled, document)
    assert not np.allclose(replaced, before)
    compact_cache(filled)
    assert np.array_equal(frames(filled, document), replaced)


def test_an_id_is_free_once_its_sets_are_removed(other, document, filled, scheduler):
    before = frames(filled, document)
    collect_garbage(filled, remove=[pipeline.Cache(filled).select("visual").digest])
    other.extract(filled, scheduler=scheduler)
    assert not np.allclose(frames(filled, document), before)


def test_of_two_runs_at_once_the_one_that_ends_well_keeps_its_frames(kitchen, other, document, cache, scheduler):
    started = []

    def run_the_other(stage, done, total):
        if not started:
            started.append(True)
            run(*other.command(cache, "--text-model", "none", "--workers", 1))
            started.append(frames(cache, document))

    with pytest.raises(PipelineError, match="Another run"):
        kitchen.extract(cache, [document], text_model=None, scheduler=scheduler, progress=run_the_other)
    assert np.array_equal(frames(cache, document), started[1])


def test_predict_refuses(kitchen, other, document, cache, scheduler):
    documents = [replace(recipe, video=document.video) for recipe in recipes(1)] + recipes(4)[1:]
    kitchen.extract(cache, documents, scheduler=scheduler)
    model = pipeline.train(documents, cache=cache, preset="chop-and-change", settings=SETTINGS, missing_video="mask")
    before = file_states(cache)
    with pytest.raises(PipelineError, match=REFUSAL):
        model.predict(other.documents, cache=cache, videos=other.videos)
    assert file_states(cache) == before


def test_a_merge_refuses_unless_told_to_replace(other, document, filled, scheduler, tmp_path):
    other.extract(tmp_path / "theirs", scheduler=scheduler)
    before = file_states(filled)
    with pytest.raises(PipelineError, match=REFUSAL):
        copy_cache(tmp_path / "theirs", filled)
    assert file_states(filled) == before
    assert "1 of the videos" in run("cache", "copy", tmp_path / "theirs", filled, "--overwrite").stderr
    assert np.array_equal(frames(filled, document), frames(tmp_path / "theirs", document))


@pytest.mark.parametrize("frame_rate", [None, 1])
def test_a_merge_never_mixes_two_continuations_of_an_imported_set(tmp_path, frame_rate):
    documents = recipes(2)
    for number, cache in enumerate(("ours", "theirs")):
        arrays = tmp_path / f"{cache}-arrays"
        arrays.mkdir()
        for count, array in ((1, np.ones((4, 3))), (2, np.full((4, 3), number))):
            np.save(arrays / documents[count - 1].video, array)
            options = {"vectors": arrays, "cache": tmp_path / cache, "name": "own", "frame_rate": frame_rate}
            pipeline.import_vectors(documents[:count], **options)
    with pytest.raises(PipelineError, match=f"other numbers for {documents[1].video}"):
        copy_cache(tmp_path / "theirs", tmp_path / "ours", overwrite=True)
    assert not frames(tmp_path / "ours", documents[1]).any()


def test_two_videos_of_one_id_in_one_call_are_refused(kitchen, other, cache, tmp_path):
    shutil.copytree(kitchen.videos, other.videos / "first")
    with pytest.raises(PipelineError, match="Two videos have the id '-dash'"):
        other.extract(cache, [*kitchen.documents, *other.documents])
    assert not cache.exists()


def test_a_broken_replacement_does_not_hide_a_videos_vectors(other, document, filled, scheduler):
    before = frames(filled, document)
    (other.videos / f"{document.video}.mp4").write_bytes(b"")
    with pytest.warns(PipelineWarning, match="changed since"):
        assert other.extract(filled, scheduler=scheduler, overwrite=True).visual.failed == 3
    assert np.array_equal(frames(filled, document), before)
