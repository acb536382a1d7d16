"""What each feature set of a cache holds."""

from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

import polars as pl

from storage.cache.failures import read_failures
from storage.cache.identity import FeatureSet
from storage.cache.layout import require_cache
from storage.cache.remote import Location, cache_root
from storage.cache.sets import SHARDS, StoredSet, stored_sets
from storage.cache.shards import DAMAGE_MARK, open_shard
from storage.cache.tables import current_tables
from storage.errors import DamageError


@dataclass(frozen=True, kw_only=True)
class SetSummary:
    """`rows` counts words or segments. `damaged` counts the shards that are known to be so without reading vectors."""

    features: FeatureSet
    names: tuple[str, ...]
    items: int
    rows: int
    videos: int
    failed: int
    shards: int
    damaged: int
    size_bytes: int

    def to_json(self) -> dict[str, Any]:
        """One flat record: the set's digest, its encoder, its precision and layers, and the counts."""
        counts = asdict(self)
        del counts["features"]
        features = self.features
        identity = {"digest": features.digest, **asdict(features.encoder)}
        return identity | {"precision": features.precision, "layers": features.layers} | counts


def summarise(cache: str | Location) -> list[SetSummary]:
    root = cache_root(cache)
    require_cache(root)
    summaries = [_summarise(root, stored) for stored in stored_sets(root)]
    return sorted(summaries, key=lambda summary: (summary.features.encoder.modality, summary.names))


def _summarise(root: Location, stored: StoredSet) -> SetSummary:
    folder = stored.folder / SHARDS
    marked = {mark.stem for mark in folder.glob(f"*{DAMAGE_MARK}")}
    shards = 0
    size_bytes = 0
    indexes: list[pl.DataFrame] = []
    for path in current_tables(folder):
        shards += 1
        with suppress(DamageError, FileNotFoundError):
            shard, table = open_shard(path)
            size_bytes += shard.size + path.stat().st_size
            if path.stem not in marked:
                indexes.append(pl.DataFrame(table))
    items = pl.concat(indexes).unique("key") if indexes else pl.DataFrame(schema={"length": pl.Int64})
    return SetSummary(
        features=stored.features,
        names=stored.names,
        items=items.height,
        rows=int(items["length"].sum()),
        videos=items["video"].n_unique() if "video" in items.columns else 0,
        failed=len(read_failures(root, stored.features)),
        shards=shards,
        damaged=shards - len(indexes),
        size_bytes=size_bytes,
    )
