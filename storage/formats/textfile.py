"""What a format's reader is given: a file's text, and a place to report its faults and what it skips."""

import re
import unicodedata
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from storage.document import Range
from storage.errors import PipelineError
from storage.formats import limits

Expected = Literal["recipe", "dialogue", "document"]
"""A document is text of any domain, which is cut into words and sentences and loses none."""

_MOST_BLANK_LINES = 4
_SPACE = re.compile(r"\s*")
_WORD = re.compile(r"[^\W_]")


@dataclass(frozen=True, slots=True)
class Fault:
    """A flaw in a file's annotation that reading worked around."""

    file: str
    line: int
    message: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}"


@dataclass(frozen=True, slots=True)
class Skip:
    """A line that gave no words, speaker, time or known markup; or, without a `line`, a file that gave no document."""

    file: str
    line: int | None
    reason: str
    may_be_document: bool = False

    def __str__(self) -> str:
        return f"{self.file}{'' if self.line is None else f':{self.line}'}: {self.reason}"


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
    skipped: list[Skip] = field(default_factory=list)
    format_is_given: bool = False

    @cached_property
    def text(self) -> str:
        """`raw` with its accents composed."""
        return unicodedata.normalize("NFC", self.raw)

    def rows(self) -> Iterator[tuple[int, int, str]]:
        """Each line with its number and its start in `text`. A long run of blank lines is cut short."""
        text, number, start, blanks = self.text, 1, 0, 0
        while start <= len(text):
            end = len(text) if (end := text.find("\n", start)) < 0 else end
            line = text[start:end]
            yield number, start, line
            blanks = blanks + 1 if not line or line.isspace() else 0
            if blanks >= _MOST_BLANK_LINES and (space := _SPACE.match(text, end)):
                end = max(end, text.rfind("\n", end, space.end()))
            number, start = number + text.count("\n", start, end + 1), end + 1

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each of the `rows` with its number, without the space around it."""
        return ((number, line.strip()) for number, _, line in self.rows())

    def skip(self, line: int | None, reason: str) -> None:
        """Without a `line`, the reason why the file has no document."""
        self.skipped.append(Skip(self.path, line, reason))

    def skip_unused(self, text: str, lines: Iterable[tuple[Range, str]], offsets: Sequence[Range]) -> None:
        """Of these lines of `text`, each with a reason, report those in which no word of the document starts."""
        starts, number, counted_to = [start for start, _ in offsets], 1, 0
        for (start, end), reason in lines:
            number, counted_to = number + text.count("\n", counted_to, start), start
            if bisect_left(starts, start) == bisect_left(starts, end) and _WORD.search(text, start, end):
                self.skip(number, reason)

    def fault(self, line: int, message: str) -> None:
        self.faults.append(Fault(self.path, line, message))

    def require_short(self, id: str, words: int) -> None:
        """For a reader that can count a document's words long before it has made the document."""
        if words > limits.DOCUMENT_WORDS:
            raise PipelineError(f"{self.path}: '{id}' has over {limits.DOCUMENT_WORDS:,} words. Split it.")

    def error(self, line: int, message: str) -> PipelineError:
        return PipelineError(f"{self.path}:{line}: {message}")
