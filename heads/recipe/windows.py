"""Cut a long document into overlapping windows, since its pairs grow with the square of its mentions."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from heads.batches import Excerpt
from heads.scheme import NO_RELATION, GoldLinks, SpanKey, place, step_keys
from heads.spans import STEP, Spans
from storage.document import Document
from storage.model_folder import Scheme

Array = NDArray[Any]

UNCUT_NODES = 200
"""A document of up to this many nodes is one window: about 60 steps, and twice the longest of Chop and Change."""
SENTENCE_MENTIONS = 50


@dataclass(frozen=True)
class Window:
    """The nodes of an excerpt in the order of `place`: its mentions, and each sentence as a step.

    It resolves the mentions from the word `own_start` on; those before are context that an earlier one resolved.
    """

    excerpt: Excerpt
    keys: list[SpanKey]
    scheme: Scheme
    own_start: int = 0

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def spans(self) -> Spans:
        """Counted from the excerpt's first word."""
        return Spans.of(self.keys).shifted(-self.excerpt.start)

    @cached_property
    def kinds(self) -> Array:
        return self.spans.kinds.numpy()

    @cached_property
    def own(self) -> Array:
        return np.array([key[0] >= self.own_start for key in self.keys])

    @cached_property
    def steps(self) -> Array:
        """The sentence of each node."""
        return np.asarray(np.cumsum(self.kinds == STEP) - (self.kinds == STEP))

    @cached_property
    def firsts(self) -> Array:
        """The first node of each node's sentence."""
        return np.searchsorted(self.steps, self.steps)

    @cached_property
    def wholes(self) -> Array:
        """The node of each node's whole sentence."""
        return np.searchsorted(self.steps, self.steps, side="right") - 1

    @cached_property
    def limits(self) -> Array:
        """A node's candidates come before this node."""
        return np.arange(len(self)) if self.scheme.in_sentence else self.firsts

    @cached_property
    def candidates(self) -> Array:
        """[nodes, nodes]: whether the first may link with the second."""
        is_mention = self.kinds != STEP
        earlier: Array = np.arange(len(self)) < self.limits[:, None]
        return np.asarray(earlier & is_mention[:, None] & (is_mention | self.scheme.steps))

    def classes(self, gold: GoldLinks) -> Array:
        """[nodes, nodes]: the gold class of each candidate pair, or `NO_RELATION`."""
        index = {key: number for number, key in enumerate(self.keys)}
        table = np.full((len(self), len(self)), NO_RELATION)
        for (later, earlier), label in gold.items():
            if later in index and earlier in index:
                table[index[later], index[earlier]] = label
        return np.where(self.candidates, table, NO_RELATION)


def windows(document: Document, mentions: Iterable[SpanKey], scheme: Scheme) -> Iterator[Window]:
    """Each keeps `scheme.reach` nodes of the one before. Only a sentence's first `SENTENCE_MENTIONS` take part."""
    by_sentence: dict[int, list[SpanKey]] = defaultdict(list)
    for key in sorted(set(mentions)):
        if len(kept := by_sentence[document.sentence_index(key[0])]) < SENTENCE_MENTIONS:
            kept.append(key)
    keys: list[SpanKey] = []
    totals = [0]
    for sentence, step in enumerate(step_keys(document)):
        keys += [*sorted(by_sentence[sentence], key=lambda key: place(document, key)), step]
        totals.append(len(keys))

    size = UNCUT_NODES if len(keys) <= UNCUT_NODES else 2 * scheme.reach
    first = end = 0
    while (own := end) < len(document.sentences):
        while totals[own] - totals[first] > scheme.reach:
            first += 1
        end += 1
        while end < len(document.sentences) and totals[end + 1] - totals[first] <= size:
            end += 1
        excerpt = Excerpt(document, document.sentences[first:end])
        inside = [key for key in keys[totals[first] : totals[end]] if key[1] <= excerpt.end]
        yield Window(excerpt, inside, scheme, document.sentences[own].start)
