"""Find videos by id. Ids are only ever compared with the names on disk, never joined into paths."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

from storage.errors import PipelineError

VIDEO_SUFFIXES = (
    ".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".flv",
    ".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".ogv", ".wmv",
)  # fmt: skip

_NUMBERED_PICTURE = re.compile(r"(?<![0-9])([0-9]+)\.(?:jpe?g|png|webp|bmp)\Z", re.IGNORECASE)


@dataclass(frozen=True)
class Video:
    """A video file, or a folder of numbered pictures and how many of them are shown in a second."""

    path: Path
    frame_rate: float | None = None

    def __post_init__(self) -> None:
        # FFmpeg would read the start of a relative name such as "concat:a.mp4" as a protocol.
        object.__setattr__(self, "path", self.path.absolute())


def find_videos(root: str | Path, ids: Iterable[str]) -> dict[str, Path]:
    """The video file, or the folder of numbered pictures, of each id that has one at any depth under `root`."""
    root = Path(root)
    if not root.is_dir():
        raise PipelineError(f"{root} is not a folder. Give --videos the folder that holds the videos.")

    # A Mac may store a name's accents apart from their letters.
    id_by_name = {normalize("NFC", video_id): video_id for video_id in ids}
    found: dict[str, list[Path]] = defaultdict(list)
    for name, path in _candidates(root):
        video_id = id_by_name.get(normalize("NFC", name))
        if video_id is None:
            continue
        is_link_to_found = any(path.resolve() == other.resolve() for other in found[video_id])
        if not is_link_to_found:
            found[video_id].append(path)

    for video_id, paths in found.items():
        if len(paths) > 1:
            raise PipelineError(f"Two videos have the id '{video_id}': {paths[0]} and {paths[1]}. Move one away.")
    return {video_id: paths[0] for video_id, paths in found.items()}


def numbered_pictures(folder: Path) -> list[tuple[int, Path]]:
    """Each picture with its number, in the order of the numbers."""
    pictures = []
    for path in folder.iterdir():
        number = _picture_number(path.name)
        if number is not None:
            pictures.append((number, path))
    return sorted(pictures)


def walk(root: Path) -> Iterator[tuple[Path, list[str]]]:
    """Each folder at any depth, with the names of its files."""
    for parent, subfolders, names in os.walk(root, followlinks=True):
        folder = Path(parent)
        # Links to other disks are common in data folders; a link to a folder above would never end.
        above = {path.resolve() for path in (folder, *folder.absolute().parents)}
        subfolders[:] = sorted(name for name in subfolders if (folder / name).resolve() not in above)
        yield folder, sorted(names)


def _candidates(root: Path) -> Iterator[tuple[str, Path]]:
    """All that may be a video, with the id that it would have."""
    for folder, names in walk(root):
        if any(_picture_number(name) is not None for name in names):
            yield folder.absolute().name, folder
        for name in names:
            stem, dot, suffix = name.rpartition(".")
            # Downloaders leave some videos without a suffix, and unfinished ones with `.part`.
            has_video_name = not dot or f".{suffix.lower()}" in VIDEO_SUFFIXES
            if has_video_name and (folder / name).is_file():
                yield stem or name, folder / name


def _picture_number(name: str) -> int | None:
    match = _NUMBERED_PICTURE.search(name)
    if match is None or name.startswith("."):
        return None
    return int(match[1])
