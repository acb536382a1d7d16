"""A recipe's candidate spans, and the pairs that may be links."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from heads.layers.pair import BLOCK_PAIRS
from heads.scheme import NO_RELATION, GoldLinks
from heads.spans import NULL, STEP, Spans, ragged_range, sort_order, whole_sentences
from storage.model_folder import Scheme


@dataclass(frozen=True)
class Graph:
    """A phrase or a null may link with any span of an earlier step, and as the scheme allows, of its own."""

    lengths: Tensor
    """[steps]: the number of words in each."""
    spans: Spans
    """In reading order, with every step among them."""
    probabilities: Tensor
    """[spans]: of being a mention. It is 1 for a step, and for a mention that is given."""

    @classmethod
    def of(cls, lengths: Tensor, mentions: Spans, probabilities: Tensor | None = None) -> "Graph":
        if probabilities is None:
            probabilities = torch.ones(len(mentions))
        spans = Spans.join([mentions, whole_sentences(lengths, STEP)])
        probabilities = torch.cat([probabilities, torch.ones(len(lengths))])
        return cls(lengths, spans, probabilities)[spans.reading_order()]

    @classmethod
    def join(cls, graphs: Sequence["Graph"]) -> "Graph":
        """Several recipes as one batch. Their pairs must come from the single graphs."""
        word_counts = [int(graph.lengths.sum()) for graph in graphs]
        return cls(
            torch.cat([graph.lengths for graph in graphs]),
            Spans.join_texts([graph.spans for graph in graphs], word_counts),
            torch.cat([graph.probabilities for graph in graphs]),
        )

    def __getitem__(self, index: Tensor) -> "Graph":
        """With some of the spans."""
        return Graph(self.lengths, self.spans[index], self.probabilities[index])

    @property
    def steps(self) -> Tensor:
        """[spans]: the step of each."""
        return torch.bucketize(self.spans.starts, self.lengths.cumsum(0), right=True)

    def pair_blocks(self, scheme: Scheme) -> Iterator[Tensor]:
        """All (later, earlier) indexes, as [2, pairs] blocks of about `BLOCK_PAIRS`."""
        steps = self.steps
        is_step = self.spans.kinds == STEP
        ranks = self._ranks()
        # A span's candidates are among the first so many spans: those before its step, or up to the end of it.
        limits = torch.searchsorted(steps, steps, right=scheme.in_sentence).masked_fill(is_step, 0)
        _, block_sizes = torch.unique_consecutive(limits.cumsum(0) // BLOCK_PAIRS, return_counts=True)
        for anaphors in torch.arange(len(limits)).split(block_sizes.tolist()):
            owners, earlier = ragged_range(limits[anaphors])
            later = anaphors[owners]
            is_allowed = ranks[earlier] < ranks[later]
            if not scheme.steps:
                is_allowed &= ~is_step[earlier]
            yield torch.stack([later, earlier])[:, is_allowed]

    def pairs(self, scheme: Scheme) -> Tensor:
        return torch.cat(list(self.pair_blocks(scheme)), dim=1)

    def relations(self, pairs: Tensor, gold: GoldLinks) -> Tensor:
        """[pairs]: the gold class of each, or `NO_RELATION`."""
        keys = self.spans.as_keys()
        classes = [gold.get((keys[later], keys[earlier]), NO_RELATION) for later, earlier in pairs.T.tolist()]
        return torch.tensor(classes, dtype=torch.long)

    def _ranks(self) -> Tensor:
        """[spans], in the order of `scheme.place`: a step's null, its phrases by start and end, and then itself."""
        kinds = self.spans.kinds
        order = sort_order(self.steps, kinds == STEP, kinds != NULL, self.spans.starts, self.spans.ends)
        return order.argsort()
