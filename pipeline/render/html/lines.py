"""Set a document's words in lines. The type is monospaced, so every place is known without a browser or a script."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from heads.metrics.verdicts import End
from pipeline.render.terminal.messages import plain
from workflows.report.sheets import UNSPOKEN, Sheet

CELL = 8.43
"""The width of a character, in pixels, at the 14 px that the style sheet sets."""

_SPACE = 8
_PADDING = 5
_NUMBER_WIDTH = 30
_INDENT = _NUMBER_WIDTH + 14
_NULL_WIDTH = 34
_SAID_BEFORE = "←"


@dataclass(frozen=True)
class Box:
    """What a word or a mention covers of one line."""

    line: int
    left: float
    right: float


@dataclass
class Line:
    """One of a step's lines: its words, each with the x at which it begins."""

    step: int
    words: list[tuple[float, str]] = field(default_factory=list)


@dataclass(frozen=True)
class Lines:
    """`numbers` holds the box of each step's number, which is also the box of a mention of that whole step.

    A phrase has several `boxes` if it has parts, or if a line ends within it.
    """

    lines: Sequence[Line]
    numbers: Sequence[Box]
    boxes: Mapping[End, Sequence[Box]]


class _Typesetter:
    """Fills lines from left to right."""

    def __init__(self, left: float, right: float) -> None:
        self.lines: list[Line] = []
        self._left = left
        self._right = right
        self._text_left = left + _INDENT
        self._x = self._text_left

    def begin_step(self, step: int) -> Box:
        """Returns the box of its number."""
        self._begin_line(step)
        return Box(len(self.lines) - 1, self._left, self._left + _NUMBER_WIDTH)

    def fits_a_line(self, width: float) -> bool:
        return self._text_left + width <= self._right

    def make_room(self, width: float) -> None:
        """Begin a new line unless this width fits in the rest of the present one."""
        if self._x > self._text_left and self._x + width > self._right:
            self._begin_line(self.lines[-1].step)

    def put(self, word: str, width: float, *, padding: float) -> Box:
        box = Box(len(self.lines) - 1, self._x, self._x + width)
        self.lines[-1].words.append((self._x + padding, word))
        self._x += width + _SPACE
        return box

    def _begin_line(self, step: int) -> None:
        self.lines.append(Line(step))
        self._x = self._text_left


def set_lines(sheet: Sheet, *, left: float, right: float) -> Lines:
    """Each step begins a line and ends with its null, if it has one. A phrase stays on one line if it can.

    What a step takes up from talk stands after it.
    """
    ranges = sorted(part for end in sheet.marks if end.kind == "phrase" for part in end.ranges)
    longest_from = dict(ranges)  # For the first word of each phrase, where the longest one that begins there ends.
    last_words = {stop - 1 for _, stop in ranges}
    steps_with_null = {sheet.step(end) for end in sheet.marks if end.kind == "null"}

    words = [plain(word).plain for word in sheet.text.words]
    widths = [_width(word) for word in words]
    for position in [*longest_from, *last_words]:  # Room for the edges of the phrases' boxes.
        widths[position] += _PADDING

    taken_up = defaultdict(list)
    for end in sorted(sheet.taken_from_talk):
        taken_up[sheet.step(end)].append(end)

    typesetter = _Typesetter(left, right)
    numbers = []
    word_boxes = {}
    null_boxes = {}

    def set_words(start: int, stop: int) -> None:
        for position in range(start, stop):
            together = widths[position : longest_from.get(position, position + 1)]
            phrase_width = sum(together) + _SPACE * (len(together) - 1)
            typesetter.make_room(phrase_width if typesetter.fits_a_line(phrase_width) else widths[position])
            padding = _PADDING if position in longest_from else 0
            word_boxes[position] = typesetter.put(words[position], widths[position], padding=padding)

    for step, index in enumerate(sheet.numbers):
        numbers.append(typesetter.begin_step(step))
        set_words(sheet.text.sentences[index].start, sheet.text.sentences[index].end)
        if step in steps_with_null:
            typesetter.make_room(_NULL_WIDTH)
            null_boxes[step] = typesetter.put(UNSPOKEN, _NULL_WIDTH, padding=(_NULL_WIDTH - CELL) / 2)
        if taken_up[step]:
            typesetter.make_room(_width(_SAID_BEFORE))
            typesetter.put(_SAID_BEFORE, _width(_SAID_BEFORE), padding=0)
        for end in taken_up[step]:
            set_words(end.start, end.end)

    boxes = {}
    for end in sheet.marks:
        if end.kind == "step":
            boxes[end] = [numbers[sheet.step(end)]]
        elif end.kind == "null":
            boxes[end] = [null_boxes[sheet.step(end)]]
        else:
            parts = [[word_boxes[word] for word in range(*part) if word in word_boxes] for part in end.ranges]
            boxes[end] = [box for part in parts for box in _one_box_a_line(part)]
    return Lines(typesetter.lines, numbers, boxes)


def _width(word: str) -> float:
    return math.ceil(CELL * max(sum(map(_cells, word)), 1))


def _cells(character: str) -> int:
    """Fonts give a wide character anything up to two cells, and a combining mark none."""
    if unicodedata.combining(character):
        return 0
    return 2 if unicodedata.east_asian_width(character) in ("W", "F") else 1


def _one_box_a_line(word_boxes: Sequence[Box]) -> list[Box]:
    by_line = defaultdict(list)
    for box in word_boxes:
        by_line[box.line].append(box)
    return [Box(line, boxes[0].left, boxes[-1].right) for line, boxes in by_line.items()]
