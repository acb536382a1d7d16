"""Cut a long recipe into overlapping windows, since the inventory grows with the square of its mentions."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from heads.batches import Passage, Vectors
from heads.inventory.nodes import Nodes
from heads.spans import SpanKey
from storage.document import Document

WINDOW_NODES = 200
"""Mentions and steps in a window: about 60 steps, and twice the longest recipe of Chop and Change."""

STEP_MENTIONS = WINDOW_NODES // 4


@dataclass(frozen=True)
class Window:
    """It resolves the mentions from the word `own_start` on; those before are context that an earlier one resolved."""

    passage: Passage
    nodes: Nodes
    own_start: int


def windows(document: Document, mentions: Iterable[SpanKey], vectors: Vectors, *, layer_width: int) -> Iterator[Window]:
    """Each keeps up to half of the one before. Only a step's first `STEP_MENTIONS` mentions take part."""
    by_step: dict[int, list[SpanKey]] = defaultdict(list)
    for key in sorted(set(mentions)):
        if len(kept := by_step[document.sentence_index(key[0])]) < STEP_MENTIONS:
            kept.append(key)
    totals = [0]
    for step in range(len(document.sentences)):
        totals.append(totals[-1] + len(by_step[step]) + 1)

    first = end = 0
    while (own := end) < len(document.sentences):
        while totals[own] - totals[first] > WINDOW_NODES // 2:
            first += 1
        while end < len(document.sentences) and totals[end + 1] - totals[first] <= WINDOW_NODES:
            end += 1
        passage = Passage(document, document.sentences[first:end])
        words = vectors.words[passage.start : passage.end, :layer_width]
        nodes = Nodes.of(passage, (key for step in range(first, end) for key in by_step[step]), words)
        yield Window(passage, nodes, document.sentences[own].start)
