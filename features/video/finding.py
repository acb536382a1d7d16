"""Find videos by id. Ids are only ever compared with the names on disk, never joined into paths."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from unicodedata import normalize

from storage.errors import PipelineError

VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".flv"),
    *(".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".ogv", ".wmv"),
)

_NUMBERED_PICTURE = re.compile(r"(?<![0-9])([0-9]+)\.(?:jpe?g|png|webp|bmp)\Z", re.IGNORECASE)


def find_videos(root: str | Path, ids: Iterable[str]) -> dict[str, Path]:
    """The video file, or the folder of numbered pictures, of each id that has one at any depth under `root`."""
    root, wanted = Path(root), {normalize("NFC", each): each for each in ids}
    if not root.is_dir():
        raise PipelineError(f"{root} is not a folder. Give --videos the folder that holds the videos.")
    found: dict[str, list[Path]] = defaultdict(list)
    for name, path in _candidates(root):
        video_id = wanted.get(normalize("NFC", name))  # a Mac may store a name's accents apart from their letters
        if video_id is not None and not any(path.resolve() == other.resolve() for other in found[video_id]):
            found[video_id].append(path)
    for video_id, paths in found.items():
        if len(paths) > 1:
            raise PipelineError(f"Two videos have the id '{video_id}': {paths[0]} and {paths[1]}. Move one away.")
    return {video_id: paths[0] for video_id, paths in found.items()}


def numbered_pictures(folder: Path) -> list[tuple[int, Path]]:
    return sorted((number, path) for path in folder.iterdir() if (number := _picture_number(path.name)) is not None)


def _picture_number(name: str) -> int | None:
    match = _NUMBERED_PICTURE.search(name)
    return int(match[1]) if match and not name.startswith(".") else None


def walk(root: Path) -> Iterator[tuple[Path, list[str]]]:
    """Each folder at any depth, with the names of its files."""
    for parent, folders, names in os.walk(root, followlinks=True):
        folder = Path(parent)
        # Links to other disks are common in data folders; a link to a folder above would never end.
        above = {path.resolve() for path in (folder, *folder.absolute().parents)}
        folders[:] = sorted(name for name in folders if (folder / name).resolve() not in above)
        yield folder, sorted(names)


def _candidates(root: Path) -> Iterator[tuple[str, Path]]:
    for folder, names in walk(root):
        if any(_picture_number(name) is not None for name in names):
            yield folder.absolute().name, folder
        for name in names:
            stem, dot, suffix = name.rpartition(".")
            # Downloaders leave some videos without a suffix, and unfinished ones with `.part`.
            if (not dot or f".{suffix.lower()}" in VIDEO_SUFFIXES) and (folder / name).is_file():
                yield stem or name, folder / name
