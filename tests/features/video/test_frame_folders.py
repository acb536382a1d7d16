import numpy as np
import pytest
from PIL import ExifTags, Image

from features.geometry import Geometry
from tests.support.frames import assert_exact, every_frame, read, split
from tests.support.videos import numbered_picture, picture_number, truncate, write_frame_folder

REFERENCE = [(number / 2, numbered_picture(number)) for number in range(12)]


@pytest.mark.parametrize("naming", [{}, {"name": "{}.png", "first": 0}, {"name": "v2_{}0.png", "first": 1}])
def test_pictures_are_shown_at_the_frame_rate(reader, tmp_path, naming):
    results = read(reader, write_frame_folder(tmp_path, **naming), [(0, 6), (4.5, 5.2), (5, 7)], frame_rate=2)
    assert_exact(results, REFERENCE)
    assert [(result.decoder, result.clamped) for result in results] == [("pillow", False)] * 2 + [("pillow", True)]


@pytest.mark.parametrize("frame_rate", [None, 0, -1, float("nan")])
def test_a_folder_needs_a_frame_rate(pyav_reader, tmp_path, frame_rate):
    [failure] = read(pyav_reader, write_frame_folder(tmp_path), [(0, 1)], frame_rate=frame_rate)
    assert "--frame-rate" in failure.reason


def test_missing_and_broken_pictures_fail_only_their_own_time(pyav_reader, tmp_path):
    write_frame_folder(tmp_path)
    (tmp_path / "frame_00004.png").unlink()
    truncate(tmp_path / "frame_00007.png")
    sound, (missing, broken) = split(read(pyav_reader, tmp_path, every_frame(REFERENCE), frame_rate=2))
    assert_exact(sound, REFERENCE)
    assert missing.segment.start_s == 1.5 and "after frame_00003.png is missing" in missing.reason
    assert broken.segment.start_s == 3 and "frame_00007.png is not a readable picture" in broken.reason


def test_a_folder_that_lacks_its_first_pictures_shifts_no_time(pyav_reader, tmp_path):
    write_frame_folder(tmp_path)
    for name in ("frame_00001.png", "frame_00002.png"):
        (tmp_path / name).unlink()
    [failure] = read(pyav_reader, tmp_path, [(2, 3)], frame_rate=2)
    assert "the pictures start at frame_00003.png" in failure.reason


def test_a_number_used_twice_is_refused(pyav_reader, tmp_path):
    write_frame_folder(write_frame_folder(tmp_path), name="flow_{}.png")
    [failure] = read(pyav_reader, tmp_path, [(0, 1)], frame_rate=2)
    assert "have the same number" in failure.reason


def test_pictures_come_upright_and_in_rgb(pyav_reader, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(numbered_picture(77))).convert("L").save(tmp_path / "1.jpg", exif=exif)
    [result] = read(pyav_reader, tmp_path, [(0, 0)], frame_rate=1)
    assert result.frames.shape == (5, 64, 96, 3)
    assert picture_number(result.frames[0]) == 77


def test_mixed_sizes_need_a_geometry(pyav_reader, tmp_path):
    write_frame_folder(write_frame_folder(tmp_path, count=2), count=2, first=3, size=(48, 48))
    [failure] = read(pyav_reader, tmp_path, [(0, 4)], frame_rate=1)
    assert "change size" in failure.reason
    [result] = read(pyav_reader, tmp_path, [(0, 4)], frame_rate=1, geometry=Geometry(resize=(32, 40)))
    assert result.frames.shape == (5, 32, 40, 3)


@pytest.mark.parametrize(("size", "geometry"), [((8192, 4400), None), ((8000, 1), Geometry(resize=224))])
def test_a_picture_over_the_size_limit_before_or_after_resizing(pyav_reader, tmp_path, size, geometry):
    Image.new("1", size).save(tmp_path / "1.png")
    [failure] = read(pyav_reader, tmp_path, [(0, 0)], frame_rate=1, geometry=geometry)
    assert "over the limit" in failure.reason
