"""Before a run adds to a set: drop what is damaged, so that it counts as missing and is computed again."""

from contextlib import suppress

from storage.cache.file_digests import FileDigests
from storage.cache.identity import FeatureSet
from storage.cache.index import SetIndex
from storage.cache.layout import FILE_DIGESTS, VIDEO_IDS
from storage.cache.remote import Location, RemotePath
from storage.cache.sets import FAILURES, set_folders
from storage.cache.shards import Shard, remove_shard, sound_items, write_shard
from storage.cache.tables import is_sound, list_tables
from storage.errors import warn


def sound_index(root: Location, features: FeatureSet, digests: FileDigests) -> SetIndex:
    """The index of a set, after each damaged shard has been replaced by one of its sound items.

    Only shards whose date has changed are read. Damage that leaves the date alone needs `verify` to mark it.
    """
    index = SetIndex(root, features)
    damaged = index.damaged + [shard.index for shard in index.shards if _has_changed(shard, digests)]
    if not damaged:
        return index
    for path in damaged:
        # They may be of other corpora, or of videos that are no longer at hand.
        kept = sound_items(path)
        if kept:
            write_shard(root, features, kept, in_place_of=path)
        remove_shard(path)
    shards = "1 damaged shard" if len(damaged) == 1 else f"{len(damaged)} damaged shards"
    warn(
        f"Removed {shards} from set {features.digest} in {root}, and kept the items that were sound. "
        "Of the others, those that this corpus needs are computed again."
    )
    return SetIndex(root, features)


def damaged_records(root: Location) -> list[Location]:
    """The damaged tables that are not shards. A run writes again what it needs of them."""
    folders = [root / VIDEO_IDS, root / FILE_DIGESTS]
    folders += [folder / FAILURES for folder in set_folders(root)]
    damaged = []
    for folder in folders:
        for path in list_tables(folder):
            with suppress(FileNotFoundError):
                if not is_sound(path, path.read_bytes()):
                    damaged.append(path)
    return damaged


def remove_damaged_records(root: Location) -> None:
    for path in damaged_records(root):
        with suppress(OSError):  # A read-only cache still serves.
            path.unlink()


def _has_changed(shard: Shard, digests: FileDigests) -> bool:
    if isinstance(shard.arrays, RemotePath):  # An object's date is the store's own.
        return False
    try:
        return shard.arrays.stat().st_mtime_ns != shard.modified_ns and digests.digest(shard.arrays) != shard.digest
    except FileNotFoundError:
        return shard.index.exists()
