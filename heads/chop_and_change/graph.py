"""A recipe's candidate spans, and the pairs that may be links."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

import torch
from torch import Tensor

from heads.layers.pair import BLOCK_PAIRS
from heads.spans import STEP, SpanKey, Spans, ragged_range, whole_sentences
from storage.document import RELATIONS, Document

NO_RELATION = len(RELATIONS)


@dataclass(frozen=True)
class Graph:
    """Spans in reading order, with every step among them, and each one's probability of being a mention.

    A phrase or a null may point to any span of an earlier step.
    """

    lengths: Tensor
    spans: Spans
    probabilities: Tensor

    @classmethod
    def of(cls, lengths: Tensor, mentions: Spans, probabilities: Tensor | None = None) -> "Graph":
        spans = Spans.join([mentions, whole_sentences(lengths, STEP)])
        certainty = torch.ones(len(spans))
        if probabilities is not None:
            certainty[: len(mentions)] = probabilities
        order = spans.reading_order()
        return cls(lengths, spans[order], certainty[order])

    @classmethod
    def join(cls, graphs: Sequence["Graph"]) -> "Graph":
        """Several recipes as one batch. Their pairs must come from the single graphs."""
        offsets = accumulate((int(graph.lengths.sum()) for graph in graphs), initial=0)
        return cls(
            torch.cat([graph.lengths for graph in graphs]),
            Spans.join([graph.spans.shifted(offset) for graph, offset in zip(graphs, offsets, strict=False)]),
            torch.cat([graph.probabilities for graph in graphs]),
        )

    @property
    def steps(self) -> Tensor:
        return torch.bucketize(self.spans.starts, self.lengths.cumsum(0), right=True)

    def pair_blocks(self) -> Iterator[Tensor]:
        """All (anaphor, antecedent) indexes, as [2, pairs] blocks of about `BLOCK_PAIRS`."""
        steps = self.steps
        counts = torch.searchsorted(steps, steps) * (self.spans.kinds != STEP)
        _, sizes = torch.unique_consecutive(counts.cumsum(0) // BLOCK_PAIRS, return_counts=True)
        for anaphors in torch.arange(len(counts)).split(sizes.tolist()):
            owners, antecedents = ragged_range(counts[anaphors])
            yield torch.stack([anaphors[owners], antecedents])

    def pairs(self) -> Tensor:
        return torch.cat(list(self.pair_blocks()), dim=1)

    def relations(self, pairs: Tensor, gold: dict[tuple[SpanKey, SpanKey], int]) -> Tensor:
        """The gold relation of each pair, or `NO_RELATION`."""
        keys = self.spans.as_keys()
        return torch.tensor([gold.get((keys[i], keys[j]), NO_RELATION) for i, j in pairs.T.tolist()], dtype=torch.long)


def gold_links(document: Document) -> dict[tuple[SpanKey, SpanKey], int]:
    keys = [(mention.start, mention.end, mention.kind) for mention in document.mentions]
    return {(keys[link.anaphor], keys[link.antecedent]): RELATIONS.index(link.relation) for link in document.links}
