"""A span's vector g as a list of parts, and the linear layer that reads it without concatenating them.

There are many more spans than words. W·[a, b] is W_a·a + W_b·b, so the words can be multiplied once, and each span
only looks its parts up and adds them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor, nn
from torch.nn import functional

from heads.layers.products import WIDE, product
from heads.spans import PHRASE, Spans, ragged_range, run_starts

EMBEDDING_WIDTH = 20
_WIDTH_BOUNDS = (1, 2, 3, 4, 8, 16)
_WIDTH_BINS = len(_WIDTH_BOUNDS) + 3
"""One bin up to each bound, one for wider phrases, one for steps and one for nulls."""


@dataclass(frozen=True)
class Part:
    """One part of every span's vector, as rows of a table that the spans share.

    Span k is `table[rows[k]]`. In a pooled part, it is the sum of the rows from `offsets[k]` to `offsets[k + 1]`,
    times their `weights`.
    """

    table: Tensor
    rows: Tensor
    offsets: Tensor | None = None
    weights: Tensor | None = None

    @classmethod
    def of(cls, vectors: Tensor) -> "Part":
        """From a vector for each span."""
        return cls(vectors, torch.arange(len(vectors), device=vectors.device))

    @property
    def is_pooled(self) -> bool:
        return self.offsets is not None

    def vectors(self) -> Tensor:
        """[spans, width]."""
        return self._look_up(self.table)

    def project(self, weight: Tensor) -> Tensor:
        """`vectors() @ weight`, by the way that multiplies the fewest rows: [spans, outputs]."""
        if not self.is_pooled and self.table.shape[1] > WIDE and self.table.is_cpu:
            distinct_rows, copies = self.rows.unique(return_inverse=True)
            return rows_of(product(rows_of(self.table, distinct_rows), weight), copies)
        span_count = len(self.rows) if self.offsets is None else len(self.offsets)
        if span_count < len(self.table):
            return product(self.vectors(), weight)
        return self._look_up(product(self.table, weight))

    def _look_up(self, table: Tensor) -> Tensor:
        if self.offsets is None or self.weights is None:
            return rows_of(table, self.rows)
        return functional.embedding_bag(
            self.rows.to(table.device),
            table,
            self.offsets.to(table.device),
            mode="sum",
            per_sample_weights=self.weights.to(table),
        )


def rows_of(table: Tensor, rows: Tensor) -> Tensor:
    """`table[rows]` for rows on the CPU. Unlike indexing, this sums its gradient in a fixed order, so seeds repeat."""
    return table.index_select(0, rows.to(table.device))


def pooled(
    words: Tensor, starts: Tensor, ends: Tensor, scores: Tensor | None = None, *, total_width: int | None = None
) -> Part:
    """The mean of each span's words, weighted by the softmax of their `scores`, [words], if there are any."""
    widths = ends - starts
    owners, positions = ragged_range(widths, total_width)  # [words of all spans]
    rows = starts[owners] + positions
    if scores is None:
        weights = 1 / widths[owners]
    else:
        exponentials = rows_of(scores.float().clamp(-30, 30).exp(), rows)
        sums = exponentials.new_zeros(len(starts)).index_add(0, owners.to(words.device), exponentials)  # [spans]
        weights = exponentials / rows_of(sums, owners)
    return Part(words, rows, run_starts(widths), weights)


class SpanParts(nn.Module):
    """Builds g from the named parts: `start`, `end`, `mean`, `attention`, `width`, or a category such as a speaker.

    `categories` gives the number of values of each category. `widths` is the width of each part.
    """

    def __init__(self, names: Sequence[str], word_width: int, categories: Mapping[str, int] | None = None) -> None:
        super().__init__()
        table_sizes = {"width": _WIDTH_BINS, **(categories or {})}
        self.names = tuple(names)
        self.widths = [EMBEDDING_WIDTH if name in table_sizes else word_width for name in names]
        embeddings = {name: torch.randn(table_sizes[name], EMBEDDING_WIDTH) for name in names if name in table_sizes}
        self.tables = nn.ParameterDict(embeddings)
        self.attention = nn.Parameter(torch.zeros(word_width)) if "attention" in names else None

    def forward(self, words: Tensor, spans: Spans, categories: Mapping[str, Tensor] | None = None) -> list[Part]:
        """`words` is [words, word_width], and `categories` holds each span's value of each category."""
        return [self._part(name, words, spans, categories or {}) for name in self.names]

    def _part(self, name: str, words: Tensor, spans: Spans, categories: Mapping[str, Tensor]) -> Part:
        if name == "start":
            return Part(words, spans.starts)
        if name == "end":
            return Part(words, spans.ends - 1)
        if name == "mean":
            return pooled(words, spans.starts, spans.ends, total_width=spans.total_width)
        if name == "attention":
            assert self.attention is not None
            return pooled(words, spans.starts, spans.ends, words @ self.attention, total_width=spans.total_width)
        if name == "width":
            return Part(self.tables[name], _width_bins(spans))
        return Part(self.tables[name], categories[name])


def _width_bins(spans: Spans) -> Tensor:
    """A null and a whole step cover the same words, so each has a bin of its own after those of the phrases."""
    by_width = torch.bucketize(spans.ends - spans.starts, _width_bounds(spans.starts.device))
    return torch.where(spans.kinds == PHRASE, by_width, len(_WIDTH_BOUNDS) + spans.kinds)


@cache
def _width_bounds(device: torch.device) -> Tensor:
    return torch.tensor(_WIDTH_BOUNDS).to(device)


class SpanLayer(nn.Module):
    """`nn.Linear` over the concatenated parts: [spans, outputs]."""

    def __init__(self, widths: Sequence[int], outputs: int) -> None:
        super().__init__()
        self.weights = split_weights(widths, outputs, fan_in=sum(widths))
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, parts: Sequence[Part]) -> Tensor:
        return project(parts, self.weights) + self.bias


def split_weights(widths: Sequence[int], outputs: int, *, fan_in: int) -> nn.ParameterList:
    """The weight of `nn.Linear(fan_in, outputs)`, cut into a [width, outputs] block for each part."""
    bound = max(fan_in, 1) ** -0.5
    return nn.ParameterList(torch.empty(width, outputs).uniform_(-bound, bound) for width in widths)


def project(parts: Sequence[Part], weights: nn.ParameterList) -> Tensor:
    """W·[a, b, ...] as W_a·a + W_b·b + ...: [spans, outputs]."""
    terms = (part.project(weight) for part, weight in zip(parts, weights, strict=True))
    total = next(terms)
    for term in terms:
        total = total + term
    return total
