"""Cut a document into overlapping windows of whole words, and give each word to one of them."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise


@dataclass(frozen=True, slots=True)
class Window:
    """`words` are encoded together, and the vectors of `kept` are taken from here."""

    words: range
    kept: range


def cut_windows(lengths: Sequence[int], room: int, *, overlap: float = 0.25) -> list[Window]:
    """Windows of at most `room` tokens over words of these lengths, none of which is longer than that.

    A word is kept in the window where it has most context: the most tokens on its poorer side.
    """
    offsets = [0, *accumulate(lengths)]
    spans: list[range] = []
    end = 0
    while end < len(lengths):
        # Step back by the overlap, but never so far that the next word would not fit.
        earliest = max(offsets[end] - int(room * overlap), offsets[end + 1] - room)
        start = bisect_left(offsets, earliest)
        end = bisect_right(offsets, offsets[start] + room) - 1
        spans.append(range(start, end))

    def context(word: int, span: range) -> int:
        return min(offsets[word] - offsets[span.start], offsets[span.stop] - offsets[word + 1])

    cuts = [0]
    for left, right in pairwise(spans):
        shared = range(max(right.start, cuts[-1]), left.stop)
        cuts.append(next((word for word in shared if context(word, right) > context(word, left)), left.stop))
    cuts.append(len(lengths))
    return [Window(span, range(cuts[index], cuts[index + 1])) for index, span in enumerate(spans)]
