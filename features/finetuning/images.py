"""Labelled pictures on disk: Food-101 as it is published, or a folder for each class."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

from PIL import Image

from features.finetuning.settings import Settings
from features.hardware import allowed_cpus
from storage.digests import digest_file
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


@dataclass(frozen=True, kw_only=True)
class PictureSplit:
    """`excluded` counts the pictures that are not trained on because they are copies of held-out ones."""

    train: Sequence[Picture]
    held_out: Sequence[Picture]
    excluded: int
    digests: Mapping[Picture, str]


def split_pictures(root: Path, settings: Settings, progress: Progress) -> PictureSplit:
    """Pictures to train on and to hold out: the set's own split if it has one, or else a share of each class."""
    if not root.is_dir():
        raise PipelineError(
            f"{root} is not a folder. Give Food-101, unpacked, or a folder with a folder for each class."
        )
    train, held_out = _find_pictures(root)
    train = _readable(train, "checking pictures", progress)
    held_out = _readable(held_out, "checking held-out pictures", progress)
    labels = {picture.label for picture in train}
    if len(labels) < 2:
        raise PipelineError(
            f"{root} has pictures of {len(labels)} classes, but at least 2 are needed. "
            "Put each class's pictures in a folder of its own, named after the class."
        )
    if not held_out:
        train, held_out = _hold_out_of_each_class(train, settings)
    if not held_out:
        raise PipelineError(f"{root} has one picture a class, so none can be held out. Add more pictures.")

    digests = _digests([*train, *held_out], progress)
    held_out_digests = {digests[picture] for picture in held_out}
    distinct = [picture for picture in train if digests[picture] not in held_out_digests]
    untaught = sorted({picture.label for picture in held_out} - {picture.label for picture in distinct})
    if untaught:
        raise PipelineError(
            f"{root} has no training pictures of {name_some(untaught)}, unless they are copies of held-out ones. "
            "Add some, or remove the class."
        )
    return PictureSplit(train=distinct, held_out=held_out, excluded=len(train) - len(distinct), digests=digests)


def _find_pictures(root: Path) -> tuple[list[Picture], list[Picture]]:
    """Those to train on, and those that the set itself holds out, if any."""
    if (root / "food-101" / "meta").is_dir():
        root = root / "food-101"
    if (root / "meta" / "train.txt").is_file():
        return _listed(root, "train.txt"), _listed(root, "test.txt")

    train = _in_class_folders(root, root / "train")
    if train:
        for name in _HELD_OUT_FOLDERS:
            if (root / name).is_dir():
                return train, _in_class_folders(root, root / name)
        return train, []
    return _in_class_folders(root, root / "images") or _in_class_folders(root, root), []


def _listed(root: Path, file: str) -> list[Picture]:
    """Food-101 lists `class/number` for each of `images/class/number.jpg`."""
    listing = root / "meta" / file
    lines = read_text(listing).splitlines() if listing.is_file() else []
    wanted = {line.strip() for line in lines if line.strip()}
    present = {}
    for picture in _in_class_folders(root, root / "images"):
        present[normalize("NFC", f"{picture.label}/{picture.path.stem}")] = picture
    missing = sorted(wanted - present.keys())
    if missing:
        warn(f"{listing} lists {len(missing)} pictures that are not there: {name_some(missing)}.")
    return sorted(present[name] for name in wanted & present.keys())


def _in_class_folders(root: Path, parent: Path) -> list[Picture]:
    """The pictures at any depth under each folder of `parent`, whose name is their label."""
    if not parent.is_dir():
        return []
    class_folders = [folder for folder in parent.iterdir() if folder.is_dir()]
    pictures = []
    for folder in class_folders:
        for path in folder.rglob("*"):
            is_hidden = any(part.startswith(".") for part in path.relative_to(parent).parts)
            if path.suffix.lower() in _SUFFIXES and not is_hidden:
                pictures.append(Picture(folder.name, path.relative_to(root).as_posix(), path))
    return sorted(pictures)


def _readable(pictures: Sequence[Picture], stage: str, progress: Progress) -> list[Picture]:
    """Find damaged files now, not hours into a run."""
    sound = []
    broken = []
    with ThreadPoolExecutor(allowed_cpus()) as pool:
        for picture, decodes in zip(pictures, pool.map(_decodes, pictures), strict=True):
            if decodes:
                sound.append(picture)
            else:
                broken.append(str(picture.path))
            progress(stage, len(sound) + len(broken), len(pictures))
    if broken:
        warn(f"Left out {len(broken)} files that cannot be read as pictures: {name_some(broken)}.")
    return sound


def _decodes(picture: Picture) -> bool:
    try:
        with Image.open(picture.path) as image:
            image.draft(None, (1, 1))  # A JPEG is still read to its end, but at an eighth of its size.
            image.load()
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return False
    return True


def _hold_out_of_each_class(pictures: Sequence[Picture], settings: Settings) -> tuple[list[Picture], list[Picture]]:
    names_by_label = defaultdict(list)
    for picture in pictures:
        names_by_label[picture.label].append(picture.name)
    chosen: set[str] = set()
    for names in names_by_label.values():
        chosen |= settings.hold_out(names)
    train = [picture for picture in pictures if picture.name not in chosen]
    held_out = [picture for picture in pictures if picture.name in chosen]
    return train, held_out


def _digests(pictures: Sequence[Picture], progress: Progress) -> dict[Picture, str]:
    digests = {}
    for done, picture in enumerate(pictures, 1):
        digests[picture] = digest_file(picture.path)
        progress("reading pictures", done, len(pictures))
    return digests
