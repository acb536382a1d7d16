"""A cache from before times counted from the file's start."""

import shutil
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import pipeline
from storage.cache.items import segments_of
from storage.cache.shards import Item, write_shard
from storage.digests import digest_file

LATE = Path(__file__).parents[2] / "fixtures" / "saved" / "late-video"


def test_only_a_late_video_is_extracted_again_and_it_is_named(kitchen, scheduler, tmp_path):
    kitchen, cache = kitchen.with_own_videos(tmp_path / "videos"), tmp_path / "cache"
    shutil.copy(LATE / "stew.mp4", kitchen.videos)
    [stew], usual = pipeline.read(LATE), kitchen.documents[0]

    def extract(documents, cache=cache):
        return kitchen.extract(cache, documents, text_model=None, scheduler=scheduler)

    features = extract([usual]).visual_set
    stale, digest = np.ones((5, features.encoder.width), np.float32), digest_file(LATE / "stew.mp4")
    items = [Item.of_segment(x, digest, stale, frame_times_s=[0] * 5, decoder="pyav") for x in segments_of(stew)]
    write_shard(cache, features, items)
    shutil.rmtree(cache / "file-digests")
    assert pipeline.Cache(cache).segments(stew)[0].min() == 1

    with pytest.warns(match="1 of the videos were extracted by an earlier release.*: stew.$"):
        counts = extract([usual, stew]).visual
    assert (counts.computed, counts.cached) == (2, 3)
    extract([stew], tmp_path / "fresh")
    now, fresh = (pipeline.Cache(each).segments(stew)[0] for each in (cache, tmp_path / "fresh"))
    np.testing.assert_allclose(now, fresh, atol=1e-5)
    with warnings.catch_warnings(action="error", category=pipeline.PipelineWarning):
        assert extract([usual, stew]).visual.computed == 0

    shutil.copy(joined := LATE.with_name("videos") / "joined.ts", kitchen.videos)
    broken = replace(stew, id="joined", video="joined")
    items = [
        Item.of_segment(x, digest_file(joined), stale, frame_times_s=[0] * 5, decoder="") for x in segments_of(broken)
    ]
    write_shard(cache, features, items)
    with pytest.warns(match="joined"):
        assert extract([broken]).visual.failed == 2
    assert not pipeline.Cache(cache).segments(broken)[1].any()

    page = pipeline.report(stew, videos=kitchen.videos, cache=cache)
    assert page.segments == 2
    with pytest.raises(pipeline.PipelineError, match="has sampling 'exact' with seed 0"):
        pipeline.report(stew, videos=kitchen.videos, cache=cache, sampling_seed=4)
