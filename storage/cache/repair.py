"""Before a run adds to a set: drop its damaged shards, so that their items count as missing."""

from contextlib import suppress

from storage.cache.file_digests import FileDigests
from storage.cache.identity import FeatureSet
from storage.cache.index import SetIndex
from storage.cache.layout import FILE_DIGESTS, VIDEO_IDS
from storage.cache.remote import Location, RemotePath
from storage.cache.sets import FAILURES, set_folders
from storage.cache.shards import Shard, remove_shard
from storage.cache.tables import is_sound, list_tables
from storage.errors import warn


def sound_index(root: Location, features: FeatureSet, digests: FileDigests) -> SetIndex:
    """Only shards whose date has changed are read. Damage that leaves the date alone needs `verify` to mark it."""
    index = SetIndex(root, features)
    damaged = index.damaged + [shard.index for shard in index.shards if _has_changed(shard, digests)]
    if not damaged:
        return index
    for path in damaged:
        remove_shard(path)
    warn(
        f"Removed {len(damaged)} damaged shard{'s' * (len(damaged) > 1)} from set {features.digest} in {root}. "
        "The items that this corpus needs are computed again."
    )
    return SetIndex(root, features)


def damaged_records(root: Location) -> list[Location]:
    """The damaged tables that are not shards. A run writes again what it needs of them."""
    damaged = []
    for folder in (root / VIDEO_IDS, root / FILE_DIGESTS, *(each / FAILURES for each in set_folders(root))):
        for path in list_tables(folder):
            with suppress(FileNotFoundError):
                if not is_sound(path, path.read_bytes()):
                    damaged.append(path)
    return damaged


def remove_damaged_records(root: Location) -> None:
    for path in damaged_records(root):
        with suppress(OSError):
            path.unlink()


def _has_changed(shard: Shard, digests: FileDigests) -> bool:
    if isinstance(shard.arrays, RemotePath):  # An object's date is the store's own.
        return False
    try:
        return shard.arrays.stat().st_mtime_ns != shard.modified_ns and digests.digest(shard.arrays) != shard.digest
    except FileNotFoundError:
        return shard.index.exists()
