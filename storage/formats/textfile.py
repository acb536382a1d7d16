"""What a reader is given: a file's text, and a place to report its faults and what it skips."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from storage.errors import PipelineError
from storage.formats import limits

Expected = Literal["recipe", "dialogue", "document", "recipe or dialogue"]
"""What a model takes a file of plain text for. A document is text of any domain, of which no word is left out."""

EITHER: Expected = "recipe or dialogue"
"""Each text is taken for what its words show it to be, since no model has been chosen yet."""

_MOST_BLANK_LINES = 4
_SPACE = re.compile(r"\s+")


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
        place = self.file if self.line is None else f"{self.file}:{self.line}"
        return f"{place}: {self.reason}"


@dataclass(frozen=True)
class TextFile:
    """A decoded file, as a `Reader` gets it. Read its `text` or its `lines()`."""

    path: str
    """For messages alone: the file may lie in a zip, or be a string."""

    stem: str
    """The file's name without its extension, which names a document that has no id."""

    raw: str
    """The text with `\\n` line ends and no byte order mark, but with its accents as they were saved."""

    verbatim: str | None = None
    """Of a companion, the text before its line ends were changed, since offsets may count them."""

    beside: Mapping[str, "TextFile"] = field(default_factory=dict)
    """The companions that were found, by extension."""

    format_is_given: bool = False
    """Whether the user named the format, so that a file which only resembles it need not be refused."""

    left_out: Counter[str] = field(default_factory=Counter)
    """Count here, by name, what is sound but has no place in a document. The user is warned of it."""

    faults: list[Fault] = field(default_factory=list)
    skipped: list[Skip] = field(default_factory=list)

    @cached_property
    def text(self) -> str:
        """`raw` with its accents composed."""
        return unicodedata.normalize("NFC", self.raw)

    def rows(self) -> Iterator[tuple[int, int, str]]:
        """Each line's number, its start in `text`, and the line. A long run of blank lines is cut short."""
        text = self.text
        number = 1
        start = 0
        blank_lines = 0
        while start <= len(text):
            end = text.find("\n", start)
            if end < 0:
                end = len(text)
            line = text[start:end]
            yield number, start, line
            blank_lines = 0 if line.strip() else blank_lines + 1
            space = _SPACE.match(text, end) if blank_lines >= _MOST_BLANK_LINES else None
            if space:
                end = text.rfind("\n", end, space.end())
            number += text.count("\n", start, end + 1)
            start = end + 1

    def stripped_rows(self) -> Iterator[tuple[int, int, str]]:
        """As `rows`, without the space around each line."""
        for number, start, line in self.rows():
            indent = len(line) - len(line.lstrip())
            yield number, start + indent, line.strip()

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line's number, and the line without the space around it."""
        return ((number, line.strip()) for number, _, line in self.rows())

    def skip(self, line: int | None, reason: str) -> None:
        """Report a line that is not used. Without a `line`, give the reason why the file has no document."""
        self.skipped.append(Skip(self.path, line, reason))

    def fault(self, line: int, message: str) -> None:
        """Report a flaw that reading works around."""
        self.faults.append(Fault(self.path, line, message))

    def error(self, line: int, message: str) -> PipelineError:
        """The error to raise for a flaw that reading cannot work around."""
        return PipelineError(f"{self.path}:{line}: {message}")

    def require_short(self, id: str, words: int) -> None:
        """For a reader that can count a document's words long before it has made the document."""
        if words > limits.DOCUMENT_WORDS:
            raise PipelineError(f"{self.path}: '{id}' has over {limits.DOCUMENT_WORDS:,} words. Split it.")
