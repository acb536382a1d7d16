"""Files and folders that appear whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from storage.errors import PipelineError


def temporary_name(path: Path) -> Path:
    """A fresh name beside `path`, short enough for any file system."""
    return path.with_name(f"{path.name[:48]}.{uuid.uuid4().hex[:12]}.tmp")


def require_writable(path: Path) -> None:
    """For long jobs, which should not learn at their very end that the result has nowhere to go."""
    parent = next(folder for folder in path.absolute().parents if folder.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        cause = "read-only" if parent.is_dir() else "a file"
        raise PipelineError(f"{path} cannot be written, since {parent} is {cause}. Choose another place.")


def sync(path: Path) -> None:
    """Wait until a file's bytes, or a folder's names, are on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write, which replaces `path` if the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = temporary_name(path)
    try:
        yield temporary
        sync(temporary)
        temporary.replace(path)
        sync(path.parent)
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic_file(path) as temporary:
        temporary.write_bytes(text.encode())


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield a temporary folder to fill, which replaces `path` if the block ends without an error.

    What was at `path` is deleted, so the caller checks first that it holds nothing of the user's.
    """
    path = path.resolve()
    temporary, former = temporary_name(path), temporary_name(path)
    temporary.mkdir(parents=True)
    try:
        yield temporary
        for file in temporary.rglob("*"):
            sync(file)
        if path.exists():
            path.rename(former)
        temporary.rename(path)
        sync(path.parent)
        shutil.rmtree(former, ignore_errors=True)
    finally:
        shutil.rmtree(temporary, ignore_errors=True)
