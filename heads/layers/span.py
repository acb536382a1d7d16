"""A span's vector g as a list of parts, and the linear layer that reads it without concatenating them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from heads.precision import product
from heads.spans import PHRASE, Spans, ragged_range

EMBEDDING_WIDTH = 20
_WIDE = 512
_WIDTH_BINS = torch.tensor([1, 2, 3, 4, 8, 16])


@dataclass(frozen=True)
class Part:
    """One part of every span's vector, as rows of a table that the spans share.

    Span k is `table[rows[k]]`. With `offsets`, it is the sum of the rows from `offsets[k]` on, times `weights`.
    """

    table: Tensor
    rows: Tensor
    offsets: Tensor | None = None
    weights: Tensor | None = None

    @classmethod
    def of(cls, vectors: Tensor) -> "Part":
        return cls(vectors, torch.arange(len(vectors)))

    def vectors(self) -> Tensor:
        return self._gather(self.table)

    def project(self, weight: Tensor) -> Tensor:
        """`vectors() @ weight`, multiplying the table or the spans, whichever has fewer rows.

        Of an encoder's own vectors, only those that some span reads are multiplied, and each once.
        """
        if self.offsets is None and self.table.shape[1] > _WIDE:
            distinct, copies = self.rows.unique(return_inverse=True)
            return rows_of(product(rows_of(self.table, distinct), weight), copies)
        spans = len(self.rows if self.offsets is None else self.offsets)
        return product(self.vectors(), weight) if spans < len(self.table) else self._gather(product(self.table, weight))

    def _gather(self, table: Tensor) -> Tensor:
        if self.offsets is None or self.weights is None:
            return rows_of(table, self.rows)
        rows, offsets = self.rows.to(table.device), self.offsets.to(table.device)
        return functional.embedding_bag(rows, table, offsets, mode="sum", per_sample_weights=self.weights.to(table))


def rows_of(table: Tensor, rows: Tensor) -> Tensor:
    """Indexes are made on the CPU. Unlike `table[rows]`, this sums its gradient in a fixed order, so seeds repeat."""
    return table.index_select(0, rows.to(table.device))


def split_weights(widths: Sequence[int], outputs: int, *, fan_in: int) -> nn.ParameterList:
    """The weight of `nn.Linear(fan_in, outputs)`, cut into a [width, outputs] block for each part."""
    bound = fan_in**-0.5
    return nn.ParameterList(torch.empty(width, outputs).uniform_(-bound, bound) for width in widths)


def project(parts: Sequence[Part], weights: nn.ParameterList) -> Tensor:
    """W·[a, b, ...] as W_a·a + W_b·b + ..., for each span."""
    first, *others = (part.project(weight) for part, weight in zip(parts, weights, strict=True))
    return sum(others, first)


class SpanLayer(nn.Module):
    """`nn.Linear` over the concatenated parts: [spans, outputs]."""

    def __init__(self, widths: Sequence[int], outputs: int) -> None:
        super().__init__()
        self.weights = split_weights(widths, outputs, fan_in=sum(widths))
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, parts: Sequence[Part]) -> Tensor:
        return project(parts, self.weights) + self.bias


class SpanParts(nn.Module):
    """Builds g from the named parts: `start`, `end`, `mean`, `attention`, `width`, or one of `categories`.

    A null and a whole step cover the same words, so each has a width bin of its own.
    """

    def __init__(self, names: Sequence[str], word_width: int, categories: Mapping[str, int] | None = None) -> None:
        super().__init__()
        sizes = {"width": len(_WIDTH_BINS) + 3, **(categories or {})}
        self.names = tuple(names)
        self.widths = [EMBEDDING_WIDTH if name in sizes else word_width for name in names]
        self.tables = nn.ParameterDict({n: torch.randn(sizes[n], EMBEDDING_WIDTH) for n in names if n in sizes})
        self.attention = nn.Parameter(torch.zeros(word_width)) if "attention" in names else None

    def forward(self, words: Tensor, spans: Spans, categories: Mapping[str, Tensor] | None = None) -> list[Part]:
        bins = torch.bucketize(spans.ends - spans.starts, _WIDTH_BINS)
        bins = torch.where(spans.kinds == PHRASE, bins, len(_WIDTH_BINS) + spans.kinds)
        rows = {"start": spans.starts, "end": spans.ends - 1, "width": bins, **(categories or {})}
        return [
            Part(self.tables.get(name, words), rows[name]) if name in rows else self._pooled(name, words, spans)
            for name in self.names
        ]

    def _pooled(self, name: str, words: Tensor, spans: Spans) -> Part:
        scores = words @ self.attention if name == "attention" and self.attention is not None else None
        return pooled(words, spans.starts, spans.ends, scores)


def pooled(words: Tensor, starts: Tensor, ends: Tensor, scores: Tensor | None = None) -> Part:
    """The mean of each span's words, weighted by the softmax of their `scores` if there are any."""
    counts = ends - starts
    owners, positions = ragged_range(counts)
    rows, weights = starts[owners] + positions, 1 / counts[owners]
    if scores is not None:
        weights = rows_of(scores.float().clamp(-30, 30).exp(), rows)
        sums = weights.new_zeros(len(starts)).index_add(0, owners.to(words.device), weights)
        weights = weights / rows_of(sums, owners)
    return Part(words, rows, counts.cumsum(0) - counts, weights)
