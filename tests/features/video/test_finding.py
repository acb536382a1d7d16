import pytest

from features.video.finding import find_videos, numbered_pictures
from storage.errors import PipelineError


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return [root / name for name in names]


def test_videos_are_found_by_id_at_any_depth(tmp_path):
    paths = touch(tmp_path, "training/113/-a_b.mkv", "c.d.MP4", "[x]*.webm", "bare")
    ids = ["-a_b", "c.d", "[x]*", "bare"]
    assert find_videos(str(tmp_path), [*ids, "113", "missing"]) == dict(zip(ids, paths, strict=True))


def test_partial_downloads_and_other_files_are_ignored(tmp_path):
    video, *_ = touch(tmp_path, "x.mp4", "x.mp4.part", "x.f137.mp4", "x.vtt", "x.jpg", "._x.mp4", "y.mp4.part")
    (tmp_path / "z.mp4").symlink_to("nowhere")
    assert find_videos(tmp_path, ["x", "y", "z"]) == {"x": video}


def test_ids_never_become_paths(tmp_path):
    touch(tmp_path, "outside.mp4", "videos/deep/inside.mp4")
    assert find_videos(tmp_path / "videos", ["../outside", str(tmp_path / "outside"), "deep/inside", "", "*"]) == {}


@pytest.mark.parametrize("other", ["b/x.mkv", "x/0001.jpg"])
def test_two_videos_for_a_wanted_id_are_an_error(tmp_path, other):
    touch(tmp_path, "a/x.mp4", other, "y.mp4")
    assert list(find_videos(tmp_path, ["y"])) == ["y"]
    with pytest.raises(PipelineError, match=r"Two videos have the id 'x': .*a/x\.mp4 and "):
        find_videos(tmp_path, ["x"])


def test_links_are_followed_but_not_in_circles(tmp_path):
    [video] = touch(tmp_path, "disk/x.mp4")
    root = tmp_path / "videos"
    root.mkdir()
    for link, target in (root / "a", video.parent), (root / "b", video.parent), (video.parent / "back", root):
        link.symlink_to(target)
    assert find_videos(root, ["x"]) == {"x": root / "a" / "x.mp4"}


def test_a_folder_of_pictures_is_a_video(tmp_path):
    pictures = touch(tmp_path, "113/x/frame9.jpg", "113/x/frame10.JPG", "113/x/frame100.png")
    touch(tmp_path, "113/x/cover.jpg", "113/x/._frame9.jpg", "113/x/1.txt")
    assert find_videos(tmp_path, ["x", "113"]) == {"x": tmp_path / "113" / "x"}
    assert [path for _, path in numbered_pictures(tmp_path / "113" / "x")] == pictures


def test_the_root_must_be_a_folder(tmp_path):
    with pytest.raises(PipelineError, match="nowhere is not a folder"):
        find_videos(tmp_path / "nowhere", ["x"])


def test_a_name_with_decomposed_accents_is_found(tmp_path):
    (video := tmp_path / "cre\u0300me.MP4").touch()
    assert find_videos(tmp_path, ["crème"]) == {"crème": video}
