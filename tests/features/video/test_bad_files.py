"""A bad file fails with its reason. Whatever still comes out of it is the right frame, never a stand-in."""

from pathlib import Path

import av
import numpy as np
import pytest

from tests.support.frames import assert_exact, every_frame, read, split
from tests.support.videos import decode_from_start, truncate, write_video

CLIPS = {"h264.mp4": {}, "h264.mkv": {}, "vp9.webm": {"codec": "libvpx-vp9"}, "av1.mp4": {"codec": "libsvtav1"}}


def overwrite_packet(path, position, *, skip=0, before=0):
    """Zero a packet from its byte `skip` on, and the container's `before` bytes in front of it."""
    with av.open(path) as container:
        packet = [bytes(packet) for packet in container.demux(video=0)][position]
    content = bytearray(path.read_bytes())
    start = content.index(packet)
    content[start + skip - before : start + len(packet)] = bytes(len(packet) - skip + before)
    path.write_bytes(content)


@pytest.mark.parametrize("keep", [0.62, 0.8, 0.97])
@pytest.mark.parametrize("name", [*CLIPS, "h264.ts"])
def test_a_truncated_file_keeps_its_start_and_is_never_clamped(reader, tmp_path, name, keep):
    path = write_video(tmp_path / name, **CLIPS.get(name, {}))
    reference = decode_from_start(path)
    sound, failed = split(read(reader, truncate(path, keep=keep), every_frame(reference)))
    assert_exact(sound, reference)
    assert len(sound) >= 15
    assert failed[-1].segment.start_s == 5.9
    assert all("cut short" in failure.reason for failure in failed)


def test_a_file_cut_within_what_opening_reads_ahead(reader, tmp_path):
    path = write_video(tmp_path / "short.mkv", seconds=0.8)
    reference = decode_from_start(path)
    sound, failed = split(read(reader, truncate(path, keep=0.9), every_frame(reference)))
    assert "cut short" in failed[-1].reason
    assert_exact(sound, reference)


@pytest.mark.parametrize("name", CLIPS)
@pytest.mark.parametrize("position", [15, 16], ids=["keyframe", "reference frame"])
@pytest.mark.parametrize("step", [1, 7], ids=["all frames", "few frames"])
def test_a_lost_frame_fails_those_that_depend_on_it(reader, tmp_path, name, position, step):
    path = write_video(tmp_path / name, **CLIPS[name])
    reference = decode_from_start(path)
    overwrite_packet(path, position)
    sound, failed = split(read(reader, path, every_frame(reference)[::step]))
    assert_exact(sound, reference)
    assert failed
    assert all("damaged" in failure.reason and 1.5 <= failure.segment.start_s < 3 for failure in failed)


def test_damage_that_the_decoder_would_conceal(reader, tmp_path):
    path = write_video(tmp_path / "clip.mp4")
    reference = decode_from_start(path)
    overwrite_packet(path, 15, skip=100)
    concealed = decode_from_start(path)
    assert len(concealed) == 60 and not np.array_equal(concealed[21][1], reference[21][1])
    before, within, after = read(reader, path, [(0, 1.4), (2.1, 2.1), (3, 6)])
    assert "damaged at or before 2.1 s" in within.reason
    assert_exact([before, after], reference)


def test_frames_that_the_container_loses_are_not_replaced_by_the_one_before(reader, tmp_path):
    path = write_video(tmp_path / "clip.mkv", seconds=20, size=(320, 240))
    reference = decode_from_start(path)
    overwrite_packet(path, 50, before=8)
    sound, failed = split(read(reader, path, every_frame(reference)))
    assert_exact(sound, reference)
    assert sound[-1].segment.start_s == 19.9
    assert "damaged" in failed[0].reason


@pytest.mark.parametrize("name", ["h264.mp4", "h264.mkv"])
def test_a_lost_first_keyframe_shifts_no_time(reader, tmp_path, name):
    path = write_video(tmp_path / name)
    reference = decode_from_start(path)
    overwrite_packet(path, 0)
    early, late = read(reader, path, [(0, 1), (3, 4)])
    assert "damaged" in early.reason
    if not hasattr(late, "reason"):
        assert_exact([late], reference)


@pytest.mark.parametrize("content", [b"", b"<html>Video unavailable</html>", bytes(range(256)) * 64])
def test_not_a_video(reader, tmp_path, content):
    path = tmp_path / "page.mp4"
    path.write_bytes(content)
    for failure in read(reader, path, [(0, 1), (1, 2)]):
        assert failure.reason.startswith(f"{path}: not a video")


def test_a_playlist_is_not_followed(reader, tmp_path):
    write_video(tmp_path / "other.mp4")
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    [failure] = read(reader, tmp_path / "list.mp4", [(0, 1)])
    assert "not a video" in failure.reason


def test_sound_without_a_picture(reader, tmp_path):
    with av.open(tmp_path / "sound.mkv", "w") as container:
        stream = container.add_stream("pcm_s16le", 8000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.int16), layout="mono")
        frame.sample_rate = 8000
        container.mux(stream.encode(frame))
    [failure] = read(reader, tmp_path / "sound.mkv", [(0, 1)])
    assert "no video stream" in failure.reason


def test_tags_that_are_not_utf_8_do_no_harm(pyav_reader, tmp_path):
    path = write_video(tmp_path / "clip.mkv")
    reference = decode_from_start(path)
    path.write_bytes(path.read_bytes().replace(b"Lavf", "Café".encode("latin-1")))
    assert_exact(read(pyav_reader, path, [(1, 3)]), reference)


def test_a_file_that_is_gone(reader, tmp_path):
    [failure] = read(reader, tmp_path / "gone.mp4", [(0, 1)])
    assert "No such file" in failure.reason


def test_b_frames_without_display_times(reader, tmp_path):
    [failure] = read(reader, write_video(tmp_path / "h264.avi"), [(0, 1)])
    assert "does not say when its frames are shown" in failure.reason


def test_frames_over_the_size_limit(pyav_reader, tmp_path):
    huge = np.zeros((4400, 8192, 3), np.uint8)
    path = write_video(tmp_path / "huge.mp4", [huge], options={"preset": "ultrafast", "x264-params": "bframes=0"})
    [failure] = read(pyav_reader, path, [(0, 0)])
    assert "over the limit of 8192x4352" in failure.reason


def test_names_that_look_like_options_or_addresses(reader, tmp_path, monkeypatch):
    path = write_video(tmp_path / "-concat:a b é%03d.mp4")
    monkeypatch.chdir(tmp_path)
    assert_exact(read(reader, Path(path.name), [(1, 3)]), decode_from_start(path))
