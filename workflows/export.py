"""Write a corpus's cached vectors as Parquet tables, for other tools."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from storage.cache.identity import FeatureSet
from storage.cache.items import segments_of
from storage.cache.reader import Cache
from storage.cache.selection import find_set
from storage.cache.shards import Vectors
from storage.cache.tables import storable
from storage.document import Document
from storage.errors import PipelineError, name_some, warn
from storage.outputs import claim_folder
from storage.progress import Progress, silent
from workflows.corpus.reading import Source, read

WORDS = "words.parquet"
SEGMENTS = "segments.parquet"

_ROW_GROUP_BYTES = 32 << 20
_WORD_COLUMNS = [("doc_id", pa.string()), ("word_index", pa.int64()), ("word", pa.string())]
_SEGMENT_COLUMNS = [
    ("doc_id", pa.string()),
    ("sentence_index", pa.int64()),
    ("start_s", pa.float64()),
    ("end_s", pa.float64()),
    ("frame_times_s", pa.list_(pa.float64())),
]

_Part = tuple[Sequence[Sequence[Any]], Vectors]
"""One document's rows, and a vector for each."""


@dataclass(frozen=True)
class ExportedTable:
    """A file that `export` wrote, and the number of its rows."""

    path: Path
    rows: int


def export(
    corpus: Source,
    *,
    cache: str | Path | Cache,
    out: str | Path,
    text_features: str | FeatureSet | None = None,
    visual_features: str | FeatureSet | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> dict[str, ExportedTable]:
    """Write `words.parquet` with the last stored layer, and `segments.parquet`, each if the cache has such features.

    Either set may be "none". A sentence without a visual vector has no row. The result has the `path` and `rows` of
    "words" and "segments". The tables of an earlier export are replaced if nobody has changed them, and any other file
    of these names needs `overwrite`.
    """
    documents = read(corpus)
    out = Path(out).expanduser()
    cache = cache if isinstance(cache, Cache) else Cache(cache)
    text = find_set(cache, "text", text_features)
    visual = find_set(cache, "visual", visual_features)
    if not text and not visual:
        raise PipelineError(f"There is nothing to export from {cache.path}. Name a set, or run `pipeline extract`.")
    names = [name for name, features in ((WORDS, text), (SEGMENTS, visual)) if features]
    output = claim_folder(out, "exported vectors", names, patterns=(WORDS, SEGMENTS), overwrite=overwrite)
    if text:
        cache.require_words(documents, text)

    def with_progress(stage: str) -> Iterator[Document]:
        for done, document in enumerate(documents, 1):
            yield document
            progress(stage, done, len(documents))

    tables = {}
    with output.writing() as temporaries:
        if text:
            parts = (_words(cache, document, text) for document in with_progress("exporting words"))
            rows = _write(temporaries[WORDS], _WORD_COLUMNS, text.encoder.width, parts)
            tables["words"] = ExportedTable(out / WORDS, rows)
        if visual:
            parts = (_segments(cache, document, visual) for document in with_progress("exporting segments"))
            rows = _write(temporaries[SEGMENTS], _SEGMENT_COLUMNS, visual.rows_per_step * visual.encoder.width, parts)
            tables["segments"] = ExportedTable(out / SEGMENTS, rows)
    if visual:
        _warn_of_gaps(cache, documents, visual)
    return tables


def _words(cache: Cache, document: Document, features: FeatureSet) -> _Part:
    rows = [(storable(document.id), index, storable(word)) for index, word in enumerate(document.words)]
    return rows, cache.words(document, features)


def _segments(cache: Cache, document: Document, features: FeatureSet) -> _Part:
    vectors, mask = cache.segments(document, features)
    frame_times_s = cache.frame_times(document, features)
    rows = []
    for index, sentence in enumerate(document.sentences):
        if mask[index]:
            start_s, end_s = sentence.time or (None, None)
            rows.append((storable(document.id), index, start_s, end_s, frame_times_s[index]))
    return rows, vectors[mask]


def _write(path: Path, columns: list[tuple[str, pa.DataType]], width: int, parts: Iterable[_Part]) -> int:
    """Returns the number of rows."""
    schema = pa.schema([*columns, ("vector", pa.list_(pa.float32(), width))])
    count = 0
    with pq.ParquetWriter(path, schema, use_dictionary=["doc_id"]) as writer:
        for rows, vectors in _row_groups(parts):
            by_column = [list(column) for column in zip(*rows, strict=True)]
            vector_column = pa.FixedSizeListArray.from_arrays(vectors.ravel(), width)
            writer.write_table(pa.table([*by_column, vector_column], schema=schema))
            count += len(rows)
    return count


def _row_groups(parts: Iterable[_Part]) -> Iterator[_Part]:
    """Groups of a bounded size, so that a corpus of any size is exported in the same memory."""
    rows: list[Sequence[Any]] = []
    arrays: list[Vectors] = []
    for more, vectors in parts:
        rows += more
        arrays.append(vectors)
        if len(rows) * vectors.shape[1] * vectors.itemsize >= _ROW_GROUP_BYTES:
            yield rows, np.concatenate(arrays)
            rows = []
            arrays = []
    if rows:
        yield rows, np.concatenate(arrays)


def _warn_of_gaps(cache: Cache, documents: Sequence[Document], features: FeatureSet) -> None:
    gaps = []
    for document in documents:
        mask = cache.segment_mask(document, features)
        for segment, has_vector in zip(segments_of(document), mask, strict=True):
            if segment and not has_vector:
                gaps.append(document.id)
    if gaps:
        warn(
            f"{len(gaps)} of the timed sentences have no visual vector, and so no row "
            f"({name_some(dict.fromkeys(gaps))}). Run `pipeline extract` with --videos, or `pipeline import`."
        )
