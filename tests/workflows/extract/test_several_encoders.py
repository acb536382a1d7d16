"""Several vision encoders share one decoding of each video."""

import os
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import pipeline
from features.encoder import with_sampling
from features.video.sampling import Sampling
from storage.cache.sets import create_set
from tests.support.caches import contents
from tests.support.clusters import log_calls
from tests.support.command import run, run_json
from tests.support.encoders import tiny_vision_model
from workflows.extract.report import ItemCounts


@pytest.fixture(scope="module")
def cropping(tmp_path_factory):
    """An encoder that wants its frames in another size than the kitchen's."""
    return tiny_vision_model(tmp_path_factory.mktemp("dino"), family="dinov2", width=16, size=24)


def test_each_video_is_read_once_and_the_vectors_are_those_of_separate_runs(kitchen, cropping, cluster, tmp_path):
    log = tmp_path / "calls"
    cluster.add_worker(setup=partial(log_calls, log), nthreads=2)
    extract = partial(kitchen.extract, text_model=None, scheduler=cluster.address)
    models = [kitchen.vision_model, cropping]

    report = extract(tmp_path / "together", vision_model=models)
    assert log.read_text().count("FrameReader.read") == 8
    assert list(report.visual_sets.values()) == [ItemCounts(computed=24)] * 2
    for model in models:
        extract(tmp_path / "apart", vision_model=model)
    together, apart = contents(tmp_path / "together"), contents(tmp_path / "apart")
    assert together.keys() == apart.keys()
    assert all(np.array_equal(together[key], apart[key]) for key in apart)


def test_each_set_gets_only_what_it_lacks_and_is_chosen_by_its_model(kitchen, cropping, scheduler, cache):
    first = kitchen.documents[0]
    one_step = pipeline.Document("short", first.words[:5], first.sentences[:1], video=first.video)
    kitchen.extract(cache, [one_step], scheduler=scheduler)

    options = ["--vision-model", cropping, "--vision-model", cropping, "--name", "mine", "--scheduler", scheduler]
    report = run_json(*kitchen.command(cache, *options))
    assert [(row["computed"], row["cached"]) for row in report["visual_sets"]] == [(23, 1), (24, 0)]
    opened = pipeline.Cache(cache)
    chosen = [opened.select("visual", label).digest for label in ("mine", os.path.relpath(cropping))]
    assert chosen == [row["set"] for row in report["visual_sets"]]


def test_a_damaged_video_is_listed_once_and_fails_in_every_set(kitchen, cropping, scheduler, cache, tmp_path):
    own = kitchen.with_own_videos(tmp_path / "videos")
    (own.videos / "training/video1.mp4").write_bytes(b"no video")
    report = own.extract(cache, vision_model=[kitchen.vision_model, cropping], scheduler=scheduler)
    assert list(report.visual_sets.values()) == [ItemCounts(computed=21, failed=3)] * 2
    assert [failure.id for failure in report.failures] == ["video1"] * 3


def test_the_list_of_sets_tells_the_two_rules_for_keyframes_apart(kitchen, scheduler, cache):
    features = kitchen.extract(cache, text_model=None, sampling="keyframes", scheduler=scheduler).visual_set
    first_rule = Sampling("keyframes").settings() | {"version": 1}
    create_set(cache, replace(features, encoder=with_sampling(features.encoder, first_rule)))
    listing = " ".join(run("cache", "list", "--cache", cache).stdout.split())
    assert ", keyframes, seed 0" in listing
    assert ", keyframes that may lie outside their clips, seed 0" in listing
