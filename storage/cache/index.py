"""Where each item of a feature set lies, as of one moment."""

from collections.abc import Collection
from typing import NamedTuple

from storage.cache.identity import FeatureSet
from storage.cache.items import document_key, segment_key, segments_of, step_keys, words_key
from storage.cache.remote import Location
from storage.cache.sets import SHARDS, set_folder, stored_sets
from storage.cache.shards import DAMAGE_MARK, Shard, open_shard
from storage.cache.tables import current_tables, read_rows, storable
from storage.cache.video_ids import read_video_ids
from storage.document import Document
from storage.errors import DamageError


class Place(NamedTuple):
    """An item's rows in a shard."""

    shard: Shard
    offset: int
    length: int
    checksum: str
    frame_times_s: list[float] | None


class SetIndex:
    """The items of every shard that is not known to be damaged. Of an item computed twice, the older copy counts.

    Without a `root` it is empty. The shards in `avoid` count as damaged.
    """

    def __init__(self, root: Location | None, features: FeatureSet, *, avoid: Collection[Location] = ()) -> None:
        self.root = root
        self.features = features
        self.places: dict[str, Place] = {}
        self.shards: list[Shard] = []
        self.damaged: list[Location] = []
        self._video_digests: dict[str, str] = {}
        self._videos_with_vectors: set[tuple[str, str]] = set()  # (id, digest)
        if root is None:
            return
        folder = set_folder(root, features) / SHARDS
        marked = {mark.stem for mark in folder.glob(f"*{DAMAGE_MARK}")}
        for path in current_tables(folder):
            if path.stem in marked or path in avoid:
                self.damaged.append(path)
            else:
                self._add(path)
        if features.encoder.decodes_videos:
            # The shards have the last word only where a run was killed before it recorded an id.
            self._video_digests |= read_video_ids(root)

    def keys(self, document: Document) -> list[str | None]:
        """The key of a document's words, or one for each sentence: None for a sentence that can have no vector."""
        match self.features.encoder.keyed_by:
            case "words":
                return [words_key(document.words)]
            case "document":
                return [document_key(document)]
            case "step":
                return list(step_keys(document))
            case "segment":
                digest = self.video_digest(document.video) if document.video else None
                if digest is None:
                    return [None] * len(document.sentences)
                return [segment_key(segment, digest) if segment else None for segment in segments_of(document)]

    def find(self, document: Document) -> list[Place | None]:
        """The place of each of the document's `keys`, or None where the set lacks it."""
        return [self.places.get(key) if key else None for key in self.keys(document)]

    def video_digest(self, video: str) -> str | None:
        """The content that an id stands for, whether or not this set has vectors of it."""
        return self._video_digests.get(storable(video))

    def videos(self) -> dict[str, str]:
        """What each id stands for, of those that this set has ever had vectors of."""
        return {video: self._video_digests[video] for video, _ in sorted(self._videos_with_vectors)}

    def serves(self, video: str) -> bool:
        """Whether this set has vectors of the content that an id stands for."""
        return (storable(video), self.video_digest(video)) in self._videos_with_vectors

    def videos_in_use(self, ids: Collection[str]) -> dict[str, str]:
        """The digest of each of these videos whose vectors any set of the cache serves, by id."""
        in_use = self._served(ids)
        if self.root is None:
            return in_use
        for stored in stored_sets(self.root):
            if len(in_use) < len(ids) and stored.features.encoder.decodes_videos and stored.features != self.features:
                in_use = SetIndex(self.root, stored.features)._served(ids) | in_use
        return in_use

    def _served(self, ids: Collection[str]) -> dict[str, str]:
        return {video: self._video_digests[storable(video)] for video in ids if self.serves(video)}

    def _add(self, path: Location) -> None:
        try:
            shard, table = open_shard(path)
        except FileNotFoundError:
            return
        except DamageError:
            if path.exists():  # Otherwise compaction has just removed it.
                self.damaged.append(path)
            return
        self.shards.append(shard)
        frame_times: list[list[float] | None] = [None] * len(table)
        if self.features.encoder.modality == "visual":
            frame_times = table["frame_times_s"].to_pylist()
            videos = list(zip(table["video"].to_pylist(), table["video_digest"].to_pylist(), strict=True))
            self._video_digests.update(videos)
            self._videos_with_vectors.update(videos)
        columns = [table[name].to_pylist() for name in ("key", "offset", "length", "checksum")]
        for key, offset, length, checksum, frame_times_s in zip(*columns, frame_times, strict=True):
            self.places.setdefault(key, Place(shard, offset, length, checksum, frame_times_s))


def imported_checksums(index: SetIndex) -> dict[str, str]:
    """For an imported set, the checksum of each of the user's arrays that it has taken rows from, by id."""
    rows = read_rows(shard.index for shard in index.shards)
    if index.features.encoder.modality == "text":
        return {row["doc_id"]: row["checksum"] for row in rows}
    return {row["video"]: row["video_digest"] for row in rows}
