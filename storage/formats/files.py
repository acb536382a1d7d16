"""The files that a corpus path stands for: itself, or those in a folder or a zip."""

import lzma
import os
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from storage.errors import PipelineError
from storage.formats import limits
from storage.formats.textfile import Skip

_CLUTTER = "hidden, or a backup"
_ZIP_SIGNS = (b"PK\x03\x04", b"PK\x05\x06")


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
            cause = error.strerror or error
            raise PipelineError(f"{self.path}: {cause}. Check the file and its permissions.") from None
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
    if entry.read(4) in _ZIP_SIGNS:
        yield from _in_zip(path, skipped)
    else:
        yield entry


def on_disk(path: Path, root: Path, *, alone: bool = False) -> Entry:
    def beside(extension: str) -> Entry | None:
        for other in (path.with_suffix(extension), path.with_suffix(extension.upper())):
            if os.path.isfile(other):  # noqa: PTH113 - Path's raises for a name that is too long
                return on_disk(other, root, alone=alone)
        return None

    name = _composed_name(path.relative_to(root).as_posix())
    return Entry(str(path), name, path.stat().st_size, lambda: path.open("rb"), beside, alone)


def _in_folder(root: Path, skipped: list[Skip]) -> Iterator[Entry]:
    def refuse(error: OSError) -> None:
        raise PipelineError(f"{error.filename}: {error.strerror}. Check the folder and its permissions.")

    visited = set()
    for folder, subfolders, files in os.walk(root, onerror=refuse, followlinks=True):
        real_folder = Path(folder).resolve()
        if real_folder in visited:  # A link has led back to it.
            subfolders.clear()
            continue
        visited.add(real_folder)
        passed_over = _not_part_of_corpus({*files, *subfolders})
        skipped += [Skip(str(Path(folder, name)), None, reason) for name, reason in passed_over.items()]
        subfolders[:] = sorted(name for name in subfolders if name not in passed_over)
        for file in (Path(folder, name) for name in files if name not in passed_over):
            if file.is_file():
                yield on_disk(file, root)
            else:
                skipped.append(Skip(str(file), None, "a broken link, a pipe or a device", may_be_document=True))


def _not_part_of_corpus(names: Collection[str]) -> dict[str, str]:
    """Which of a folder's names to pass over, and why. People keep caches and models in a corpus's folder."""
    ours = set()
    if "cache.json" in names and "sets" in names:
        ours |= {"cache.json", "sets", "video-ids", "file-digests", "heard"}
    if "model.json" in names and "weights.safetensors" in names:
        ours |= {"model.json", "weights.safetensors"}
    reasons = {name: "part of a cache or a model" for name in names if name in ours}
    return reasons | {name: _CLUTTER for name in names if _is_clutter(name)}


def _in_zip(path: Path, skipped: list[Skip]) -> Iterator[Entry]:
    try:
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError) as error:
        raise PipelineError(f"{path} is a damaged zip ({error}). Get it again.") from None
    files = []
    by_stem_and_extension: dict[tuple[PurePosixPath, str], Entry] = {}

    def beside(stem: PurePosixPath, extension: str) -> Entry | None:
        return by_stem_and_extension.get((stem, extension))

    with archive:
        if sum(member.file_size for member in archive.infolist()) > limits.UNPACKED_ZIP_BYTES:
            raise PipelineError(f"{path} unpacks to over {limits.UNPACKED_ZIP_BYTES >> 30} GiB. Unpack it first.")
        for member in archive.infolist():
            if member.filename.endswith(("/", "\\")):
                continue
            name = _composed_name(_member_name(member))
            if any(map(_is_clutter, name.parts)):
                skipped.append(Skip(f"{path}/{name}", None, _CLUTTER))
                continue
            stem = name.parent / name.stem
            entry = Entry(
                f"{path}/{name}", name, member.file_size, partial(archive.open, member), partial(beside, stem)
            )
            by_stem_and_extension[stem, entry.extension] = entry
            files.append(entry)
        yield from sorted(files, key=lambda entry: entry.name)


def _member_name(member: zipfile.ZipInfo) -> str:
    name = member.filename.replace("\\", "/")
    is_declared_utf8 = member.flag_bits & 0x800
    try:
        # macOS and Info-ZIP store UTF-8 names without saying so, and zipfile then reads them as code page 437.
        return name if is_declared_utf8 else name.encode("cp437").decode()
    except UnicodeError:
        return name


def _composed_name(name: str) -> PurePosixPath:
    return PurePosixPath(unicodedata.normalize("NFC", name.encode(errors="replace").decode()))


def _is_clutter(name: str) -> bool:
    is_hidden = name.startswith((".", "~$")) and name != ".."
    is_of_system = name.lower() in ("thumbs.db", "desktop.ini") or name in ("__MACOSX", "__pycache__")
    return is_hidden or is_of_system or name.endswith(("~", ".tmp"))
