"""Files and folders that appear whole or not at all: written under a temporary name, synced, then renamed."""

import os
import re
import shutil
import sys
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from storage.errors import PipelineError

TEMPORARY = ".tmp"


def temporary_name(path: Path) -> Path:
    """A fresh name beside `path`, short enough for any file system."""
    return path.with_name(f"{path.name[:56]}.{uuid.uuid4().hex[:12]}{TEMPORARY}")


def refuse_url(path: Path) -> None:
    """Only a cache can be in a store. Any other result would land in a local folder named `s3:`."""
    for folder in path.parents:
        if re.fullmatch(r"[A-Za-z][A-Za-z0-9+:]+:", folder.name) and not folder.exists():
            raise PipelineError(f"Only --cache takes an address such as {folder.name}//. Give a path on this machine.")


def require_writable(path: Path) -> None:
    """For long jobs, which should not learn at their very end that the result has nowhere to go."""
    refuse_url(path)
    parent = next(folder for folder in path.absolute().parents if folder.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        cause = "read-only" if parent.is_dir() else "a file"
        raise PipelineError(f"{path} cannot be written, since {parent} is {cause}. Choose another place.")


def move_in(temporaries: Mapping[Path, Path]) -> None:
    """Give each path its temporary file or folder. All are on the disk before any moves; the last is the commit."""
    for temporary in temporaries.values():
        for inner in temporary.rglob("*"):
            _sync(inner)
        _sync(temporary)
    for path, temporary in temporaries.items():
        temporary.replace(path)
        _sync(path.parent)


@contextmanager
def atomic_files(*paths: Path) -> Iterator[Mapping[Path, Path]]:
    """Yield a temporary path to write for each of `paths`, which replace them if the block ends without an error."""
    temporaries = {path: temporary_name(path) for path in paths}
    try:
        yield temporaries
        move_in(temporaries)
    except OSError as error:
        if error.errno:  # A full disk names no file.
            error.filename = error.filename or str(paths[0])
        raise
    finally:
        for temporary in temporaries.values():
            temporary.unlink(missing_ok=True)


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """As `atomic_files`, for one file, whose folder is made if need be."""
    refuse_url(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_files(path) as temporaries:
        yield temporaries[path]


def write_text(path: Path, text: str) -> None:
    with atomic_file(path) as temporary:
        temporary.write_bytes(text.encode())


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield a temporary folder to fill, which replaces `path` if the block ends without an error.

    What was at `path` is deleted, so the caller checks first that it holds nothing of the user's.
    """
    refuse_url(path)
    path = path.resolve()
    temporary = temporary_name(path)
    former = temporary_name(path)
    temporary.mkdir(parents=True)
    try:
        yield temporary
        if path.exists():  # A rename cannot replace a folder that holds files, so that one moves aside first.
            move_in({former: path, path: temporary})
        else:
            move_in({path: temporary})
        shutil.rmtree(former, ignore_errors=True)
    finally:
        shutil.rmtree(temporary, ignore_errors=True)


def _sync(path: Path) -> None:
    """Wait until a file's bytes, or a folder's names, are on the disk."""
    if sys.platform == "win32" and path.is_dir():  # Windows cannot open a folder, nor sync what is only read.
        return
    descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
