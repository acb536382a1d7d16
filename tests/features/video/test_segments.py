import math

import pytest

from features.video.reader import FrameReader
from features.video.sampling import Sampling, draw_times
from storage.cache.items import Segment
from storage.errors import PipelineError
from tests.support.frames import read
from tests.support.videos import picture_number, write_video


@pytest.fixture(scope="module")
def six_seconds(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("segments") / "clip.mkv")


def test_one_time_is_drawn_from_each_fifth():
    draws = [draw_times(Segment(f"video{number}", 10, 20), 0) for number in range(200)]
    for clip, times_s in enumerate(zip(*draws, strict=True)):
        assert 10 + 2 * clip <= min(times_s) < 10.1 + 2 * clip
        assert 11.9 + 2 * clip < max(times_s) < 12 + 2 * clip


def test_the_draw_depends_on_seed_id_and_segment_alone():
    assert draw_times(Segment("a", 10, 20), 0) == draw_times(Segment("a", 10.0, 20.0), 0)
    others = [draw_times(Segment("b", 10, 20), 0), draw_times(Segment("a", 10, 20), 1)]
    assert draw_times(Segment("a", 10, 20), 0) not in others
    assert others[0] != others[1]


def test_the_draw_of_existing_caches_does_not_change():
    assert Sampling().settings()["version"] == 1
    assert draw_times(Segment("toast", 17, 32), 0) == pytest.approx(
        [19.362063, 21.70197, 24.214784, 27.828362, 30.210717], abs=1e-6
    )


def test_settings_tell_samplings_apart():
    assert Sampling().settings() != Sampling("keyframes").settings()
    assert Sampling().settings() != Sampling(seed=1).settings()


def test_unknown_choices_are_refused():
    with pytest.raises(PipelineError, match="Did you mean 'keyframes'"):
        Sampling("keyframe")
    with pytest.raises(PipelineError, match="Choices: decord, pyav"):
        FrameReader(decoder="opencv")


def test_a_segment_of_no_length_is_that_frame(reader, six_seconds):
    results = read(reader, six_seconds, [(2.3, 2.3), (2.2999, 2.2999), (6, 6)])
    assert [list(map(picture_number, result.frames)) for result in results] == [[23] * 5, [22] * 5, [59] * 5]
    assert not any(result.clamped for result in results)


def test_up_to_a_second_past_the_end_is_clamped(reader, six_seconds):
    [result] = read(reader, six_seconds, [(5, 7)])
    assert result.clamped
    assert result.times_s[-2:] == (5.9, 5.9)
    assert result.times_s[0] < 5.4


@pytest.mark.parametrize(
    ("segment", "reason"),
    [
        ((5, 7.1), "ends at 7.1 s but the video at 6.0 s"),
        ((3, 2), "from 3 s to 2 s"),
        ((-1, 2), "from -1 s to 2 s"),
        ((1, math.inf), "from 1 s to inf s"),
        ((math.nan, 2), "from nan s to 2 s"),
    ],
)
def test_an_impossible_segment_fails_alone(pyav_reader, six_seconds, segment, reason):
    failure, sound = read(pyav_reader, six_seconds, [segment, (1, 2)])
    assert reason in failure.reason
    assert str(six_seconds) in failure.reason
    assert sound.frames.shape == (5, 64, 96, 3)


def test_no_segments_give_no_results(reader, six_seconds):
    assert read(reader, six_seconds, []) == []
