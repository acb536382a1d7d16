import base64
import io
import json
import os
import re
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import pipeline
from features.video.finding import Video
from features.video.reader import FrameReader
from features.video.sampling import Sampling, draw_times
from storage.cache.items import segments_of
from tests.support.command import run
from tests.support.pages import parse
from tests.support.videos import picture_number, write_frame_folder, write_video


def frame_numbers(element):
    files = (io.BytesIO(base64.b64decode(image["href"].partition(",")[2])) for image in element.find("image"))
    return [picture_number(np.asarray(Image.open(file))) for file in files]


def drawn(recipe, *, seed=0, rate=10):
    return [int(time_s * rate) for segment in segments_of(recipe) for time_s in draw_times(segment, seed)]


@pytest.mark.parametrize("seed", [0, 3])
def test_each_step_shows_the_five_frames_that_extraction_draws(tmp_path, gold, seed):
    write_video(tmp_path / "deep" / "pear.mp4")
    result = pipeline.report(gold, videos=tmp_path, sampling_seed=seed)
    assert frame_numbers(parse(result.html)) == drawn(gold, seed=seed)
    assert (result.segments, result.failures) == (5, ())


def test_keyframes_and_folders_of_pictures(tmp_path, gold):
    write_video(tmp_path / "files" / "pear.mp4", keyframe_every=15)
    page = parse(pipeline.report(gold, videos=tmp_path / "files", sampling="keyframes").html)
    with FrameReader() as reader:
        timeline = reader.timeline(Video(tmp_path / "files" / "pear.mp4"))
    chosen = [
        frame for segment in segments_of(gold) for frame in Sampling("keyframes").choose_frames(segment, timeline)
    ]
    assert frame_numbers(page) == chosen != drawn(gold)
    write_frame_folder(tmp_path / "folders" / "pear")
    assert "--frame-rate" in pipeline.report(gold, videos=tmp_path / "folders").failures[0].reason
    page = parse(pipeline.report(gold, videos=tmp_path / "folders", frame_rate=2).html)
    assert frame_numbers(page) == drawn(gold, rate=2)


def test_steps_that_share_a_segment_store_its_frames_once(tmp_path, gold):
    write_video(tmp_path / "pear.mp4")
    recipe = replace(gold, sentences=[replace(step, time=(1, 2)) for step in gold.sentences])
    page = parse(pipeline.report(recipe, videos=tmp_path).html)
    (stored,) = (each for each in page.find("g") if "id" in each.attributes)
    assert len(page.find("image")) == len(stored.find("image")) == 5
    assert [each["href"] for each in page.find("use")] == [f"#{stored['id']}"] * 4


def test_the_command_names_missing_broken_and_short_videos_and_shows_the_rest(tmp_path, gold):
    names = ["pear", "gone", "broken", "short"]
    pipeline.write([replace(gold, id=name, video=name) for name in names], tmp_path / "predicted.jsonl")
    write_video(tmp_path / "pear.mp4")
    write_video(tmp_path / "short.mp4", seconds=2)
    (tmp_path / "broken.mp4").write_text("not a video")
    arguments = "report", "predicted.jsonl", "--out", "new/a.html", "--gold", "predicted.jsonl", "--videos", "."
    done = run(*arguments, "--json", status=3, cwd=tmp_path, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert not re.search(r"\| +(torch|transformers|distributed)\b", done.stderr)
    result, page = json.loads(done.stdout), parse((tmp_path / "new" / "a.html").read_text(encoding="utf-8"))
    assert (result["documents"], result["segments"], result["scores"]["links"]["f1"]) == (4, 8, 1)
    assert {failure["id"] for failure in result["failures"]} == set(names[1:])
    assert [len(each.find("image")) for each in page.find("section")] == [25, 0, 0, 15]
    assert [len(each.find(".arrow")) for each in page.find("section")] == [4] * 4
    for name in names[1:]:
        assert f"video '{name}'" in done.stderr and f"video '{name}'" in page.find("header")[0].text
