"""Tables with the columns that `export` writes, read a little at a time, with their rows in any order."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from features.imported.arrays import Array, Unusable, as_float32
from storage.cache.identity import ImportedRows
from storage.cache.tables import storable
from storage.document import Document
from storage.errors import PipelineError

_INDEXES: dict[ImportedRows, str] = {"words": "word_index", "steps": "sentence_index"}
_OPTIONAL = ("word", "start_s", "end_s", "frame_times_s")
_BATCH_ROWS = 2048


def rows_of(path: Path) -> ImportedRows:
    """What a table's rows stand for. Refuses one that is not of vectors."""
    with _explained(path):
        schema = pq.read_schema(path)
    found = [rows for rows, index in _INDEXES.items() if index in schema.names]
    if len(found) != 1 or not {"doc_id", "vector"} <= set(schema.names):
        raise PipelineError(
            f"{path} has the columns {', '.join(schema.names)}. "
            "It needs doc_id, vector, and one of word_index and sentence_index."
        )
    [rows] = found
    vector = schema.field("vector").type
    index = schema.field(_INDEXES[rows])
    if not isinstance(vector, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        raise PipelineError(f"{path}: the column vector holds {vector}. Give a list of numbers in each row.")
    if not pa.types.is_integer(index.type):
        raise PipelineError(f"{path}: the column {index.name} holds {index.type}. Give whole numbers, from 0.")
    return rows


class Tables:
    """Tables of one kind, which together hold the rows of each document once."""

    def __init__(self, paths: Sequence[Path], rows: ImportedRows) -> None:
        self.rows = rows
        self._paths = paths
        self._index_column = _INDEXES[rows]
        self._row_counts: dict[Path, Counter[str]] = {}
        self._tables_of: dict[str, list[Path]] = {}
        for path in paths:
            self._row_counts[path] = Counter(id for ids, _ in self._batches(path, ["doc_id"]) for id in ids)
            for id in self._row_counts[path]:
                self._tables_of.setdefault(id, []).append(path)

    @property
    def ids(self) -> Collection[str]:
        return self._tables_of.keys()

    def id_of(self, document: Document) -> str:
        return storable(document.id)

    def read(self, ids: Collection[str]) -> Iterator[tuple[str, Array | Unusable]]:
        wanted = set()
        for id in ids:
            tables = self._tables_of.get(id, [])
            if not tables:
                yield id, Unusable(f"no row of {' or '.join(map(str, self._paths))} has this doc_id; add its rows")
            elif len(tables) > 1:
                yield id, Unusable(f"it has rows in both {tables[0]} and {tables[1]}; keep it in one")
            else:
                wanted.add(id)
        for path in self._paths:
            for id, table in self._documents(path, wanted):
                try:
                    yield id, self._array(id, table, f"its vectors in {path}")
                except Unusable as problem:
                    yield id, problem

    def _documents(self, path: Path, wanted: Collection[str]) -> Iterator[tuple[str, pa.Table]]:
        """The rows of each wanted document in their order, as soon as its last row has been read."""
        pieces: dict[str, list[pa.RecordBatch]] = defaultdict(list)
        for ids, batch in self._batches(path, ["doc_id", self._index_column, "vector", *_OPTIONAL]):
            rows_by_id = defaultdict(list)
            for row, id in enumerate(ids):
                if id in wanted:
                    rows_by_id[id].append(row)
            for id, rows in rows_by_id.items():
                pieces[id].append(batch.take(rows))
                if sum(len(piece) for piece in pieces[id]) == self._row_counts[path][id]:
                    yield id, pa.Table.from_batches(pieces.pop(id)).sort_by(self._index_column)

    def _batches(self, path: Path, columns: Sequence[str]) -> Iterator[tuple[list[str], pa.RecordBatch]]:
        """A step whose vector is null counts as left out. Every word needs its vector."""
        if self.rows == "words":
            return _batches(path, columns)
        return _batches(path, list(dict.fromkeys([*columns, "vector"])), skip_nulls=True)

    def _array(self, id: str, table: pa.Table, origin: str) -> Array:
        indexes = table[self._index_column].to_pylist()
        if None in indexes or len(set(indexes)) < len(indexes):
            raise Unusable(f"a {self._index_column} of {origin} is missing or comes twice; give each row its own")
        widths = set(pc.list_value_length(table["vector"]).to_pylist())
        if len(widths) > 1 or not all(widths):
            raise Unusable(f"some of {origin} are empty or differ in length; give all the same width")
        flat = pc.list_flatten(table["vector"]).to_numpy()
        numbers, was_rounded = as_float32(flat.reshape(len(table), -1), origin)  # [rows, numbers a row]
        columns = {name: table[name].to_pylist() for name in _OPTIONAL if name in table.column_names}
        frames = _frames_in_a_row(columns, numbers.shape[1]) if self.rows == "steps" else 1
        numbers = numbers.reshape(len(table), frames, -1)  # [rows, frames, width]
        return Array(id=id, numbers=numbers, indexes=indexes, origin=origin, was_rounded=was_rounded, columns=columns)


def _frames_in_a_row(columns: Mapping[str, Sequence[Any]], row_length: int) -> int:
    """A step's vector is taken for its frames side by side if every step gives the times of so many frames."""
    counts = {len(times or ()) for times in columns.get("frame_times_s", ())}
    if len(counts) != 1:
        return 1
    [count] = counts
    return count if count > 0 and row_length % count == 0 else 1


def _batches(
    path: Path, columns: Sequence[str], *, skip_nulls: bool = False
) -> Iterator[tuple[list[str], pa.RecordBatch]]:
    """Those of the columns that the table has, a batch of rows at a time, with the `doc_id` of each row."""
    with _explained(path), pq.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20) as file:
        present = [name for name in columns if name in file.schema_arrow.names]
        for batch in file.iter_batches(_BATCH_ROWS, columns=present):
            if batch["doc_id"].null_count:
                raise PipelineError(f"{path} has a row without a doc_id. Give each row its document's id.")
            if skip_nulls:
                batch = batch.filter(batch["vector"].is_valid())
            yield batch["doc_id"].cast(pa.string()).to_pylist(), batch


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise PipelineError(f"{path} cannot be read as a Parquet table: {cause}. Write or copy it again.") from None
