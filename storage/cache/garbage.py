"""Remove what stopped runs left in a cache, and the feature sets that are asked for."""

import shutil
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from storage.atomic import TEMPORARY, temporary_name
from storage.cache.claims import is_claimed
from storage.cache.layout import FOLDERS, MARKER, SETS, require_cache
from storage.cache.remote import Location, RemotePath, cache_root
from storage.cache.sets import SHARDS, StoredSet, set_folders, sets_called
from storage.cache.shards import ARRAYS, DAMAGE_MARK
from storage.errors import PipelineError

# A running job renames its temporary files well within this time, and starts again if it is slower and loses one.
_GRACE_S = 2.0
# A writer to a store cannot be made to start again, so what it has uploaded is left for far longer.
_REMOTE_GRACE_S = 24 * 3600


@dataclass(frozen=True, kw_only=True)
class Garbage:
    leftovers: Sequence[Location]
    sets: Sequence[StoredSet]
    size_bytes: int
    dry_run: bool

    def to_json(self) -> dict[str, Any]:
        return {
            "leftovers": list(map(str, self.leftovers)),
            "sets": [stored.features.digest for stored in self.sets],
            "size_bytes": self.size_bytes,
            "dry_run": self.dry_run,
        }


def collect_garbage(cache: str | Location, *, remove: Iterable[str] = (), dry_run: bool = False) -> Garbage:
    """`remove` holds names or digests. A name removes both its text set and its visual set."""
    root = cache_root(cache)
    require_cache(root)
    sets = _sets_to_remove(root, list(remove))
    folders = {stored.folder for stored in sets}
    leftovers = [path for path in find_leftovers(root) if not {path.parent, path.parent.parent} & folders]
    size_bytes = sum(map(_size_bytes, [*leftovers, *(stored.folder for stored in sets)]))
    if not dry_run:
        for path in leftovers:
            _remove_leftover(path)
        for stored in sets:
            _remove_set(stored.folder)
    return Garbage(leftovers=leftovers, sets=sets, size_bytes=size_bytes, dry_run=dry_run)


def find_leftovers(root: Location) -> list[Location]:
    """Temporary files, and parts of shards that have no index. Waits a moment for those that are new."""
    if isinstance(root, RemotePath):
        return list(_remote_leftovers(root))
    found = [*root.glob(f"{MARKER}.*{TEMPORARY}")]
    for name in FOLDERS:
        with suppress(FileNotFoundError):
            found += (root / name).rglob(f"*{TEMPORARY}")
    for folder in (root / SETS / each.name for each in set_folders(root)):
        found += [path for suffix in (ARRAYS, DAMAGE_MARK) for path in (folder / SHARDS).glob(f"*{suffix}")]
    found = list(filter(_is_leftover, found))
    newest = 0.0
    for path in found:
        with suppress(FileNotFoundError):
            newest = max(newest, path.lstat().st_ctime)
    time.sleep(min(_GRACE_S, max(0, newest + _GRACE_S - time.time())))
    return sorted(filter(_is_leftover, found))


def _remote_leftovers(root: RemotePath) -> list[RemotePath]:
    files = (root / SETS).files() | {path: path.stat() for path in root.glob(f"probe-*{TEMPORARY}")}
    long_ago = time.time() - _REMOTE_GRACE_S
    parts = (path for path in files if path.suffix in (ARRAYS, DAMAGE_MARK, TEMPORARY))
    return sorted(x for x in parts if x.with_suffix(".parquet") not in files and files[x].st_ctime < long_ago)


def _remove_set(folder: Location) -> None:
    """A folder is renamed first. In a store the indexes go first, so an interruption leaves a smaller, sound set."""
    if isinstance(folder, RemotePath):
        for path in sorted(folder.files(), key=lambda path: (path.suffix != ".parquet", path.parent.name != SHARDS)):
            path.unlink(missing_ok=True)
    else:
        shutil.rmtree(folder.rename(temporary_name(folder)))


def _is_leftover(path: Location) -> bool:
    return path.exists() and (path.suffix == TEMPORARY or not path.with_suffix(".parquet").exists())


def _remove_leftover(path: Location) -> None:
    if path.suffix == ARRAYS:
        # Once its temporary index is gone, a shard that has not been committed never will be.
        for index in path.parent.glob(f"{path.stem}.parquet.*{TEMPORARY}"):
            index.unlink(missing_ok=True)
    if not isinstance(path, RemotePath) and path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif _is_leftover(path):
        path.unlink(missing_ok=True)


def _sets_to_remove(root: Location, labels: Sequence[str]) -> list[StoredSet]:
    chosen = sets_called(root, labels)
    for each in chosen:
        if is_claimed(each.folder):
            raise PipelineError(f"A running job is filling the set {each} in {root}. Stop it, or wait until it ends.")
    return chosen


def _size_bytes(path: Location) -> int:
    if isinstance(path, RemotePath):
        return sum(each.st_size for each in path.files().values() or [path.stat()])
    size = 0
    for file in path.rglob("*") if path.is_dir() else [path]:
        with suppress(FileNotFoundError):
            size += 0 if file.is_dir() else file.lstat().st_size
    return size
