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
from storage.cache.sets import stored_sets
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
        return asdict(self) | {"damaged": list(map(str, self.damaged))}


def compact_cache(cache: str | Location, *, progress: Progress = silent) -> Compaction:
    """No vector, checksum or key changes, so no model or cell is out of date afterwards."""
    root = cache_root(cache)
    require_cache(root)
    indexes = [(stored, SetIndex(root, stored.features)) for stored in stored_sets(root)]
    damaged = [path for _, index in indexes for path in index.damaged]
    groups = [(stored, group) for stored, index in indexes for group in _groups(index.shards) if len(group) > 1]
    before = after = len(damaged) + sum(len(index.shards) for _, index in indexes)
    for done, (stored, group) in enumerate(groups, 1):
        items: dict[str, Item] = {}
        read = []
        for shard in group:
            try:
                for item in shard.items():
                    items.setdefault(item.key, item)
                read.append(shard.index)
            except (DamageError, FileNotFoundError):
                damaged += [shard.index] * shard.index.exists()  # Otherwise another compaction took it.
        if len(read) > 1:
            with claim(stored.folder):
                write_shard(root, stored.features, list(items.values()), in_place_of=read[0])
                for path in read:
                    remove_shard(path)
            after -= len(read) - 1
        progress("compacting", done, len(groups))
    for name in (VIDEO_IDS, FILE_DIGESTS):
        _join_tables(root / name)
    return Compaction(shards_before=before, shards_after=after, damaged=damaged)


def _groups(shards: Sequence[Shard]) -> Iterator[list[Shard]]:
    """Of neighbours in time, so that of two copies of an item the older still comes first."""
    group: list[Shard] = []
    size = 0
    for shard in sorted(shards, key=lambda shard: shard.index.name):
        if size + shard.size > SHARD_BYTES:
            yield group
            group, size = [], 0
        group.append(shard)
        size += shard.size
    yield group


def _join_tables(folder: Location) -> None:
    tables = {}
    for path in list_tables(folder):
        with suppress(DamageError, FileNotFoundError):
            tables[path] = read_table(path)
    if len(tables) > 1:
        joined = pa.concat_tables(tables.values())
        write_table(folder, joined.to_pylist(), joined.schema, in_place_of=next(iter(tables)))
        for path in tables:
            path.unlink(missing_ok=True)
