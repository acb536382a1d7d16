"""Add a cache's items, or some of them, to another. What is there already is not copied again."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from storage.cache.claims import claim
from storage.cache.failures import read_failures, update_failures
from storage.cache.file_digests import FileDigests
from storage.cache.index import SetIndex
from storage.cache.items import Segment, segments_of
from storage.cache.layout import create_cache, require_cache
from storage.cache.remote import Location, cache_root
from storage.cache.repair import sound_index
from storage.cache.sets import (
    StoredSet,
    create_set,
    name_set,
    read_notes,
    set_folder,
    sets_called,
    stored_sets,
    write_notes,
)
from storage.cache.shards import SHARD_BYTES, Item, write_shard
from storage.cache.tables import storable
from storage.cache.video_ids import read_video_ids, record_video_ids
from storage.document import Document
from storage.errors import DamageError, PipelineError, name_some, warn
from storage.progress import Progress, silent


@dataclass(frozen=True, kw_only=True)
class CopiedSet:
    """Counts of items. `absent` are those of the corpus that the source lacks; `damaged` counts its shards."""

    digest: str
    modality: str
    names: tuple[str, ...]
    copied: int
    present: int
    absent: int
    damaged: int


@dataclass(frozen=True)
class Copy:
    sets: Sequence[CopiedSet]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def copy_cache(
    source: str | Location,
    target: str | Location,
    *,
    features: Sequence[str] = (),
    documents: Sequence[Document] | None = None,
    progress: Progress = silent,
) -> Copy:
    """`features` holds names or digests. The source is never written to, and the same call resumes."""
    source, target = cache_root(source), cache_root(target)
    require_cache(source)
    if source == target:
        raise PipelineError(f"{source} cannot be copied to itself. To join its shards, use `pipeline cache compact`.")
    sets = sets_called(source, features) if features else stored_sets(source)
    create_cache(target)
    return Copy([_copy_set(source, target, stored, documents, progress) for stored in sets])


def _copy_set(
    source: Location, target: Location, stored: StoredSet, documents: Sequence[Document] | None, progress: Progress
) -> CopiedSet:
    features, folder = stored.features, set_folder(target, stored.features)
    index = SetIndex(source, features)
    wanted = set(index.places) if documents is None else {key for each in documents for key in index.keys(each) if key}
    keyless = (each for each in documents or () if not any(index.keys(each)))  # Their videos were never extracted.
    unknown = {segment for each in keyless for segment in segments_of(each) if segment}
    create_set(target, features)
    with claim(folder):
        held = sound_index(target, features, FileDigests(None)).places.keys()
        missing, copied = wanted.intersection(index.places) - held, 0
        subjects: set[str | Segment] = set()
        for items in _packed(_read(source, stored, index, set(missing))):
            write_shard(target, features, items)
            subjects.update(item.segment or item.columns["doc_id"] for item in items)
            progress(f"copying {features.digest}", copied := copied + len(items), len(missing))
        ids = None if documents is None else {storable(id) for each in documents for id in (each.id, each.group)}
        failures = [] if held else [x for x in read_failures(source, features) if ids is None or x.id in ids]
        update_failures(target, features, tried=subjects, failures=failures)
        if features.encoder.modality == "visual" and not features.encoder.imported:
            _copy_video_ids(index, target, [id for id in index.videos if ids is None or id in ids])
        _copy_names(stored, target)
        if notes := read_notes(stored.folder):
            write_notes(folder, notes)
    return CopiedSet(
        digest=features.digest,
        modality=features.encoder.modality,
        names=stored.names,
        copied=copied,
        present=len(wanted & held),
        absent=len(wanted - index.places.keys() - held) + len(unknown),
        damaged=len(index.damaged),
    )


def _read(source: Location, stored: StoredSet, index: SetIndex, keys: set[str]) -> Iterator[Item]:
    """Adds the shards that prove damaged to those of the index."""
    current = index
    while shards := {x.shard.index: x.shard for key, x in current.places.items() if key in keys}:
        for path, shard in shards.items():
            try:
                items = [item for item in shard.items() if item.key in keys]
            except (DamageError, FileNotFoundError):
                index.damaged += [path] * path.exists()
            else:
                keys.difference_update(item.key for item in items)
                yield from items
        if keys:  # Compaction may have moved them, or another shard may have a copy.
            current = SetIndex(source, stored.features, avoid=index.damaged)


def _packed(items: Iterator[Item]) -> Iterator[list[Item]]:
    pack: list[Item] = []
    size = 0
    for item in items:
        pack.append(item)
        if (size := size + item.vectors.nbytes) >= SHARD_BYTES:
            yield pack
            pack, size = [], 0
    if pack:
        yield pack


def _copy_video_ids(index: SetIndex, target: Location, ids: Collection[str]) -> None:
    recorded = read_video_ids(target)
    changed = {id: digest for id in ids if (digest := index.video_digest(id)) and digest != recorded.get(id)}
    if replaced := sorted(changed.keys() & recorded.keys()):
        warn(
            f"{len(replaced)} of the videos ({name_some(replaced)}) had other content in {target}. "
            "Their ids now stand for the content that was copied, in every set."
        )
    record_video_ids(target, changed)


def _copy_names(stored: StoredSet, target: Location) -> None:
    features = stored.features
    rivals = [each for each in stored_sets(target) if each.features.encoder.modality == features.encoder.modality]
    for name in stored.names:
        if any(name in each.names and each.features != features for each in rivals):
            warn(f"In {target}, the name '{name}' belongs to another set. Call the copied one {features.digest}.")
        else:
            name_set(target, features, name)
