"""Find what an `.ann` file's offsets mean, although tools count characters differently and editors change line ends.

A place is given as the number of visible characters before it, on which all ways of saving a text agree.
"""

import codecs
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple
from unicodedata import normalize

from storage.document import Range
from storage.formats.decoding import tidy

INVISIBLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ufeff]+")

_UNIT_BYTES = {"utf-32-le": 4, "utf-16-le": 2, "utf-8": 1}
"""Brat counts code points, tools in Java and JavaScript count UTF-16 units, and some scripts count bytes."""


class Quote(NamedTuple):
    """An entity's offsets, and the text that its line says they hold."""

    spans: Sequence[Range]
    text: str


class _Counting(NamedTuple):
    """One way in which the text may have been spelt, and its units counted, when it was annotated."""

    data: bytes
    encoding: str

    def units(self, start: int, end: int) -> bytes:
        width = _UNIT_BYTES[self.encoding]
        return self.data[start * width : end * width]

    def agrees(self, quote: Quote) -> bool:
        length = len(self.data) // _UNIT_BYTES[self.encoding]
        if not all(start < end <= length for start, end in quote.spans):
            return False
        found = "".join(self.units(start, end).decode(self.encoding, "replace") for start, end in quote.spans)
        # Some tools write a line end into the quote, of which only the first line is then read.
        first_line = found.partition("\n")[0]
        return not quote.text or visible(quote.text) in (visible(found), visible(first_line))

    def places(self, offsets: set[int]) -> dict[int, int]:
        """The number of visible characters before each offset."""
        decoder = codecs.getincrementaldecoder(self.encoding)()
        places = {0: 0}
        for start, end in pairwise(sorted({0, *offsets})):
            places[end] = places[start] + len(visible(decoder.decode(self.units(start, end))))
        return places


def visible(text: str) -> str:
    return normalize("NFD", INVISIBLE.sub("", text))


def locate(saved: str, quotes: Sequence[Quote]) -> list[list[Range]]:
    """The places of each quote, by the counting under which most agree with the text; none if it does not agree."""
    best = _Counting(b"", "utf-8")
    agreeing = [False] * len(quotes)
    for counting in _countings(saved):
        if all(agreeing):
            break
        verdicts = [counting.agrees(quote) for quote in quotes]
        if sum(verdicts) > sum(agreeing):
            best, agreeing = counting, verdicts
    spans = [span for quote in quotes for span in quote.spans]
    place = best.places({offset for span in spans for offset in span})
    located = []
    for quote, agrees in zip(quotes, agreeing, strict=True):
        places = [(place[start], place[end]) for start, end in quote.spans] if agrees else []
        located.append([(start, end) for start, end in places if start < end])
    return located


def _countings(saved: str) -> Iterator[_Counting]:
    """Brat's own comes first."""
    plain = tidy(saved)
    unmarked = [
        saved.lstrip("\ufeff"),
        plain,
        plain.replace("\n", "\r\n"),
        normalize("NFC", plain),
        normalize("NFD", plain),
    ]
    marked = [f"\ufeff{text}" for text in unmarked]
    spellings = dict.fromkeys([saved, *unmarked, *marked])
    for encoding in _UNIT_BYTES:
        for text in spellings:
            yield _Counting(text.encode(encoding), encoding)
