"""Where each item of a feature set lies, as of one moment."""

from collections.abc import Collection
from typing import NamedTuple

from storage.cache.identity import FeatureSet
from storage.cache.items import document_key, segment_key, segments_of, step_keys, words_key
from storage.cache.remote import Location
from storage.cache.sets import SHARDS, set_folder
from storage.cache.shards import DAMAGE_MARK, Shard, open_shard
from storage.cache.tables import each_table, storable
from storage.cache.video_ids import read_video_ids
from storage.document import Document
from storage.errors import DamageError


class Place(NamedTuple):
    shard: Shard
    offset: int
    length: int
    checksum: str
    frame_times_s: list[float] | None


class SetIndex:
    """The items of every shard that is not known to be damaged. Of an item computed twice, the older copy counts.

    Without a `root` it is empty.
    """

    def __init__(self, root: Location | None, features: FeatureSet, *, avoid: Collection[Location] = ()) -> None:
        self.places: dict[str, Place] = {}
        self.shards: list[Shard] = []
        self.damaged: list[Location] = []
        self.videos: set[str] = set()
        self._visual = features.encoder.modality == "visual"
        self._imported = features.encoder.imported
        self._video_digests: dict[str, str] = {}
        if root is None:
            return
        folder = set_folder(root, features) / SHARDS
        marked = {mark.stem for mark in folder.glob(f"*{DAMAGE_MARK}")}
        for path in each_table(folder):
            if path.stem in marked or path in avoid:
                self.damaged.append(path)
            else:
                self._add(path)
        if self._visual and not self._imported:
            self._video_digests |= read_video_ids(root)

    def keys(self, document: Document) -> list[str | None]:
        """The key of a document's words, or of each of its sentences that can have one."""
        if not self._visual:
            return [document_key(document) if self._imported else words_key(document.words)]
        if self._imported == "steps":
            return list(step_keys(document))
        digest = self.video_digest(document.video) if document.video else None
        return [segment_key(segment, digest) if segment and digest else None for segment in segments_of(document)]

    def find(self, document: Document) -> list[Place | None]:
        return [self.places.get(key) if key else None for key in self.keys(document)]

    def video_digest(self, video: str) -> str | None:
        """The content that an id stands for. The shards tell, where a run was killed before it recorded that."""
        return self._video_digests.get(storable(video))

    def _add(self, path: Location) -> None:
        try:
            shard, table = open_shard(path)
        except FileNotFoundError:
            return
        except DamageError:
            self.damaged += [path] * path.exists()  # Otherwise compaction has just removed it.
            return
        self.shards.append(shard)
        columns = [table[name].to_pylist() for name in ("key", "offset", "length", "checksum")]
        times = table["frame_times_s"].to_pylist() if self._visual else [None] * len(table)
        for key, offset, length, checksum, frame_times_s in zip(*columns, times, strict=True):
            self.places.setdefault(key, Place(shard, offset, length, checksum, frame_times_s))
        if self._visual:
            self.videos.update(table["video"].to_pylist())
            self._video_digests.update(zip(table["video"].to_pylist(), table["video_digest"].to_pylist(), strict=True))
