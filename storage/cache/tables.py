"""Parquet files that carry their own checksum in their name, so that a damaged one is never believed."""

import os
import re
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import xxhash

from storage.cache.publishing import publish
from storage.cache.remote import Location, RemotePath, with_local
from storage.errors import DamageError

TableRow = Mapping[str, Any]

TABLE = ".parquet"

_STEM = re.compile(r"[0-9a-f]{16}-[0-9a-f]{8}-[0-9a-f]{16}")  # The time of writing, a random part, the checksum.
_MOST_LISTINGS = 10
_FETCHING_THREADS = 16


def storable(text: str) -> str:
    """Text that Parquet can hold: an id made from a file name may have bytes that are not UTF-8."""
    return text.encode(errors="backslashreplace").decode()


def serialise(rows: Iterable[TableRow], schema: pa.Schema, in_place_of: Location | None = None) -> tuple[str, bytes]:
    """A table's file name and bytes. Names sort by the time of writing, or that of the table which it replaces."""
    table = pa.Table.from_pylist([_storable_row(row) for row in rows], schema)
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, write_statistics=False, use_dictionary=False)
    content = sink.getvalue().to_pybytes()
    written = in_place_of.name.partition("-")[0] if in_place_of else f"{time.time_ns():016x}"
    return f"{written}-{uuid.uuid4().hex[:8]}-{xxhash.xxh3_64_hexdigest(content)}{TABLE}", content


def _storable_row(row: TableRow) -> TableRow:
    return {column: storable(cell) if isinstance(cell, str) else cell for column, cell in row.items()}


def write_table(
    folder: Location, rows: Iterable[TableRow], schema: pa.Schema, in_place_of: Location | None = None
) -> None:
    name, content = serialise(rows, schema, in_place_of)
    folder.mkdir(exist_ok=True)
    publish(folder / name, content)


def has_table_stem(path: Location) -> bool:
    """Whether a file is one of our tables, or lies beside one under its name, as a shard's vectors do."""
    return _STEM.fullmatch(path.stem) is not None


def is_sound(path: Location, content: bytes) -> bool:
    return path.stem.endswith(xxhash.xxh3_64_hexdigest(content))


def read_table(path: Location) -> pa.Table:
    return with_local(path, lambda file: parse_table(path, file.read_bytes()))


def parse_table(path: Location, content: bytes) -> pa.Table:
    if not is_sound(path, content):
        raise DamageError("it does not match its checksum")
    # Without threads this is safe after a fork, and quicker on files so small.
    return pq.ParquetFile(pa.BufferReader(content), pre_buffer=False).read(use_threads=False)


def read_rows(paths: Iterable[Location]) -> Iterator[TableRow]:
    """The rows of those tables that are sound and still there."""
    for path in paths:
        with suppress(DamageError, FileNotFoundError):
            yield from read_table(path).to_pylist()


def list_tables(folder: Location) -> list[Location]:
    """Our tables in a folder, oldest first. Any other file is left alone, and never taken for a damaged table."""
    try:
        # os.listdir is several times quicker than Path.iterdir.
        names = os.listdir(folder) if isinstance(folder, Path) else list(folder.listing())  # noqa: PTH208
    except (FileNotFoundError, NotADirectoryError):
        return []
    tables = [name for name in names if name.endswith(TABLE) and _STEM.fullmatch(name.removesuffix(TABLE))]
    return [folder / name for name in sorted(tables)]


def current_tables(folder: Location) -> Iterator[Location]:
    """As `list_tables`, and then those that came meanwhile: compaction may have put them in place of the others."""
    seen: set[str] = set()
    for _ in range(_MOST_LISTINGS):
        fresh = [path for path in list_tables(folder) if path.name not in seen]
        if not fresh:
            return
        seen.update(path.name for path in fresh)
        if isinstance(folder, RemotePath):
            with ThreadPoolExecutor(_FETCHING_THREADS) as pool:
                list(pool.map(_fetch, fresh))
        yield from fresh


def _fetch(path: Location) -> None:
    """Make this machine's copy of a remote table."""
    with suppress(FileNotFoundError):
        with_local(path, Path.exists)
