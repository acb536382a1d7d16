"""Set a document's words in lines. The type is monospaced, so every place is known without a browser or a script."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from heads.metrics.verdicts import End
from pipeline.render.html.sheet import UNSPOKEN, Sheet
from pipeline.render.terminal.messages import plain

CELL = 8.43
"""The width of a character, in pixels, at the 14 px that the style sheet sets."""

_SPACE = 8
_PADDING = 5
_NUMBER_WIDTH = 30
_INDENT = _NUMBER_WIDTH + 14
_NULL_WIDTH = 34


@dataclass(frozen=True)
class Box:
    """What a mention covers of one line."""

    line: int
    left: float
    right: float


@dataclass
class Line:
    step: int
    words: list[tuple[float, str]] = field(default_factory=list)


@dataclass(frozen=True)
class Lines:
    """A mention has several `boxes` if it has parts, or a line ends within it. A step's box is that of its number."""

    lines: Sequence[Line]
    numbers: Sequence[Box]
    boxes: Mapping[End, Sequence[Box]]


def set_lines(sheet: Sheet, *, left: float, right: float) -> Lines:
    document = sheet.text
    phrases = [end for end in sheet.marks if end.kind == "phrase"]
    parts = sorted(part for end in phrases for part in end.ranges)
    opening, closing = {start for start, _ in parts}, {stop - 1 for _, stop in parts}
    reach = dict(parts)  # The longest stays.
    words = [plain(word).plain for word in document.words]
    widths = [_width(word) + _PADDING * ((at in opening) + (at in closing)) for at, word in enumerate(words)]
    with_null = {sheet.number(end) - 1 for end in sheet.marks if end.kind == "null"}

    lines: list[Line] = []
    numbers, places, nulls = [], [], {}
    for step, sentence in enumerate(document.sentences):
        numbers.append(Box(len(lines), left, left + _NUMBER_WIDTH))
        lines.append(Line(step))
        x = margin = left + _INDENT
        for at in range(sentence.start, sentence.end):
            whole = sum(width + _SPACE for width in widths[at : reach.get(at, at + 1)]) - _SPACE
            if x > margin and x + (whole if margin + whole <= right else widths[at]) > right:
                lines.append(Line(step))
                x = margin
            lines[-1].words.append((x + _PADDING * (at in opening), words[at]))
            places.append(Box(len(lines) - 1, x, x + widths[at]))
            x += widths[at] + _SPACE
        if step in with_null:
            if x + _NULL_WIDTH > right:
                lines.append(Line(step))
                x = margin
            lines[-1].words.append((x + (_NULL_WIDTH - CELL) / 2, UNSPOKEN))
            nulls[step] = Box(len(lines) - 1, x, x + _NULL_WIDTH)

    boxes = {end: [box for start, stop in end.ranges for box in _join(places[start:stop])] for end in phrases}
    for end in sheet.marks.keys() - boxes.keys():
        step = sheet.number(end) - 1
        boxes[end] = [numbers[step] if end.kind == "step" else nulls[step]]
    return Lines(lines, numbers, boxes)


def _width(word: str) -> float:
    """Fonts give a wide character anything up to two cells, and a combining mark none."""
    cells = sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in word if not unicodedata.combining(each))
    return math.ceil(CELL * max(cells, 1))


def _join(places: Sequence[Box]) -> Iterator[Box]:
    by_line = defaultdict(list)
    for place in places:
        by_line[place.line].append(place)
    for line, words in by_line.items():
        yield Box(line, words[0].left, words[-1].right)
