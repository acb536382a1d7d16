"""Files of a remote cache on this machine's disk. A published file never changes, so each is fetched once."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from filelock import FileLock
from platformdirs import user_cache_path

from storage.atomic import atomic_file
from storage.cache.remote import Location
from storage.errors import DamageError

Result = TypeVar("Result")


def with_local(path: Location, read: Callable[[Path], Result]) -> Result:
    """`read` raises `DamageError` for a damaged file. That may be this machine's copy, which is then fetched anew."""
    if isinstance(path, Path):
        return read(path)
    copy = user_cache_path("anaphora-pipeline") / "shards" / path.name  # The name is unique in all caches.
    if copy.exists():
        try:
            return read(copy)
        except (DamageError, FileNotFoundError):
            copy.unlink(missing_ok=True)
    copy.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with FileLock(copy.with_name(f"{copy.name}.lock")):
        if not copy.exists():
            with atomic_file(copy) as temporary:
                temporary.write_bytes(path.read_bytes())
    return read(copy)
