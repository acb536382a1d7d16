from itertools import pairwise

import av
import numpy as np
import pytest

from features.speech.sound import SAMPLE_RATE, Sound, windows
from features.video.errors import VideoError
from features.video.tracks import read_sound
from tests.support.videos import truncate
from tests.support.voices import music, silence, write_clip


def test_windows_end_in_pauses_and_lose_no_sample():
    samples = np.random.default_rng(0).integers(-9000, 9000, 70 * SAMPLE_RATE).astype(np.int16)
    for pause_s in (24, 51):
        samples[pause_s * SAMPLE_RATE : (pause_s + 1) * SAMPLE_RATE] = 0
    cut = list(windows(Sound(5 + second, piece) for second, piece in enumerate(np.split(samples, 70))))
    assert np.array_equal(np.concatenate([window.samples for window in cut]), samples)
    assert [int(window.start_s) for window in cut] == [5, 29, 56]
    assert all(earlier.end_s == pytest.approx(later.start_s) for earlier, later in pairwise(cut))


def test_a_jump_of_the_clock_moves_no_earlier_sound():
    second = np.ones(SAMPLE_RATE, np.int16)
    cut = windows(Sound(start_s, second) for start_s in (0, 1, 15, 16, 0, 1))
    assert [(window.start_s, window.end_s) for window in cut] == [(0, 2), (15, 19)]


@pytest.mark.parametrize("name", ["clip.mp4", "clip.mkv"])
def test_sound_that_starts_late_keeps_its_time(tmp_path, name):
    [window] = windows(read_sound(write_clip(tmp_path / name, silence(1), music(2), sound_starts_s=6)))
    first_loud = int(np.argmax(np.abs(window.samples) > 500))
    assert window.start_s + first_loud / SAMPLE_RATE == pytest.approx(7, abs=0.1)


@pytest.mark.parametrize("name", ["clip.mp4", "clip.mkv"])
def test_a_file_that_is_cut_short_does_not_pass_for_a_short_one(tmp_path, name):
    path = write_clip(tmp_path / name, music(20))
    truncate(path)
    with pytest.raises(VideoError, match="fetch it again"):
        list(read_sound(path))


def write_sound(path, tracks, *, rate=SAMPLE_RATE):
    """`tracks` has the samples of each language."""
    with av.open(path, "w") as container:
        streams = [container.add_stream("aac", rate, layout="mono") for _ in tracks]
        for stream, language in zip(streams, tracks, strict=True):
            stream.metadata["language"] = language
        for stream, samples in zip(streams, tracks.values(), strict=True):
            frame = av.AudioFrame.from_ndarray(samples[None], format="s16", layout="mono")
            frame.sample_rate, frame.pts = rate, 0
            container.mux([*stream.encode(frame), *stream.encode()])
    return path


@pytest.mark.parametrize(("first", "is_heard"), [("fra", False), ("und", True), ("eng", True)])
def test_an_english_track_goes_before_one_in_another_language(tmp_path, first, is_heard):
    [window] = windows(read_sound(write_sound(tmp_path / "dubbed.mkv", {first: music(2), "en": silence(2)})))
    assert window.is_silent != is_heard


def test_sound_whose_rate_changes_is_read_to_its_end(tmp_path):
    parts = [write_sound(tmp_path / f"{rate}.ts", {"eng": music(2)}, rate=rate) for rate in (44_100, 22_050)]
    joined = tmp_path / "joined.ts"
    joined.write_bytes(b"".join(part.read_bytes() for part in parts))
    assert sum(len(sound.samples) for sound in read_sound(joined)) / SAMPLE_RATE == pytest.approx(1 + 2, abs=0.3)
