"""The numbers that a user gives for one video or document, and the protocol of the files that hold them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from storage.cache.identity import ImportedRows
from storage.cache.shards import checksum_of
from storage.document import Document


class Unusable(Exception):
    """Why an array gives no vectors, and what to do."""


@dataclass(frozen=True, kw_only=True)
class Array:
    """`numbers` is [rows, vectors a row, width], and `indexes` says which word, sentence or frame each row is of.

    `columns` holds what else a table says of each row. `origin` names the file, for messages.
    """

    id: str
    numbers: NDArray[np.float32]
    indexes: Sequence[int]
    origin: str
    was_rounded: bool
    columns: Mapping[str, Sequence[Any]] = field(default_factory=dict)

    @property
    def row_shape(self) -> tuple[int, ...]:
        return self.numbers.shape[1:]

    @cached_property
    def checksum(self) -> str:
        return checksum_of(self.numbers)


class VectorFiles(Protocol):
    """The files of one feature set. `rows` says what a row of their arrays stands for."""

    rows: ImportedRows

    @property
    def ids(self) -> Collection[str]:
        """Of the arrays that the files hold."""

    def id_of(self, document: Document) -> str:
        """The id that a document's array has, or would have."""

    def read(self, ids: Collection[str]) -> Iterator[tuple[str, Array | Unusable]]:
        """Each of `ids` once, in any order, also those that are missing."""


def as_float32(numbers: NDArray[Any], origin: str) -> tuple[NDArray[np.float32], bool]:
    """The numbers as the cache keeps them, and whether that changed any."""
    if numbers.dtype.kind not in "fiub":  # Floats, signed and unsigned integers, and booleans.
        raise Unusable(f"{origin} holds {numbers.dtype}, not real numbers; save it as float32")
    with np.errstate(over="ignore"):
        converted = np.array(numbers, dtype="<f4", order="C")
    if not np.isfinite(converted).all():
        row = np.argwhere(~np.isfinite(converted))[0][0]
        raise Unusable(f"row {row} of {origin} has NaN, infinity or a number too large for float32; compute it again")
    was_rounded = numbers.dtype != converted.dtype and not np.array_equal(converted, numbers)
    return converted, was_rounded
