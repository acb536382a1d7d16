"""A second run computes just what has changed."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import pipeline
from pipeline import Mention, PipelineError, PipelineWarning
from storage.cache.verification import verify_cache
from tests.support.caches import assert_same_contents, contents, file_states, flip_byte
from tests.support.command import run, run_json
from tests.support.encoders import tiny_text_model
from tests.support.videos import write_video
from workflows.extract.report import ItemCounts

WATCHED_RUN = """
import json, sys
from pipeline.cli import main
opened = []
sys.addaudithook(lambda event, arguments: event == "open" and opened.append(str(arguments[0])))
try:
    main()
finally:
    print(json.dumps({"modules": list(sys.modules), "opened": opened}))
"""


def test_a_rerun_starts_no_cluster_reads_no_video_and_writes_nothing(kitchen, undisturbed):
    before = file_states(undisturbed)
    command = [sys.executable, "-c", WATCHED_RUN, *kitchen.command(undisturbed, "--json")]
    report, watched = map(json.loads, subprocess.run(command, capture_output=True, check=True).stdout.splitlines())

    assert report["text"] == {"computed": 0, "cached": 9, "failed": 0}
    assert report["visual"] == {"computed": 0, "cached": 24, "failed": 0}
    assert not {"torch", "transformers", "dask", "distributed", "av", "decord"} & set(watched["modules"])
    assert any(path.endswith(".parquet") for path in watched["opened"])
    assert not [path for path in watched["opened"] if path.endswith((".mp4", ".safetensors", ".h5"))]
    assert file_states(undisturbed) == before


def test_moving_everything_and_changing_the_workers_computes_nothing(kitchen, filled, tmp_path):
    moved = replace(
        kitchen.with_own_videos(tmp_path / "videos"),
        text_model=shutil.copytree(kitchen.text_model, tmp_path / "text"),
        vision_model=shutil.copytree(kitchen.vision_model, tmp_path / "vision"),
    )
    report = moved.extract(filled, workers=3, precision="auto")
    assert (report.text, report.visual, report.workers) == (ItemCounts(cached=9), ItemCounts(cached=24), 0)


def test_one_edited_word_recomputes_one_document_and_new_labels_none(kitchen, filled, scheduler):
    first, second, *others = kitchen.documents
    edited = replace(first, words=("whisk", *first.words[1:]))
    relabelled = replace(second, id="renamed", mentions=[Mention(0, 2)])
    report = kitchen.extract(filled, [edited, relabelled, *others], scheduler=scheduler)
    assert (report.text, report.visual) == (ItemCounts(computed=1, cached=8), ItemCounts(cached=24))


def test_one_moved_time_recomputes_one_segment(kitchen, filled, scheduler):
    first = kitchen.documents[0]
    moved = replace(first, sentences=[replace(first.sentences[0], time=(0.5, 1.5)), *first.sentences[1:]])
    assert kitchen.extract(filled, [moved], scheduler=scheduler).visual == ItemCounts(computed=1, cached=2)


@pytest.mark.parametrize("change", ["weights", "layers", "sampling", "sampling_seed"])
def test_other_settings_make_a_set_beside_the_old(kitchen, filled, undisturbed, scheduler, tmp_path, change):
    options = {
        "weights": lambda: {"text_model": tiny_text_model(tmp_path / "other", seed=1)},
        "layers": lambda: {"layers": [1]},
        "sampling": lambda: {"sampling": "keyframes"},
        "sampling_seed": lambda: {"sampling_seed": 1},
    }[change]()
    report = kitchen.extract(filled, kitchen.documents[:1], scheduler=scheduler, **options)
    assert (report.text.computed, report.visual.computed) == ((0, 3) if "sampling" in change else (1, 0))
    assert len(pipeline.Cache(filled).sets()) == 3
    assert contents(filled).keys() > contents(undisturbed).keys()


def test_a_name_labels_both_sets_and_is_never_rebound(kitchen, filled):
    report = kitchen.extract(filled, name="base")
    cache = pipeline.Cache(filled)
    assert (cache.select("text", "base"), cache.select("visual", "base")) == (report.text_set, report.visual_set)
    for options in ({"layers": [1]}, {"precision": "bf16"}, {"sampling_seed": 1}):
        with pytest.raises(PipelineError, match="the name 'base' belongs to"):
            kitchen.extract(filled, name="base", **options)
    assert len(cache.sets()) == 2


def test_a_video_is_replaced_and_put_back_with_overwrite(kitchen, filled, scheduler, tmp_path):
    kitchen, document = kitchen.with_own_videos(tmp_path / "videos"), kitchen.documents[0]
    path = kitchen.videos / "training" / f"{document.video}.mp4"
    original, (old, _) = path.read_bytes(), pipeline.Cache(filled).segments(document)
    kitchen.extract(filled)

    dates = path.stat()
    write_video(path, seed=99)
    os.utime(path, ns=(dates.st_atime_ns, dates.st_mtime_ns))
    with pytest.warns(PipelineWarning, match=r"1 of the videos changed .*\(-dash\)"):
        assert kitchen.extract(filled, scheduler=scheduler, overwrite=True).visual == ItemCounts(computed=3, cached=21)
    assert not np.allclose(pipeline.Cache(filled).segments(document)[0], old)

    path.write_bytes(original)
    with pytest.warns(PipelineWarning, match="changed since"):
        assert kitchen.extract(filled, overwrite=True).visual == ItemCounts(cached=24)
    assert np.array_equal(pipeline.Cache(filled).segments(document)[0], old)


def test_a_deleted_video_keeps_its_vectors(kitchen, filled, tmp_path):
    assert kitchen.extract(filled, videos=tmp_path).visual == ItemCounts(cached=24)


def test_verify_finds_silent_damage_and_extract_rebuilds_it(kitchen, undisturbed, cache, scheduler):
    shutil.copytree(undisturbed, cache)
    visual = pipeline.Cache(cache).select("visual")
    arrays = next((cache / "sets" / visual.digest).rglob("*.h5"))
    flip_byte(arrays, -1)

    assert arrays.name in run("cache", "verify", "--cache", cache, status=1).stdout
    assert run_json(*kitchen.command(cache, "--scheduler", scheduler))["visual"]["computed"] == 1
    assert run_json("cache", "verify", "--cache", cache)["damaged"] == []
    assert_same_contents(cache, undisturbed)


@pytest.mark.parametrize("pattern", ["shards/*.h5", "shards/*.parquet", "video-ids/*", "file-digests/*", "set.json"])
def test_extract_alone_mends_overwritten_files(kitchen, undisturbed, filled, scheduler, pattern, recwarn):
    for path in filled.rglob(pattern):
        path.write_bytes(path.read_bytes()[:-4] + b"oops")
    assert verify_cache(shutil.copytree(filled, filled.with_name("copy"))).damage
    kitchen.extract(filled, scheduler=scheduler)
    assert not verify_cache(filled).damage
    assert_same_contents(filled, undisturbed)
