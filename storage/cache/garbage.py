"""Remove what stopped runs left in a cache, and the feature sets that are asked for."""

import shutil
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from storage.atomic import TEMPORARY, temporary_name
from storage.cache.claims import is_claimed
from storage.cache.layout import FOLDERS, MARKER, require_cache
from storage.cache.sets import SHARDS, StoredSet, set_folders, stored_sets
from storage.cache.shards import ARRAYS, DAMAGE_MARK
from storage.errors import PipelineError, unknown

# A running job renames its temporary files well within this time, and starts again if it is slower and loses one.
_GRACE_S = 2.0


@dataclass(frozen=True, kw_only=True)
class Garbage:
    leftovers: Sequence[Path]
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


def collect_garbage(cache: str | Path, *, remove: Iterable[str] = (), dry_run: bool = False) -> Garbage:
    """`remove` holds names or digests. A name removes both its text set and its visual set."""
    root = Path(cache).expanduser()
    require_cache(root)
    sets = _sets_to_remove(root, list(remove))
    leftovers = [path for path in find_leftovers(root) if not any(each.folder in path.parents for each in sets)]
    size_bytes = sum(map(_size_bytes, [*leftovers, *(stored.folder for stored in sets)]))
    if not dry_run:
        for path in leftovers:
            _remove_leftover(path)
        for stored in sets:
            # Renamed first, so that the set is whole or gone even if this is interrupted.
            shutil.rmtree(stored.folder.rename(temporary_name(stored.folder)))
    return Garbage(leftovers=leftovers, sets=sets, size_bytes=size_bytes, dry_run=dry_run)


def find_leftovers(root: Path) -> list[Path]:
    """Temporary files, and parts of shards that have no index. Waits a moment for those that are new."""
    found = [*root.glob(f"{MARKER}.*{TEMPORARY}")]
    for name in FOLDERS:
        with suppress(FileNotFoundError):
            found += (root / name).rglob(f"*{TEMPORARY}")
    for folder in set_folders(root):
        found += [path for suffix in (ARRAYS, DAMAGE_MARK) for path in (folder / SHARDS).glob(f"*{suffix}")]
    found = list(filter(_is_leftover, found))
    newest = 0.0
    for path in found:
        with suppress(FileNotFoundError):
            newest = max(newest, path.lstat().st_ctime)
    time.sleep(min(_GRACE_S, max(0, newest + _GRACE_S - time.time())))
    return sorted(filter(_is_leftover, found))


def _is_leftover(path: Path) -> bool:
    return path.exists() and (path.suffix == TEMPORARY or not path.with_suffix(".parquet").exists())


def _remove_leftover(path: Path) -> None:
    if path.suffix == ARRAYS:
        # Once its temporary index is gone, a shard that has not been committed never will be.
        for index in path.parent.glob(f"{path.stem}.parquet.*{TEMPORARY}"):
            index.unlink(missing_ok=True)
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif _is_leftover(path):
        path.unlink(missing_ok=True)


def _sets_to_remove(root: Path, labels: Sequence[str]) -> list[StoredSet]:
    stored = stored_sets(root)
    for label in labels:
        if not any(each.answers_to(label) for each in stored):
            raise unknown(
                "feature set", label, {name for each in stored for name in (*each.names, each.features.digest)}
            )
    chosen = [each for each in stored if any(map(each.answers_to, labels))]
    for each in chosen:
        if is_claimed(each.folder):
            raise PipelineError(f"A running job is filling the set {each} in {root}. Stop it, or wait until it ends.")
    return chosen


def _size_bytes(path: Path) -> int:
    size = 0
    for file in path.rglob("*") if path.is_dir() else [path]:
        with suppress(FileNotFoundError):
            size += 0 if file.is_dir() else file.lstat().st_size
    return size
