"""The files that a corpus path stands for: itself, or those in a folder or a zip."""

import lzma
import os
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from storage.errors import PipelineError
from storage.formats import limits
from storage.formats.textfile import Skip

_CLUTTER = "hidden, or a backup"
_OUR_OWN = {"cache.json": ("sets", "video-ids", "file-digests"), "model.json": ("weights.safetensors",)}
"""The record of a cache or a model, with what lies beside it. People keep these in a corpus's folder."""


@dataclass(frozen=True)
class Entry:
    """A file on disk or in a zip. `beside` finds the file of the same stem with another extension.

    `alone` says that the user named this very file.
    """

    path: str
    name: PurePosixPath
    size: int
    open: Callable[[], IO[bytes]]
    beside: Callable[[str], "Entry | None"]
    alone: bool = False

    @property
    def extension(self) -> str:
        return self.name.suffix.lower()

    def read(self, size: int) -> bytes:
        try:
            with self.open() as stream:
                return stream.read(size)
        except OSError as error:
            raise PipelineError(
                f"{self.path}: {error.strerror or error}. Check the file and its permissions."
            ) from None
        except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError) as error:
            raise PipelineError(f"{self.path} cannot be unpacked ({error}). Unpack the zip, or get it again.") from None


def entries(path: Path, skipped: list[Skip]) -> Iterator[Entry]:
    """In order of name, so that a folder and a zip of it agree. Hidden files and the like go to `skipped`."""
    if not os.path.exists(path):  # noqa: PTH110 - Path.exists raises for a name that is too long
        raise PipelineError(f"{path} does not exist. Give a corpus file, or a folder or zip of them.")
    if path.is_dir():
        yield from sorted(_in_folder(path, skipped), key=lambda entry: entry.name)
        return
    if not path.is_file():
        raise PipelineError(f"{path} is a pipe or a device. Save its content to a file, and give that.")
    entry = on_disk(path, path.parent, alone=True)
    if entry.read(4) in (b"PK\x03\x04", b"PK\x05\x06"):
        yield from _in_zip(path, skipped)
    else:
        yield entry


def on_disk(path: Path, root: Path, *, alone: bool = False) -> Entry:
    def beside(extension: str) -> Entry | None:
        others = (path.with_suffix(each) for each in (extension, extension.upper()))
        return next((on_disk(other, root, alone=alone) for other in others if os.path.isfile(other)), None)  # noqa: PTH113

    name = _name(path.relative_to(root).as_posix())
    return Entry(str(path), name, path.stat().st_size, lambda: path.open("rb"), beside, alone)


def _in_folder(root: Path, skipped: list[Skip]) -> Iterator[Entry]:
    def refuse(error: OSError) -> None:
        raise PipelineError(f"{error.filename}: {error.strerror}. Check the folder and its permissions.")

    seen = set()
    for folder, subfolders, names in os.walk(root, onerror=refuse, followlinks=True):
        real = Path(folder).resolve()
        if real in seen:
            subfolders.clear()
            continue
        seen.add(real)
        here = {*names, *subfolders}
        ours = {x for record, rest in _OUR_OWN.items() if {record, rest[0]} <= here for x in (record, *rest)} & here
        passed = dict.fromkeys(ours, "part of a cache or a model") | dict.fromkeys(filter(_is_clutter, here), _CLUTTER)
        skipped += (Skip(str(Path(folder, name)), None, reason) for name, reason in passed.items())
        subfolders[:] = sorted(name for name in subfolders if name not in passed)
        for file in (Path(folder, name) for name in names if name not in passed):
            if file.is_file():
                yield on_disk(file, root)
            else:
                skipped.append(Skip(str(file), None, "a broken link, a pipe or a device", may_be_document=True))


def _in_zip(path: Path, skipped: list[Skip]) -> Iterator[Entry]:
    try:
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError) as error:
        raise PipelineError(f"{path} is a damaged zip ({error}). Get it again.") from None
    with archive:
        if sum(member.file_size for member in archive.infolist()) > limits.UNPACKED_ZIP_BYTES:
            raise PipelineError(f"{path} unpacks to over {limits.UNPACKED_ZIP_BYTES >> 30} GiB. Unpack it first.")
        found: dict[tuple[PurePosixPath, str], Entry] = {}

        def beside(name: PurePosixPath, extension: str) -> Entry | None:
            return found.get((name.parent / name.stem, extension))

        files = [
            Entry(f"{path}/{name}", name, member.file_size, partial(archive.open, member), partial(beside, name))
            for member in archive.infolist()
            for name in [_name(_member_name(member))]
            if not member.filename.endswith(("/", "\\"))
        ]
        skipped += (Skip(each.path, None, _CLUTTER) for each in files if any(map(_is_clutter, each.name.parts)))
        files = [each for each in files if not any(map(_is_clutter, each.name.parts))]
        found |= {(each.name.parent / each.name.stem, each.name.suffix.lower()): each for each in files}
        yield from sorted(files, key=lambda entry: entry.name)


def _member_name(member: zipfile.ZipInfo) -> str:
    name = member.filename.replace("\\", "/")
    try:
        # macOS and Info-ZIP store UTF-8 names without saying so, and zipfile then reads them as code page 437.
        return name if member.flag_bits & 0x800 else name.encode("cp437").decode()
    except UnicodeError:
        return name


def _name(name: str) -> PurePosixPath:
    return PurePosixPath(unicodedata.normalize("NFC", name.encode(errors="replace").decode()))


def _is_clutter(name: str) -> bool:
    is_hidden = (name.startswith((".", "~$")) and name != "..") or name.lower() in ("thumbs.db", "desktop.ini")
    return is_hidden or name in ("__MACOSX", "__pycache__") or name.endswith(("~", ".tmp"))
