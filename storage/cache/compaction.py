"""Join small shards and tables. Each new file is committed before those that it replaces are removed."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

import pyarrow as pa

from storage.cache.claims import claim
from storage.cache.index import SetIndex
from storage.cache.layout import FILE_DIGESTS, VIDEO_IDS, require_cache
from storage.cache.remote import Location, cache_root
from storage.cache.sets import StoredSet, stored_sets
from storage.cache.shards import SHARD_BYTES, Item, Shard, remove_shard, write_shard
from storage.cache.tables import list_tables, read_table, write_table
from storage.errors import DamageError
from storage.progress import Progress, silent


@dataclass(frozen=True, kw_only=True)
class Compaction:
    """`damaged` shards are left as they are."""

    shards_before: int
    shards_after: int
    damaged: Sequence[Location]

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"damaged": [str(path) for path in self.damaged]}


def compact_cache(cache: str | Location, *, progress: Progress = silent) -> Compaction:
    """No vector, checksum or key changes, so no model or result is out of date afterwards."""
    root = cache_root(cache)
    require_cache(root)
    shards_before = 0
    damaged: list[Location] = []
    groups: list[tuple[StoredSet, list[Shard]]] = []
    for stored in stored_sets(root):
        index = SetIndex(root, stored.features)
        shards_before += len(index.shards) + len(index.damaged)
        damaged += index.damaged
        groups += [(stored, group) for group in _neighbours(index.shards) if len(group) > 1]

    shards_after = shards_before
    for done, (stored, group) in enumerate(groups, 1):
        items, sound = _read_group(group)
        # One that is gone was taken by another compaction.
        damaged += [shard.index for shard in group if shard.index not in sound and shard.index.exists()]
        if len(sound) > 1:
            with claim(stored.folder):
                write_shard(root, stored.features, items, in_place_of=sound[0])
                for path in sound:
                    remove_shard(path)
            shards_after -= len(sound) - 1
        progress("compacting", done, len(groups))
    _join_tables(root / VIDEO_IDS)
    _join_tables(root / FILE_DIGESTS)
    return Compaction(shards_before=shards_before, shards_after=shards_after, damaged=damaged)


def _neighbours(shards: Sequence[Shard]) -> Iterator[list[Shard]]:
    """Groups that fit in one shard. They follow each other in time, so the older copy of an item still comes first."""
    group: list[Shard] = []
    size = 0
    for shard in sorted(shards, key=lambda shard: shard.index.name):
        if size + shard.size > SHARD_BYTES:
            yield group
            group = []
            size = 0
        group.append(shard)
        size += shard.size
    yield group


def _read_group(shards: Sequence[Shard]) -> tuple[list[Item], list[Location]]:
    """The oldest copy of each item, and the indexes of the shards that could be read."""
    items: dict[str, Item] = {}
    sound = []
    for shard in shards:
        with suppress(DamageError, FileNotFoundError):
            for item in shard.items():
                items.setdefault(item.key, item)
            sound.append(shard.index)
    return list(items.values()), sound


def _join_tables(folder: Location) -> None:
    tables = {}
    for path in list_tables(folder):
        with suppress(DamageError, FileNotFoundError):
            tables[path] = read_table(path)
    if len(tables) > 1:
        oldest = next(iter(tables))
        joined = pa.concat_tables(tables.values())
        write_table(folder, joined.to_pylist(), joined.schema, in_place_of=oldest)
        for path in tables:
            path.unlink(missing_ok=True)
