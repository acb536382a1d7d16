"""Labelled pictures on disk: Food-101 as it is published, or a folder for each class."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from unicodedata import normalize

from PIL import Image

from features.finetuning.settings import Settings
from features.hardware import allowed_cpus
from storage.errors import PipelineError, name_some, warn
from storage.formats.decoding import read_text
from storage.progress import Progress

_SUFFIXES = {".bmp", ".gif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
_HELD_OUT_FOLDERS = ("val", "valid", "validation", "test")


@dataclass(frozen=True, order=True)
class Picture:
    """`name` is its path inside the set, which stays the same when the set moves."""

    label: str
    name: str
    path: Path


def split_pictures(root: Path, settings: Settings, progress: Progress) -> tuple[list[Picture], list[Picture]]:
    """Pictures to train on and to hold out: the set's own split if it has one, or else a share of each class."""
    if not root.is_dir():
        raise PipelineError(
            f"{root} is not a folder. Give Food-101, unpacked, or a folder with a folder for each class."
        )
    train, held_out = _find(root / "food-101" if (root / "food-101" / "meta").is_dir() else root)
    train = _readable(train, "checking pictures", progress)
    held_out = _readable(held_out, "checking held-out pictures", progress)
    labels = {picture.label for picture in train}
    if len(labels) < 2:
        raise PipelineError(
            f"{root} has pictures of {len(labels)} classes, but at least 2 are needed. "
            "Put each class's pictures in a folder of its own, named after the class."
        )
    if unseen := sorted({picture.label for picture in held_out} - labels):
        raise PipelineError(f"{root} has no training pictures of {name_some(unseen)}. Add some, or remove the class.")
    if not held_out:
        classes = ([picture.name for picture in group] for _, group in groupby(train, lambda picture: picture.label))
        aside = {name for names in classes for name in settings.hold_out(names)}
        held_out = [picture for picture in train if picture.name in aside]
        train = [picture for picture in train if picture.name not in aside]
    if not held_out:
        raise PipelineError(f"{root} has one picture a class, so none can be held out. Add more pictures.")
    return train, held_out


def _find(root: Path) -> tuple[list[Picture], list[Picture]]:
    if (root / "meta" / "train.txt").is_file():
        return _listed(root, "train.txt"), _listed(root, "test.txt")
    if (root / "train").is_dir() and (train := _in_class_folders(root, root / "train")):
        folder = next((root / name for name in _HELD_OUT_FOLDERS if (root / name).is_dir()), None)
        return train, _in_class_folders(root, folder) if folder else []
    if (root / "images").is_dir() and (pictures := _in_class_folders(root, root / "images")):
        return pictures, []
    return _in_class_folders(root, root), []


def _listed(root: Path, file: str) -> list[Picture]:
    """Food-101 lists `class/number` for each of `images/class/number.jpg`."""
    listing = root / "meta" / file
    lines = read_text(listing).splitlines() if listing.is_file() else []
    wanted = {line.strip() for line in lines} - {""}
    present = _in_class_folders(root, root / "images") if (root / "images").is_dir() else []
    pictures = {normalize("NFC", f"{picture.label}/{picture.path.stem}"): picture for picture in present}
    if missing := sorted(wanted - pictures.keys()):
        warn(f"{listing} lists {len(missing)} pictures that are not there: {name_some(missing)}.")
    return sorted(pictures[name] for name in wanted & pictures.keys())


def _in_class_folders(root: Path, parent: Path) -> list[Picture]:
    return sorted(
        Picture(folder.name, path.relative_to(root).as_posix(), path)
        for folder in parent.iterdir()
        if folder.is_dir()
        for path in folder.rglob("*")
        if path.suffix.lower() in _SUFFIXES and not any(part[0] == "." for part in path.relative_to(parent).parts)
    )


def _readable(pictures: Sequence[Picture], stage: str, progress: Progress) -> list[Picture]:
    """Find damaged files now, not hours into a run."""
    sound, broken = [], []
    with ThreadPoolExecutor(allowed_cpus()) as pool:
        for done, (picture, decodes) in enumerate(zip(pictures, pool.map(_decodes, pictures), strict=True), 1):
            if decodes:
                sound.append(picture)
            else:
                broken.append(str(picture.path))
            progress(stage, done, len(pictures))
    if broken:
        warn(f"Left out {len(broken)} files that cannot be read as pictures: {name_some(broken)}.")
    return sound


def _decodes(picture: Picture) -> bool:
    try:
        with Image.open(picture.path) as image:
            image.draft(None, (1, 1))  # a JPEG is still read to its end, but at an eighth of its size
            image.load()
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return False
    return True
