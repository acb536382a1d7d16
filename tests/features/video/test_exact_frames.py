"""Whatever the reader skips or jumps over, it gives the pixels of decoding from the start."""

from itertools import accumulate

import av
import numpy as np
import pytest

from features.video.finding import Video
from features.video.sampling import Sampling, stored_sampling
from storage.cache.items import Segment
from tests.support.frames import assert_exact, every_frame, read
from tests.support.videos import (
    cut_without_encoding,
    decode_from_start,
    numbered_picture,
    picture_number,
    write_video,
)

OPEN_GOP = {"options": {"x264-params": "bframes=3:b-adapt=0:scenecut=0:open-gop=1"}}
VARIABLE = {"times_s": list(accumulate([0, *[0.03, 0.2, 0.07] * 19, 0.03, 0.2]))}
LATE = {"times_s": [10 + number / 10 for number in range(60)]}

DECORD_READS = {
    "b-frames.mp4": {},
    "b-frames.mkv": {},
    "b-frames.flv": {},
    "one-keyframe.mp4": {"keyframe_every": 250},
    "vp9.webm": {"codec": "libvpx-vp9"},
    "variable-rate.mp4": VARIABLE,
    "variable-rate.mkv": VARIABLE,
    "late-start.mp4": LATE,
    "late-start.mkv": LATE,
    "full-range.mp4": {"colour": ("ITU601", "JPEG")},
    "full-range.webm": {"codec": "libvpx-vp9", "colour": ("ITU709", "JPEG")},
    "bt709.mp4": {"colour": ("ITU709", "MPEG")},
    "unaligned-width.mp4": {"size": (98, 66)},
}
ONLY_PYAV_READS = {
    "av1.mp4": {"codec": "libsvtav1"},
    "hevc.mp4": {"codec": "libx265"},
    "ten-bit.mp4": {"pixel_format": "yuv420p10le"},
    "odd-size.webm": {"codec": "libvpx-vp9", "size": (97, 65)},
    "odd-size.mp4": {"pixel_format": "yuv444p", "size": (97, 65)},
    "mpeg4.avi": {"codec": "mpeg4", "options": {"bf": "2"}},
    "mpeg2.mpg": {"codec": "mpeg2video", "rate": 25, "seconds": 2.4, "options": {"bf": "2"}},
}
DECORD_MAY_GIVE_UP = {
    "open-gop.mp4": OPEN_GOP,
    "open-gop.mkv": OPEN_GOP,
    "gradual-refresh.mp4": {"options": {"x264-params": "intra-refresh=1:scenecut=0"}},
    "transport-stream.ts": {},
}
CLIPS = DECORD_READS | ONLY_PYAV_READS | DECORD_MAY_GIVE_UP


def read_in_every_way(reader, path, reference):
    """All frames in one go; overlapping segments out of order; and single frames, each reached by a jump."""
    end_s = reference[-1][0]
    overlapping = [(0.6 * end_s, end_s), (0, 0.2 * end_s), (0.5 * end_s, 0.7 * end_s), (0, 0.2 * end_s)]
    requests = [every_frame(reference), overlapping, *([segment] for segment in every_frame(reference)[27:33])]
    return [result for segments in requests for result in read(reader, path, segments)]


@pytest.mark.parametrize("name", CLIPS)
def test_generated_clip(reader, decoder, tmp_path, name):
    path = write_video(tmp_path / name, **CLIPS[name])
    reference = decode_from_start(path)
    assert [picture_number(picture) for _, picture in reference] == list(range(60))
    results = read_in_every_way(reader, path, reference)
    assert_exact(results, reference)
    assert not any(result.clamped for result in results)
    if name not in DECORD_MAY_GIVE_UP:
        assert {result.decoder for result in results} == {decoder if name in DECORD_READS else "pyav"}


def test_an_edit_list_hides_the_frames_before_the_cut(reader, tmp_path):
    path = cut_without_encoding(write_video(tmp_path / "whole.mp4"), tmp_path / "cut.mp4", start_s=2.2)
    reference = decode_from_start(path)
    results = read_in_every_way(reader, path, reference)
    assert_exact(results, reference)
    assert picture_number(results[0].frames[0]) == 22
    assert {result.decoder for result in results} == {"pyav"}


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
@pytest.mark.parametrize(("rotation", "mirrored"), [(90, False), (180, False), (270, False), (0, True), (90, True)])
def test_frames_come_upright(reader, tmp_path, suffix, rotation, mirrored):
    upright = [numbered_picture(number) for number in range(30)]
    stored = [np.rot90(picture[:, ::-1] if mirrored else picture, -rotation // 90) for picture in upright]
    path = write_video(tmp_path / f"turned{suffix}", stored, rotation=rotation, mirrored=mirrored)
    [result] = read(reader, path, [(2.3, 2.3)])
    assert picture_number(result.frames[0]) == 23
    assert np.abs(result.frames[0] - upright[23].astype(int)).mean() < 5


@pytest.mark.parametrize("name", ["b-frames.mp4", "full-range.mp4", "full-range.webm", "bt709.mp4", "ten-bit.mp4"])
def test_colours_are_those_that_were_encoded(reader, tmp_path, name):
    colour = (220, 40, 25)  # A wrong matrix or range moves it by more than 10.
    path = write_video(tmp_path / name, [np.full((64, 96, 3), colour, np.uint8)] * 5, **CLIPS[name])
    [result] = read(reader, path, [(0, 0.4)])
    assert np.abs(result.frames - np.array(colour)).max() <= 4


def test_every_public_sample(reader, data):
    paths = [path for path in (data / "videos").iterdir() if not path.name.startswith("LICENSE")]
    assert len(paths) >= 6
    for path in paths:
        reference = decode_from_start(path, until_s=12)
        end_s = reference[-1][0]
        assert_exact(read(reader, path, [(0, end_s / 3), (end_s / 2, end_s)]), reference)


def test_keyframes_mode_takes_the_keyframe_of_a_clip_or_else_the_frame_that_is_decoded_first(reader, tmp_path):
    path = write_video(tmp_path / "clip.mp4", keyframe_every=15)
    reference = decode_from_start(path)
    with av.open(path) as container:
        stream = container.streams.video[0]
        decoding_order = [
            round(10 * packet.pts * stream.time_base) for packet in container.demux(stream) if packet.size
        ]
    [result] = read(reader, path, [(0.05, 5.05)], mode="keyframes")
    first_decoded = [min(clip, key=decoding_order.index) for clip in (range(1, 11), range(31, 41))]
    numbers = [first_decoded[0], 15, 30, first_decoded[1], 45]
    assert result.times_s == tuple(number / 10 for number in numbers)
    assert np.array_equal(result.frames, [reference[number][1] for number in numbers])


@pytest.mark.parametrize("keyframe_every", [1, 7, 100])
def test_keyframes_mode_takes_one_frame_inside_each_clip(reader, tmp_path, keyframe_every):
    path = write_video(tmp_path / "clip.mp4", keyframe_every=keyframe_every)
    for result in read(reader, path, [(0, 6), (0.31, 0.92), (2.4, 3.63), (4.01, 5.99)], mode="keyframes"):
        bounds = np.linspace(result.segment.start_s, result.segment.end_s, 6)
        assert np.all((bounds[:-1] - 1e-9 <= result.times_s) & (result.times_s < bounds[1:]))


def test_keyframes_mode_takes_the_frame_on_the_screen_for_a_clip_in_which_none_appears(reader, tmp_path):
    path = write_video(tmp_path / "clip.mp4", keyframe_every=15)
    [result] = read(reader, path, [(0.71, 0.79)], mode="keyframes")
    assert result.times_s == (0.7,) * 5


def test_keyframes_mode_never_takes_a_hidden_keyframe(reader, tmp_path):
    path = cut_without_encoding(write_video(tmp_path / "whole.mp4"), tmp_path / "cut.mp4", start_s=1.7)
    [result] = read(reader, path, [(0, 4)], mode="keyframes")
    assert [picture_number(frame) for frame in result.frames[:2]] == [17, 30]


def test_a_stored_set_of_nearest_keyframes_is_continued_by_its_own_rule(pyav_reader, tmp_path):
    timeline = pyav_reader.timeline(Video(write_video(tmp_path / "clip.mp4", keyframe_every=15)))
    settings = {"version": 1, "mode": "keyframes", "seed": 0, "frames": 5}
    sampling = stored_sampling(settings)
    assert sampling.settings() == settings != Sampling("keyframes").settings()
    for (start_s, end_s), frame in {(0.7, 0.7): 0, (0.8, 0.8): 15, (2.4, 3.6): 30, (5.9, 5.9): 45}.items():
        assert sampling.choose_frames(Segment("id", start_s, end_s), timeline) == [frame] * 5
