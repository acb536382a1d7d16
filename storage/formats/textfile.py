"""What a format's reader is given: a file's text, and a place to report its faults."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from storage.errors import PipelineError

Expected = Literal["recipe", "dialogue", "document"]
"""A document is text of any domain, which is cut into words and sentences and loses none."""


@dataclass(frozen=True, slots=True)
class Fault:
    """A flaw in a file's annotation that reading worked around."""

    file: str
    line: int
    message: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}"


@dataclass(frozen=True)
class TextFile:
    """`path` is for messages alone. `stem`, the name without its extension, names a document that has no id.

    `expected` is what a model is about to look for, which decides how captions are read. `verbatim` is a caller's own
    string or a companion's text, before its line ends were tidied. `left_out` counts, by name, what is sound but has
    no place in a document.
    """

    path: str
    stem: str
    raw: str
    faults: list[Fault] = field(default_factory=list)
    expected: Expected | None = None
    verbatim: str | None = None
    beside: Mapping[str, "TextFile"] = field(default_factory=dict)
    left_out: Counter[str] = field(default_factory=Counter)

    @cached_property
    def text(self) -> str:
        """`raw` with its accents composed."""
        return unicodedata.normalize("NFC", self.raw)

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line with its number, without the space around it."""
        return enumerate(map(str.strip, self.text.split("\n")), 1)

    def fault(self, line: int, message: str) -> None:
        self.faults.append(Fault(self.path, line, message))

    def error(self, line: int, message: str) -> PipelineError:
        return PipelineError(f"{self.path}:{line}: {message}")
