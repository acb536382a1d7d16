"""A shard: one HDF5 array, and a Parquet index that says which of its rows belong to which item."""

import io
import json
import math
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import xxhash
from numpy.typing import NDArray

from storage.cache.identity import FeatureSet
from storage.cache.items import Segment, segment_key, words_key
from storage.cache.publishing import Files, publish_together
from storage.cache.remote import Location, with_local
from storage.cache.sets import SHARDS, set_folder
from storage.cache.tables import TableRow, read_table, serialise
from storage.digests import digest_bytes
from storage.errors import DamageError

Vectors = NDArray[np.float32]

ARRAYS = ".h5"
DAMAGE_MARK = ".damaged"
SHARD_BYTES = 32 << 20

_DTYPE = np.dtype("<f4")
_METADATA_KEY = b"arrays"
_PLACE = [("key", pa.string()), ("offset", pa.int64()), ("length", pa.int64()), ("checksum", pa.string())]
_PLACE_COLUMNS = {name for name, _ in _PLACE}
_SCHEMAS = {
    "text": pa.schema([*_PLACE, ("doc_id", pa.string())]),
    "visual": pa.schema(
        [
            *_PLACE,
            ("video", pa.string()),
            ("video_digest", pa.string()),
            ("start_s", pa.float64()),
            ("end_s", pa.float64()),
            ("frame_times_s", pa.list_(pa.float64())),
            ("decoder", pa.string()),
        ]
    ),
}


@dataclass(frozen=True)
class Item:
    """What is written for one key: [words, layers, width] or [1, frames, width], and its columns in the index."""

    key: str
    vectors: Vectors
    columns: TableRow

    @property
    def segment(self) -> Segment | None:
        """None for the words of a document."""
        if "video" not in self.columns:
            return None
        return Segment(self.columns["video"], self.columns["start_s"], self.columns["end_s"])

    @classmethod
    def of_words(cls, doc_id: str, words: Sequence[str], vectors: Vectors) -> Self:
        if len(vectors) != len(words):
            raise ValueError(f"{len(vectors)} vectors for {len(words)} words")
        return cls(words_key(words), vectors, {"doc_id": doc_id})

    @classmethod
    def of_segment(
        cls, segment: Segment, video_digest: str, vectors: Vectors, *, frame_times_s: Sequence[float], decoder: str
    ) -> Self:
        columns = {
            "video": segment.video,
            "video_digest": video_digest,
            "start_s": segment.start_s,
            "end_s": segment.end_s,
            "frame_times_s": list(frame_times_s),
            "decoder": decoder,
        }
        return cls(segment_key(segment, video_digest), vectors[np.newaxis], columns)


@dataclass(frozen=True, kw_only=True)
class Shard:
    """A committed shard. All but `index` describes the HDF5 file as written, and is kept in the index's metadata."""

    index: Location
    shape: Sequence[int]
    first_byte: int
    size: int
    modified_ns: int
    digest: str

    @property
    def arrays(self) -> Location:
        """The HDF5 file."""
        return self.index.with_suffix(ARRAYS)

    def read(self, offset: int, length: int, checksum: str | None) -> Vectors:
        """An item's rows, or with no `checksum` some of those of an item that has been checked.

        The array is contiguous, so this takes no HDF5 library, lock or lasting file handle.
        """
        vectors = np.empty((length, *self.shape[1:]), _DTYPE)

        def fill(file: Path) -> Vectors:
            with file.open("rb") as stream:
                stream.seek(self.first_byte + offset * self._row_bytes)
                count = stream.readinto(vectors.reshape(-1).data)
            if count < vectors.nbytes or (checksum and checksum_of(vectors) != checksum):
                raise DamageError("its vectors do not match their checksum")
            return vectors

        try:
            return with_local(self.arrays, fill)
        except FileNotFoundError:
            raise DamageError("it is gone") from None

    def items(self) -> list[Item]:
        """All of them, from one reading of the file."""
        rows = read_table(self.index).to_pylist()
        content = self.arrays.read_bytes()
        if digest_bytes(content) != self.digest:
            raise DamageError("it does not match its checksum")
        return [self.item_in(row, content) for row in rows]

    def item_in(self, row: TableRow, content: bytes) -> Item:
        """The item of a row of the index, from the bytes of the HDF5 file, which may have been cut short."""
        start = self.first_byte + row["offset"] * self._row_bytes
        size = row["length"] * self._row_bytes
        numbers = content[start : start + size]
        if len(numbers) < size:
            raise DamageError("it is cut short")
        vectors = np.frombuffer(numbers, _DTYPE).reshape(row["length"], *self.shape[1:])
        columns = {name: value for name, value in row.items() if name not in _PLACE_COLUMNS}
        return Item(row["key"], vectors, columns)

    @property
    def _row_bytes(self) -> int:
        return math.prod(self.shape[1:]) * _DTYPE.itemsize


def sound_items(index: Location) -> list[Item]:
    """Those items of a damaged shard that still match their checksums."""
    try:
        table = read_table(index)
        shard = _described_shard(index, table)
        content = shard.arrays.read_bytes()
    except (DamageError, FileNotFoundError):
        return []
    items = []
    for row in table.to_pylist():
        with suppress(DamageError):
            item = shard.item_in(row, content)
            if checksum_of(item.vectors) == row["checksum"]:
                items.append(item)
    return items


def in_shards(items: Iterable[Item]) -> Iterator[list[Item]]:
    """The items in groups that each fill a shard."""
    group: list[Item] = []
    size = 0
    for item in items:
        group.append(item)
        size += item.vectors.nbytes
        if size >= SHARD_BYTES:
            yield group
            group = []
            size = 0
    if group:
        yield group


def write_shard(
    root: Location, features: FeatureSet, items: Sequence[Item], in_place_of: Location | None = None
) -> None:
    """Commit items to a set that exists. With `in_place_of`, the new shard counts as being as old as that one."""
    vectors = np.concatenate([item.vectors for item in items], dtype=_DTYPE)  # [rows, layers or frames, width]
    layers_or_frames = len(features.layers) or features.rows_per_step
    if vectors.shape[1:] != (layers_or_frames, features.encoder.width):
        raise ValueError(f"vectors of shape {vectors.shape} do not belong in set {features.digest}")
    rows = []
    offset = 0
    for item in items:
        length = len(item.vectors)
        checksum = checksum_of(vectors[offset : offset + length])
        rows.append({"key": item.key, "offset": offset, "length": length, "checksum": checksum, **item.columns})
        offset += length

    arrays, first_byte = _as_hdf5(vectors)
    # A later write to the file shows in its date. It is an even second, which every file system and archive can keep.
    now_s = int(time.time())
    modified_ns = (now_s - now_s % 2 - 2) * 10**9
    facts = {
        "shape": vectors.shape,
        "first_byte": first_byte,
        "size": len(arrays),
        "modified_ns": modified_ns,
        "digest": digest_bytes(arrays),
    }
    schema = _SCHEMAS[features.encoder.modality].with_metadata({_METADATA_KEY: json.dumps(facts)})

    def make_files() -> Files:
        # A new name for each attempt, since `gc` may be about to remove the HDF5 file of the last.
        name, index = serialise(rows, schema, in_place_of)
        path = set_folder(root, features) / SHARDS / name
        return {path.with_suffix(ARRAYS): arrays, path: index}

    publish_together(make_files, modified_ns=modified_ns)


def open_shard(index: Location, table: pa.Table | None = None) -> tuple[Shard, pa.Table]:
    """A shard and its index, after the checks that read no vectors."""
    if table is None:
        table = read_table(index)
    shard = _described_shard(index, table)
    try:
        size = shard.arrays.stat().st_size
    except FileNotFoundError:
        raise DamageError("it is gone") from None
    if size != shard.size:
        raise DamageError(f"it has {size} bytes, not {shard.size}")
    return shard, table


def _described_shard(index: Location, table: pa.Table) -> Shard:
    facts: dict[str, Any] = json.loads(table.schema.metadata[_METADATA_KEY])
    return Shard(index=index, **facts)


def remove_shard(index: Location) -> None:
    """The index goes first, so that what an interruption leaves is a leftover, not a shard."""
    for path in (index, index.with_suffix(ARRAYS), index.with_suffix(DAMAGE_MARK)):
        path.unlink(missing_ok=True)


def _as_hdf5(vectors: Vectors) -> tuple[memoryview, int]:
    """A whole HDF5 file, and where its array begins. Built in memory, since HDF5 copes badly with a full disk."""
    import h5py  # Only writers pay for this import.

    image = io.BytesIO()
    with h5py.File(image, "w") as file:
        first_byte = file.create_dataset("vectors", data=vectors, track_times=False).id.get_offset()
    return image.getbuffer(), first_byte or 0


def checksum_of(vectors: Vectors) -> str:
    return xxhash.xxh3_64_hexdigest(vectors.reshape(-1).data)
