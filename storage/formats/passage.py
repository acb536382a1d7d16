"""What a reader of raw text yields: passages with their speakers, times and offsets, not yet cut into words."""

import re
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Literal, NamedTuple

from storage.document import Range

Time = tuple[float, float]
"""A start and an end, in seconds."""

_LETTER_OR_DIGIT = re.compile(r"[^\W_]")


class Passage:
    """A paragraph, a list item or a turn, without its line breaks and markup. No sentence runs on past its end.

    It remembers where in the file each of its characters stands. `text` stands at `start`, and more can be added.
    """

    def __init__(self, text: str = "", start: int = 0, *, speaker: str | None = None, time: Time | None = None) -> None:
        self.speaker = speaker and " ".join(speaker.split())  # A no-break space makes no second speaker.
        self._pieces: list[str] = []
        self._starts = array("q")  # For each character, where it starts in the file,
        self._ends = array("q")  # and where it ends.
        self._times = [time]
        self._timed_from = [0]  # For each time, the first character that is said then.
        self.add(text, start)

    @property
    def text(self) -> str:
        """All that was added so far."""
        self._pieces = ["".join(self._pieces)]
        return self._pieces[0]

    @property
    def cue_starts(self) -> list[int]:
        """The characters of `text` at which another time begins."""
        timed = zip(self._timed_from[1:], pairwise(self._times), strict=True)
        return [position for position, (earlier, time) in timed if time and time != earlier]

    def add(self, text: str, start: int) -> None:
        """Add text that stands in the file as it is, at `start`."""
        self._pieces.append(text)
        self._starts.extend(range(start, start + len(text)))
        self._ends.extend(range(start + 1, start + len(text) + 1))

    def add_for(self, text: str, place: Range) -> None:
        """Add text that stands for other characters of the file, as `&` does for `&amp;`."""
        self._pieces.append(text)
        self._starts.extend([place[0]] * len(text))
        self._ends.extend([place[1]] * len(text))

    def add_line(self, line: "Passage", start: int = 0, end: int | None = None) -> None:
        """Add the text of another passage, or a part of it, after a space."""
        if self._ends:
            self.add_for(" ", (self._ends[-1], self._ends[-1]))
        self._pieces.append(line.text[start:end])
        self._starts += line._starts[start:end]
        self._ends += line._ends[start:end]

    def extend(self, other: "Passage") -> None:
        """Add all of another passage after a space, with its times."""
        shift = len(self._starts) + 1 if self._starts else 0
        self.add_line(other)
        self._times += other._times
        self._timed_from += [shift + position for position in other._timed_from]

    def set_time(self, time: Time | None) -> None:
        """Say when the text that is added from now on is spoken."""
        self._times.append(time)
        self._timed_from.append(len(self._starts))

    def place(self, span: Range) -> Range:
        """The file's characters for a range of `text`."""
        return self._starts[span[0]], self._ends[span[1] - 1]

    def time_at(self, position: int) -> Time | None:
        """When a character of `text` is spoken."""
        return self._times[bisect_right(self._timed_from, position) - 1]


class SpareLine(NamedTuple):
    """A line that is reported as skipped, for this reason, if none of the document's words turns out to lie in it."""

    span: Range
    number: int
    reason: str


@dataclass(frozen=True, kw_only=True)
class RawText:
    """A document that is not yet cut into words and sentences. Its `passages` point into its `text`.

    `kind` says how it is cut: a `recipe` into one action a step, and a `dialogue` or `prose` into sentences. `speech`
    is cut as the model at hand needs it, or else into steps if it gives instructions. `line` is where it starts in its
    file.
    """

    id: str
    text: str
    passages: Sequence[Passage]
    kind: Literal["recipe", "dialogue", "prose", "speech"]
    video: str | None = None
    language: str | None = None
    meta: Mapping[str, Any] = field(default_factory=dict)
    line: int = 1
    spare_lines: Sequence[SpareLine] = ()
    actions: Mapping[int, Sequence[int]] = field(default_factory=dict)
    """A gold action graph: where each verb starts in `text`, and where those start that take its result."""

    @property
    def speakers(self) -> set[str]:
        """The names of all who say something."""
        return {passage.speaker for passage in self.passages if passage.speaker and passage.text}


def spare_lines(text: str, reasons: Iterable[tuple[Range, str]]) -> Iterator[SpareLine]:
    """Number these lines of a text, which come in order. One without a letter or a digit is not worth a report."""
    number = 1
    counted_to = 0
    for (start, end), reason in reasons:
        number += text.count("\n", counted_to, start)
        counted_to = start
        if _LETTER_OR_DIGIT.search(text, start, end):
            yield SpareLine((start, end), number, reason)
