"""Remove what stopped runs left in a cache, and the feature sets that are asked for.

Files are known by the names that a cache gives them, so one that a person has put among them is never garbage.
"""

import re
import shutil
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from storage.atomic import TEMPORARY, temporary_name
from storage.cache.claims import is_claimed
from storage.cache.layout import FOLDERS, MARKER, SETS, require_cache
from storage.cache.remote import Location, RemotePath, cache_root
from storage.cache.sets import NOTES, RECORD, SHARDS, StoredSet, set_folders, sets_called
from storage.cache.shards import ARRAYS, DAMAGE_MARK
from storage.cache.tables import TABLE, has_table_stem
from storage.errors import PipelineError, name_some

# A running job renames its temporary files well within this time, and starts again if it is slower and loses one.
_GRACE_S = 2.0
# A writer to a store cannot be made to start again, so what it has uploaded is left for far longer.
_REMOTE_GRACE_S = 24 * 3600

# What `temporary_name` gives, and the file by which workers show that they can reach the cache.
_TEMPORARY_NAME = re.compile(r"(.+\.[0-9a-f]{12}|probe-[0-9a-f]+)\.tmp")
_NAME_OR_CLAIM = re.compile(r"[0-9a-f]{32}\.(txt|lock)")


@dataclass(frozen=True, kw_only=True)
class Garbage:
    """What was removed, or in a dry run would be."""

    leftovers: Sequence[Location]
    sets: Sequence[StoredSet]
    size_bytes: int
    dry_run: bool

    def to_json(self) -> dict[str, Any]:
        return {
            "leftovers": [str(path) for path in self.leftovers],
            "sets": [stored.features.digest for stored in self.sets],
            "size_bytes": self.size_bytes,
            "dry_run": self.dry_run,
        }


def collect_garbage(
    cache: str | Location, *, remove: Iterable[str] = (), dry_run: bool = False, overwrite: bool = False
) -> Garbage:
    """`remove` holds names or digests. A name removes both its text set and its visual set.

    A set among whose files are some of a person's is removed only with `overwrite`.
    """
    root = cache_root(cache)
    require_cache(root)
    sets = sets_called(root, list(remove))
    for stored in sets:
        if is_claimed(stored.folder):
            raise PipelineError(f"A running job is filling the set {stored} in {root}. Stop it, or wait until it ends.")
        if not overwrite:
            _require_only_our_files(stored)

    folders = {stored.folder for stored in sets}
    leftovers = [path for path in find_leftovers(root) if folders.isdisjoint([path.parent, path.parent.parent])]
    size_bytes = sum(_size_bytes(path) for path in [*leftovers, *folders])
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
    candidates: list[Path] = list(root.glob(f"{MARKER}.*{TEMPORARY}"))
    for name in FOLDERS:
        with suppress(FileNotFoundError):
            candidates += (root / name).rglob(f"*{TEMPORARY}")
    for folder in set_folders(root):
        shards = root / SETS / folder.name / SHARDS
        candidates += shards.glob(f"*{ARRAYS}")
        candidates += shards.glob(f"*{DAMAGE_MARK}")
    candidates = [path for path in candidates if _is_leftover(path)]
    _wait_until_old(candidates)
    return sorted(path for path in candidates if _is_leftover(path))


def _wait_until_old(paths: Sequence[Path]) -> None:
    newest = 0.0
    for path in paths:
        with suppress(FileNotFoundError):
            newest = max(newest, path.lstat().st_ctime)
    age_s = max(time.time() - newest, 0)
    time.sleep(max(_GRACE_S - age_s, 0))


def _remote_leftovers(root: RemotePath) -> list[RemotePath]:
    files = (root / SETS).files()
    files |= {path: path.stat() for path in root.glob(f"probe-*{TEMPORARY}")}
    long_ago = time.time() - _REMOTE_GRACE_S
    leftovers = []
    for path, status in files.items():
        lacks_index = _is_part_of_shard(path) and path.with_suffix(TABLE) not in files
        if (lacks_index or _is_temporary(path)) and status.st_ctime < long_ago:
            leftovers.append(path)
    return sorted(leftovers)


def _is_temporary(path: Location) -> bool:
    return _TEMPORARY_NAME.fullmatch(path.name) is not None


def _is_part_of_shard(path: Location) -> bool:
    return has_table_stem(path) and path.suffix in (ARRAYS, DAMAGE_MARK)


def _is_leftover(path: Location) -> bool:
    if not path.exists():
        return False
    return _is_temporary(path) or (_is_part_of_shard(path) and not path.with_suffix(TABLE).exists())


def _remove_leftover(path: Location) -> None:
    if path.suffix == ARRAYS:
        # Once its temporary index is gone, a shard that has not been committed never will be.
        for index in path.parent.glob(f"{path.stem}{TABLE}.*{TEMPORARY}"):
            index.unlink(missing_ok=True)
    if isinstance(path, Path) and path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif _is_leftover(path):
        path.unlink(missing_ok=True)


def _require_only_our_files(stored: StoredSet) -> None:
    foreign = sorted(path.name for path in _files_under(stored.folder) if not _is_file_of_a_set(path))
    if foreign:
        raise PipelineError(
            f"Nothing was removed, since {stored.folder} also holds files that are not the cache's "
            f"({name_some(foreign)}). Move them away, or give --overwrite to remove them too."
        )


def _is_file_of_a_set(path: Location) -> bool:
    """Hidden files count too, since they are the litter of other systems, such as macOS."""
    if path.name in (RECORD, NOTES) or path.name.startswith("."):
        return True
    return has_table_stem(path) or _is_temporary(path) or _NAME_OR_CLAIM.fullmatch(path.name) is not None


def _remove_set(folder: Location) -> None:
    """An interruption leaves no set, or in a store, which cannot rename, a smaller sound one."""
    if isinstance(folder, Path):
        shutil.rmtree(folder.rename(temporary_name(folder)))
        return
    tables_and_shards_first = sorted(
        folder.files(), key=lambda path: (path.suffix != TABLE, path.parent.name != SHARDS)
    )
    for path in tables_and_shards_first:
        path.unlink(missing_ok=True)


def _files_under(folder: Location) -> list[Location]:
    if isinstance(folder, RemotePath):
        return list(folder.files())
    return [path for path in folder.rglob("*") if not path.is_dir()]


def _size_bytes(path: Location) -> int:
    size = 0
    for file in _files_under(path) if path.is_dir() else [path]:
        with suppress(FileNotFoundError):
            size += file.stat().st_size
    return size
