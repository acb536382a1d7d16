"""A recipe's candidate spans, and the pairs that may be links."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

import torch
from torch import Tensor

from heads.layers.pair import BLOCK_PAIRS
from heads.scheme import NO_RELATION, GoldLinks
from heads.spans import NULL, STEP, Spans, ragged_range, whole_sentences
from storage.model_folder import Scheme


@dataclass(frozen=True)
class Graph:
    """Spans in reading order, with every step among them, and each one's probability of being a mention.

    A phrase or a null may link with any span of an earlier step, and as the scheme allows, of its own.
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

    def pair_blocks(self, scheme: Scheme) -> Iterator[Tensor]:
        """All (later, earlier) indexes, as [2, pairs] blocks of about `BLOCK_PAIRS`."""
        steps, spans = self.steps, self.spans
        counts = torch.searchsorted(steps, steps, right=scheme.in_sentence) * (spans.kinds != STEP)
        _, sizes = torch.unique_consecutive(counts.cumsum(0) // BLOCK_PAIRS, return_counts=True)
        # In the order of `place`: within a sentence its null, its phrases by start and end, and then itself.
        words, ranks = int(self.lengths.sum()) + 1, 1 + (spans.kinds == STEP).long() - (spans.kinds == NULL).long()
        places = ((steps * 3 + ranks) * words + spans.starts) * words + spans.ends
        for anaphors in torch.arange(len(counts)).split(sizes.tolist()):
            owners, antecedents = ragged_range(counts[anaphors])
            later = anaphors[owners]
            allowed = (places[antecedents] < places[later]) & ((spans.kinds[antecedents] != STEP) | scheme.steps)
            yield torch.stack([later, antecedents])[:, allowed]

    def pairs(self, scheme: Scheme) -> Tensor:
        return torch.cat(list(self.pair_blocks(scheme)), dim=1)

    def relations(self, pairs: Tensor, gold: GoldLinks) -> Tensor:
        """The gold relation of each pair, or `NO_RELATION`."""
        keys = self.spans.as_keys()
        return torch.tensor([gold.get((keys[i], keys[j]), NO_RELATION) for i, j in pairs.T.tolist()], dtype=torch.long)
