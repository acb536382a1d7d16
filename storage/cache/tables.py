"""Parquet files that carry their own checksum in their name, so that a damaged one is never believed."""

import os
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import xxhash

from storage.cache.publishing import publish

Row = Mapping[str, Any]


class DamageError(Exception):
    """A published file is not what was written."""


def storable(text: str) -> str:
    """Text that Parquet can hold: an id made from a file name may have bytes that are not UTF-8."""
    return text.encode(errors="backslashreplace").decode()


def serialise(rows: Iterable[Row], schema: pa.Schema) -> tuple[str, bytes]:
    """A table's file name and bytes. Names sort by the time of writing."""
    clean = [{key: storable(cell) if isinstance(cell, str) else cell for key, cell in row.items()} for row in rows]
    sink = pa.BufferOutputStream()
    pq.write_table(pa.Table.from_pylist(clean, schema), sink, write_statistics=False, use_dictionary=False)
    content = sink.getvalue().to_pybytes()
    return f"{time.time_ns():016x}-{uuid.uuid4().hex[:8]}-{xxhash.xxh3_64_hexdigest(content)}.parquet", content


def write_table(folder: Path, rows: Iterable[Row], schema: pa.Schema) -> None:
    name, content = serialise(rows, schema)
    folder.mkdir(exist_ok=True)
    publish(folder / name, content)


def is_sound(path: Path, content: bytes) -> bool:
    return path.stem.endswith(xxhash.xxh3_64_hexdigest(content))


def read_table(path: Path) -> pa.Table:
    content = path.read_bytes()
    if not is_sound(path, content):
        raise DamageError("it does not match its checksum")
    # Without threads this is safe after a fork, and quicker on files so small.
    return pq.ParquetFile(pa.BufferReader(content), pre_buffer=False).read(use_threads=False)


def list_tables(folder: Path) -> list[Path]:
    """The tables in a folder, oldest first. Hidden files are the litter of other systems, such as macOS."""
    try:
        names = os.listdir(folder)  # noqa: PTH208 (several times quicker than Path.iterdir)
    except (FileNotFoundError, NotADirectoryError):
        return []
    return [folder / name for name in sorted(names) if name.endswith(".parquet") and not name.startswith(".")]


def read_rows(paths: Iterable[Path]) -> Iterator[Row]:
    """The rows of those tables that are sound and still there."""
    for path in paths:
        with suppress(DamageError, FileNotFoundError):
            yield from read_table(path).to_pylist()
