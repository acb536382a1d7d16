"""Add a cache's items, or some of them, to another. What is there already is not copied again."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from storage.cache.claims import claim
from storage.cache.failures import Subject, read_failures, update_failures
from storage.cache.file_digests import FileDigests
from storage.cache.index import SetIndex, imported_checksums
from storage.cache.items import segments_of
from storage.cache.layout import create_cache, is_cache, require_cache
from storage.cache.remote import Location, cache_root
from storage.cache.repair import sound_index
from storage.cache.revised_videos import is_same_video, supersedes
from storage.cache.sets import (
    StoredSet,
    create_set,
    name_set,
    read_notes,
    set_folder,
    set_named,
    sets_called,
    stored_sets,
    write_notes,
)
from storage.cache.shards import Item, in_shards, write_shard
from storage.cache.tables import storable
from storage.cache.transcripts import copy_transcripts
from storage.cache.video_ids import other_videos, read_video_ids, record_video_ids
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
    overwrite: bool = False,
    progress: Progress = silent,
) -> Copy:
    """Copy the sets that `features` names, or all. The source is never written to, and the same call resumes.

    Where an id stands for another video in the target, nothing is copied, unless `overwrite` lets the source's win.
    """
    source, target = cache_root(source), cache_root(target)
    require_cache(source)
    if source == target:
        raise PipelineError(f"{source} cannot be copied to itself. To join its shards, use `pipeline cache compact`.")
    sets = sets_called(source, features) if features else stored_sets(source)
    copies = [_SetCopy(source, target, stored, documents) for stored in sets]
    replaced: set[str] = set()
    if is_cache(target):
        for copy in copies:
            copy.require_same_imports()
            replaced.update(copy.replaced_videos())
    if replaced and not overwrite:
        raise other_videos(target, sorted(replaced), how_to_replace="give --overwrite")

    create_cache(target)
    copied = [copy.run(progress) for copy in copies]
    if not features and documents is None:
        copy_transcripts(source, target)
    if replaced:
        warn(
            f"{len(replaced)} of the videos ({name_some(sorted(replaced))}) had other content in {target}. "
            "Their ids now stand for the content that was copied, in every set."
        )
    return Copy(copied)


class _SetCopy:
    """The copying of one set: of all its items, or of those of some documents."""

    def __init__(
        self, source: Location, target: Location, stored: StoredSet, documents: Sequence[Document] | None
    ) -> None:
        self._source = source
        self._target = target
        self._stored = stored
        self._features = stored.features
        self._documents = documents
        self._index = SetIndex(source, stored.features)
        self._damaged = list(self._index.damaged)
        self._ids: set[str] | None = None
        if documents is not None:
            self._ids = {storable(name) for document in documents for name in (document.id, document.group)}
        # Only a video that was decoded gives its id a meaning in the whole cache.
        decoded = self._index.videos() if stored.features.encoder.decodes_videos else {}
        self._videos = {video: digest for video, digest in decoded.items() if self._is_wanted(video)}

    def replaced_videos(self) -> list[str]:
        """The ids that stand for another video in the target."""
        if not self._videos:
            return []
        in_use = SetIndex(self._target, self._features).videos_in_use(self._videos)
        return [video for video, digest in in_use.items() if not is_same_video(digest, self._videos[video])]

    def require_same_imports(self) -> None:
        """Each cache may have added files of its own to an imported set, and two arrays of one id must not meet."""
        if not self._features.encoder.imported:
            return
        ours = imported_checksums(SetIndex(self._target, self._features))
        theirs = imported_checksums(self._index)
        differing = sorted(id for id in ours.keys() & theirs.keys() if self._is_wanted(id) and ours[id] != theirs[id])
        if differing:
            raise PipelineError(
                f"The set {self._stored} holds other numbers for {name_some(differing)} in {self._target} than in "
                f"{self._source}. Leave it out with --features, or first remove it from {self._target} with "
                f"`pipeline cache gc --remove {self._features.digest}`."
            )

    def run(self, progress: Progress) -> CopiedSet:
        features, folder = self._features, set_folder(self._target, self._features)
        wanted = self._wanted_keys()
        create_set(self._target, features)
        with claim(folder):
            held = set(sound_index(self._target, features, FileDigests(None)).places)
            missing = wanted.intersection(self._index.places) - held
            copied = 0
            subjects: set[Subject] = set()
            for items in in_shards(self._read(missing)):
                write_shard(self._target, features, items)
                subjects.update(item.segment or item.columns["doc_id"] for item in items)
                copied += len(items)
                progress(f"copying {features.digest}", copied, len(missing))
            # A target that has items of its own may have computed what failed in the source.
            failures = [] if held else read_failures(self._source, features)
            failures = [failure for failure in failures if self._is_wanted(failure.id)]
            update_failures(self._target, features, tried=subjects, failures=failures)
            self._copy_video_ids()
            self._copy_names()
            notes = read_notes(self._stored.folder)
            if notes:
                write_notes(folder, notes)
        return CopiedSet(
            digest=features.digest,
            modality=features.encoder.modality,
            names=self._stored.names,
            copied=copied,
            present=len(wanted & held),
            absent=len(wanted - self._index.places.keys() - held) + self._count_segments_of_unknown_videos(),
            damaged=len(self._damaged),
        )

    def _is_wanted(self, id: str) -> bool:
        return self._ids is None or id in self._ids

    def _wanted_keys(self) -> set[str]:
        if self._documents is None:
            return set(self._index.places)
        return {key for document in self._documents for key in self._index.keys(document) if key}

    def _count_segments_of_unknown_videos(self) -> int:
        """A video that the source has never met has no digest, and so its segments have no keys."""
        keyless = [document for document in self._documents or () if not any(self._index.keys(document))]
        return len({segment for document in keyless for segment in segments_of(document) if segment})

    def _read(self, keys: set[str]) -> Iterator[Item]:
        """The source's items of these keys, but for those that only damaged shards hold."""
        index, left = self._index, set(keys)
        while left:
            shards = {place.shard.index: place.shard for key, place in index.places.items() if key in left}
            if not shards:
                return
            for path, shard in shards.items():
                try:
                    items = [item for item in shard.items() if item.key in left]
                except (DamageError, FileNotFoundError):
                    if path.exists():
                        self._damaged.append(path)
                    continue
                left.difference_update(item.key for item in items)
                yield from items
            if left:  # Compaction may have moved them, or another shard may have a copy.
                index = SetIndex(self._source, self._features, avoid=self._damaged)

    def _copy_video_ids(self) -> None:
        recorded = read_video_ids(self._target)
        digests = {
            video: digest
            for video, digest in self._videos.items()
            if video not in recorded or not supersedes(recorded[video], digest)
        }
        record_video_ids(self._target, digests, replacing=recorded)

    def _copy_names(self) -> None:
        features = self._features
        for name in self._stored.names:
            owner = set_named(self._target, features.encoder.modality, name)
            if owner is None:
                name_set(self._target, features, name)
            elif owner.features != features:
                warn(
                    f"In {self._target}, the name '{name}' belongs to another set. "
                    f"Call the copied one {features.digest}."
                )
