"""Read a whole cache and compare it with its checksums."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from storage.cache.garbage import find_leftovers
from storage.cache.layout import require_cache
from storage.cache.remote import Location, cache_root
from storage.cache.repair import damaged_records
from storage.cache.sets import RECORD, SHARDS, read_record, set_folders
from storage.cache.shards import ARRAYS, DAMAGE_MARK, open_shard
from storage.cache.tables import list_tables, parse_table
from storage.digests import digest_bytes
from storage.errors import DamageError, warn
from storage.progress import Progress, silent


@dataclass(frozen=True, kw_only=True)
class Verification:
    """`damage` says what is wrong with each damaged file."""

    shards: int
    damage: Mapping[Location, str]
    leftovers: int

    def to_json(self) -> dict[str, Any]:
        damaged = [{"path": str(path), "reason": reason} for path, reason in self.damage.items()]
        return {"shards": self.shards, "damaged": damaged, "leftovers": self.leftovers}


def verify_cache(cache: str | Location, *, progress: Progress = silent) -> Verification:
    """Marks each damaged shard, if the cache can be written, so that readers pass it by and `extract` rebuilds it."""
    root = cache_root(cache)
    require_cache(root)
    damage = dict.fromkeys(damaged_records(root), "it does not match its checksum")
    indexes: list[Location] = []
    marks: set[Location] = set()
    for folder in set_folders(root):
        found = list_tables(folder / SHARDS)
        if found and read_record(folder) is None:
            damage[folder / RECORD] = "it is gone, or does not match the name of its folder"
        indexes += found
        marks.update((folder / SHARDS).glob(f"*{DAMAGE_MARK}"))
    for done, index in enumerate(indexes, 1):
        problems = _check_shard(index)
        damage |= problems
        mark = index.with_suffix(DAMAGE_MARK)
        with suppress(OSError):  # A read-only cache can be verified too.
            if problems:
                mark.touch()
            elif mark in marks:
                mark.unlink(missing_ok=True)
        progress("verifying", done, len(indexes))
    leftovers = len(find_leftovers(root))
    if leftovers:
        files = "1 leftover temporary file" if leftovers == 1 else f"{leftovers} leftover temporary files"
        warn(f"{root} has {files}. `pipeline cache gc` removes them.")
    return Verification(shards=len(indexes), damage=damage, leftovers=leftovers)


def _check_shard(index: Location) -> dict[Location, str]:
    """Which of a shard's two files is damaged, and how. A shard that another run removes meanwhile is not."""
    file_in_hand = index
    try:
        table = parse_table(index, index.read_bytes())  # A store's own bytes, not this machine's copy of them.
        file_in_hand = index.with_suffix(ARRAYS)
        shard, _ = open_shard(index, table)
        if digest_bytes(shard.arrays.read_bytes()) != shard.digest:
            return {file_in_hand: "it does not match its checksum"}
    except DamageError as error:
        if index.exists():
            return {file_in_hand: str(error)}
    except (FileNotFoundError, PermissionError):
        if index.exists():
            raise  # Not being allowed to read a file is no reason to have it deleted.
    return {}
