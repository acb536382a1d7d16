"""Tables with the columns that `export` writes, read a little at a time, with their rows in any order."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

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
    vector, index = schema.field("vector").type, schema.field(_INDEXES[found[0]])
    if not isinstance(vector, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        raise PipelineError(f"{path}: the column vector holds {vector}. Give a list of numbers in each row.")
    if not pa.types.is_integer(index.type):
        raise PipelineError(f"{path}: the column {index.name} holds {index.type}. Give whole numbers, from 0.")
    return found[0]


class Tables:
    def __init__(self, paths: Sequence[Path], rows: ImportedRows) -> None:
        self.rows, self._paths, self._index = rows, paths, _INDEXES[rows]
        self._sizes = {path: Counter[str]() for path in paths}
        for path, sizes in self._sizes.items():
            for ids, _ in self._batches(path, ["doc_id"]):
                sizes.update(ids)
        self._tables_of = Counter(id for sizes in self._sizes.values() for id in sizes)

    @property
    def ids(self) -> Collection[str]:
        return self._tables_of.keys()

    def id_of(self, document: Document) -> str:
        return storable(document.id)

    def read(self, ids: Collection[str]) -> Iterator[tuple[str, Array | Unusable]]:
        for id in ids:
            if holding := [str(path) for path, sizes in self._sizes.items() if id in sizes]:
                if len(holding) > 1:
                    yield id, Unusable(f"it has rows in both {holding[0]} and {holding[1]}; keep it in one")
            else:
                yield id, Unusable(f"no row of {' or '.join(map(str, self._paths))} has this doc_id; add its rows")
        wanted = {id for id in ids if self._tables_of[id] == 1}
        for path in self._paths:
            for id, table in self._documents(path, wanted):
                try:
                    yield id, self._array(table, f"its vectors in {path}")
                except Unusable as problem:
                    yield id, problem

    def _documents(self, path: Path, wanted: Collection[str]) -> Iterator[tuple[str, pa.Table]]:
        """Each as soon as its last row has been read."""
        parts: dict[str, list[pa.RecordBatch]] = defaultdict(list)
        for ids, batch in self._batches(path, ["doc_id", self._index, "vector", *_OPTIONAL]):
            rows = defaultdict(list)
            for row, id in enumerate(ids):
                rows[id].append(row)
            for id in filter(wanted.__contains__, rows):
                parts[id].append(batch.take(rows[id]))
                if sum(map(len, parts[id])) == self._sizes[path][id]:
                    yield id, pa.Table.from_batches(parts.pop(id)).sort_by(self._index)

    def _batches(self, path: Path, columns: Sequence[str]) -> Iterator[tuple[list[str], pa.RecordBatch]]:
        with _explained(path), pq.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20) as file:
            present = [name for name in columns if name in file.schema_arrow.names]
            for batch in file.iter_batches(_BATCH_ROWS, columns=present):
                if batch["doc_id"].null_count:
                    raise PipelineError(f"{path} has a row without a doc_id. Give each row its document's id.")
                yield batch["doc_id"].cast(pa.string()).to_pylist(), batch

    def _array(self, table: pa.Table, origin: str) -> Array:
        indexes, widths = table[self._index].to_pylist(), set(pc.list_value_length(table["vector"]).to_pylist())
        if None in indexes or len(set(indexes)) < len(indexes):
            raise Unusable(f"a {self._index} of {origin} is missing or comes twice; give each row its own")
        if len(widths) > 1 or not all(widths):
            raise Unusable(f"some of {origin} are empty or differ in length; give all the same width")
        flat = pc.list_flatten(table["vector"]).to_numpy()
        numbers, was_rounded = as_float32(flat.reshape(len(table), -1), origin)
        columns = {name: table[name].to_pylist() for name in _OPTIONAL if name in table.column_names}
        frames = {len(times or ()) for times in columns.get("frame_times_s", ())}
        count = frames.pop() if self.rows == "steps" and len(frames) == 1 else 0
        if not count or numbers.shape[1] % count:  # The vector is not its frames side by side.
            count = 1
        shaped = numbers.reshape(len(table), count, -1)
        return Array(numbers=shaped, indexes=indexes, origin=origin, was_rounded=was_rounded, columns=columns)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise PipelineError(f"{path} cannot be read as a Parquet table: {cause}. Write or copy it again.") from None
