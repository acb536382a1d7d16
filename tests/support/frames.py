"""Read segments, and compare their frames with those of decoding from the start."""

import numpy as np

from features.video.finding import Video
from features.video.reader import SegmentFailure, SegmentFrames
from features.video.sampling import Sampling, draw_times
from storage.cache.items import Segment
from tests.support.videos import shown_at


def read(reader, path, segments, *, mode="exact", geometry=None, frame_rate=None):
    """The results in the order of `segments`, which are pairs of times, having checked that each has exactly one."""
    segments = [Segment("id", start_s, end_s) for start_s, end_s in segments]
    results = list(reader.read(Video(path, frame_rate), segments, sampling=Sampling(mode), geometries=[geometry]))
    assert sorted(repr(result.segment) for result in results) == sorted(map(repr, segments))
    by_segment = {repr(result.segment): result for result in results}
    return [by_segment[repr(segment)] for segment in segments]


def every_frame(reference):
    return [(time_s, time_s) for time_s, _ in reference]


def assert_exact(results, reference):
    assert results
    for result in results:
        assert isinstance(result, SegmentFrames), result
        times_s, pictures = zip(*(shown_at(reference, t) for t in draw_times(result.segment, 0)), strict=True)
        assert result.times_s == times_s
        assert np.array_equal(result.frames, pictures), result.segment


def split(results):
    """Those with frames, and those that failed."""
    return ([r for r in results if isinstance(r, kind)] for kind in (SegmentFrames, SegmentFailure))
