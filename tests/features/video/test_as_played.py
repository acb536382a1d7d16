"""Frames are those that a player shows."""

from pathlib import Path

import av
import numpy as np

from tests.support.frames import read

SAVED = Path(__file__).parents[2] / "fixtures" / "saved"


def test_times_count_from_the_start_of_the_file(reader):
    before, red, blue, leading = read(reader, SAVED / "late-video/stew.mp4", [(0, 0.5), (2.2, 3.8), (4.2, 5.8), (0, 3)])
    assert "the picture starts at 2.0 s" in before.reason
    assert [set(each.frames.mean((1, 2)).argmax(1)) for each in (red, blue, leading)] == [{0}, {2}, {0}]
    assert all(2.1 <= time_s <= 3.8 for time_s in red.times_s)


def test_packed_b_frames(reader):
    with av.open(path := SAVED / "videos/xvid-b.avi") as container:
        pictures = [frame.to_ndarray(format="rgb24", threads=1) for frame in container.decode(video=0)]
    for numbers in (range(len(pictures)), [53], [2, 97]):
        results = read(reader, path, [((number + 0.5) / 25,) * 2 for number in numbers])
        assert all(np.array_equal(each.frames[0], pictures[at]) for at, each in zip(numbers, results, strict=True))


def test_joined_streams_are_refused(reader):
    assert "timestamps restart" in read(reader, SAVED / "videos/joined.ts", [(0, 1)])[0].reason


def test_the_default_stream_is_read(reader):
    assert read(reader, SAVED / "videos/two-streams.mkv", [(0, 1)])[0].frames.shape == (5, 120, 160, 3)
