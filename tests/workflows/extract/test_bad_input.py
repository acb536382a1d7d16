"""Bad input gets a short message, and what is sound is finished and kept."""

import json
import shutil
import socket
from dataclasses import replace

import pytest

import pipeline
from pipeline import Document, PipelineError, PipelineWarning, Sentence
from storage.cache.failures import read_failures
from tests.support.caches import assert_same_contents
from tests.support.command import run, run_json
from tests.support.videos import truncate
from workflows.extract.report import ItemCounts


def test_missing_and_broken_videos_fail_alone_and_are_tried_again(kitchen, cache, scheduler, undisturbed, tmp_path):
    broken = kitchen.with_own_videos(tmp_path / "videos")
    folder = broken.videos / "training"
    (folder / "video1.mp4").rename(folder / "video1.mp4.part")
    (folder / "video2.mp4").write_text("<html>This video is not available.</html>")
    truncate(folder / "video3.mp4")

    done = run(*broken.command(cache, "--scheduler", scheduler, "--json"), status=3)
    report = json.loads(done.stdout)
    assert {failure["id"] for failure in report["failures"]} == {"video1", "video2", "video3"}
    assert report["text"]["computed"] == 9
    assert report["visual"]["computed"] == 24 - len(report["failures"]) >= 15
    assert all(word in done.stderr for word in ("no video has this id", "video2.mp4", "video3.mp4", "tries again"))
    cached = pipeline.Cache(cache)
    assert len(read_failures(cache, cached.select("visual"))) == report["visual"]["failed"]
    assert not cached.segment_mask(kitchen.documents[3]).any()

    again = run_json(*broken.command(cache, "--scheduler", scheduler), status=3)
    assert again["failures"] == report["failures"]

    (folder / "video1.mp4.part").unlink()
    shutil.copytree(kitchen.videos, broken.videos, dirs_exist_ok=True)
    assert run_json(*broken.command(cache, "--scheduler", scheduler))["visual"]["failed"] == 0
    assert read_failures(cache, cached.select("visual")) == []
    for document in kitchen.documents:
        assert pipeline.Cache(cache).segments(document)[0] == pytest.approx(
            pipeline.Cache(undisturbed).segments(document)[0], abs=1e-4
        )


def test_an_empty_video_folder_keeps_the_text(kitchen, cache, scheduler, tmp_path):
    (tmp_path / "empty").mkdir()
    report = kitchen.extract(cache, videos=tmp_path / "empty", scheduler=scheduler)
    assert (report.text, report.visual) == (ItemCounts(computed=9), ItemCounts(failed=24))


def test_odd_segments_fail_or_are_clamped_one_by_one(kitchen, cache, scheduler):
    times = [(2.0, 2.0), (5.0, 6.9), (3.0, 2.0), (5.0, 9.0), None]
    sentences = [Sentence(step, step + 1, time) for step, time in enumerate(times)]
    document = Document("odd", ["stir"] * len(times), sentences, video="video0")
    with pytest.warns(PipelineWarning, match="1 of the segments end up to a second after"):
        report = kitchen.extract(cache, [document], scheduler=scheduler)
    assert report.visual == ItemCounts(computed=2, failed=2)
    assert pipeline.Cache(cache).segment_mask(document).tolist() == [True, True, False, False, False]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"text_model": "./no/such/model"}, "not a folder"),
        ({"videos": "./no/such/folder"}, "not a folder"),
        ({"text_model": None, "videos": None}, "nothing to extract"),
        ({"layers": [0]}, "layers 1 to 4"),
        ({"layers": [5]}, "layers 1 to 4"),
        ({"name": "none"}, "cannot name"),
        ({"precision": "fp16"}, "Unknown precision"),
        ({"device": "tpu"}, "Unknown device"),
        ({"decoder": "ffmpeg"}, "Unknown decoder"),
        ({"frame_rate": float("nan")}, "frame rate"),
        ({"workers": 0}, "1 or more"),
        ({"workers": 1, "scheduler": "tcp://127.0.0.1:1"}, "only one"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(kitchen, cache, options, message):
    with pytest.raises(PipelineError, match=message):
        kitchen.extract(cache, **options)
    assert not cache.exists()


def test_an_unknown_model_and_an_empty_corpus_get_one_line(kitchen, cache, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    (tmp_path / "empty").mkdir()
    unknown = run(*kitchen.command(cache, "--text-model", "nobody/no-such-model"), status=1).stderr
    empty = run(*replace(kitchen, corpus=tmp_path / "empty").command(cache), status=1).stderr
    assert "nobody/no-such-model" in unknown
    assert "holds no documents" in empty
    assert len(unknown.splitlines()) == len(empty.splitlines()) == 1


def test_a_model_that_cannot_be_loaded_ends_the_run(kitchen, cache, scheduler, tmp_path, recwarn):
    model = shutil.copytree(kitchen.text_model, tmp_path / "model")
    truncate(model / "model.safetensors")
    with pytest.raises(PipelineError, match=str(model)):
        kitchen.extract(cache, text_model=model, scheduler=scheduler)


def test_a_scheduler_that_does_not_answer_is_named(kitchen, cache, monkeypatch):
    monkeypatch.setattr("workflows.executor.connect._CONNECT_TIMEOUT_S", 0.5)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(PipelineError, match=f"Cannot connect to the Dask scheduler at '{address}'"):
            kitchen.extract(cache, scheduler=address)


def test_without_videos_the_run_says_that_it_is_text_only(kitchen, filled):
    done = run("extract", kitchen.corpus, "--cache", filled, "--text-model", kitchen.text_model)
    assert "text only" in done.stderr
    assert "0 documents computed, 9 cached" in done.stdout


def test_videos_are_of_no_use_to_a_corpus_without_times(kitchen, filled, undisturbed):
    documents = [replace(document, video=None) for document in kitchen.documents]
    with pytest.warns(PipelineWarning, match="Only the text"):
        assert kitchen.extract(filled, documents).visual_set is None
    assert_same_contents(filled, undisturbed)
