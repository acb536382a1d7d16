"""Find what an `.ann` file's offsets mean, although tools count characters differently and editors change line ends.

A place is given as the number of visible characters before it, on which all ways of saving a text agree.
"""

import codecs
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise, product
from typing import NamedTuple
from unicodedata import normalize

from storage.document import Range
from storage.formats.decoding import tidy

INVISIBLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ufeff]+")

_UNITS = {"utf-32-le": 4, "utf-16-le": 2, "utf-8": 1}
"""Brat counts code points, tools in Java and JavaScript count UTF-16 units, and some scripts count bytes."""


class Quote(NamedTuple):
    """An entity's offsets, and the text that its line says they hold."""

    spans: Sequence[Range]
    text: str


class _Counting(NamedTuple):
    data: bytes
    encoding: str

    def agrees(self, quote: Quote) -> bool:
        width = _UNITS[self.encoding]
        if not all(start < end <= len(self.data) / width for start, end in quote.spans):
            return False
        found = "".join(self.data[a * width : b * width].decode(self.encoding, "replace") for a, b in quote.spans)
        # Some tools write a line end into the quote, of which only the first line is then read.
        return not quote.text or visible(quote.text) in (visible(found), visible(found.partition("\n")[0]))


def visible(text: str) -> str:
    return normalize("NFD", INVISIBLE.sub("", text))


def locate(saved: str, quotes: Sequence[Quote]) -> list[list[Range]]:
    """The places of each quote, by the counting under which most agree with the text; none if it does not agree."""
    best, agreeing = _Counting(b"", "utf-8"), [False] * len(quotes)
    for counting in _countings(saved):
        if all(agreeing):
            break
        if sum(verdicts := list(map(counting.agrees, quotes))) > sum(agreeing):
            best, agreeing = counting, verdicts
    cuts = sorted({0, *(cut for quote in quotes for span in quote.spans for cut in span)})
    width, decoder = _UNITS[best.encoding], codecs.getincrementaldecoder(best.encoding)()
    lengths = (len(visible(decoder.decode(best.data[start * width : end * width]))) for start, end in pairwise(cuts))
    place = dict(zip(cuts, accumulate(lengths, initial=0), strict=True))
    return [
        [(place[start], place[end]) for start, end in quote.spans if agrees and place[start] < place[end]]
        for quote, agrees in zip(quotes, agreeing, strict=True)
    ]


def _countings(saved: str) -> Iterator[_Counting]:
    """Brat's own comes first."""
    plain = tidy(saved)
    texts = (saved.lstrip("\ufeff"), plain, plain.replace("\n", "\r\n"), *(normalize(x, plain) for x in ("NFC", "NFD")))
    spellings = dict.fromkeys([saved, *texts, *(f"\ufeff{text}" for text in texts)])
    return (_Counting(text.encode(encoding), encoding) for encoding, text in product(_UNITS, spellings))
