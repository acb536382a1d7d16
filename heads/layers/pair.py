"""The first layer of a pair head, which never builds the wide pair vector."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from heads.layers.span import EMBEDDING_WIDTH, Part, project, rows_of, split_weights
from heads.precision import product

BLOCK_PAIRS = 16_384
"""Pairs scored at a time in prediction, which bounds its memory."""
_GATHERED_PAIRS = 6144


@dataclass(frozen=True)
class Pairs:
    """Indexes into the spans, each [pairs], and the bin of each categorical feature, [pairs, features]."""

    anaphors: Tensor
    antecedents: Tensor
    features: Tensor

    def __getitem__(self, index: Tensor) -> "Pairs":
        return Pairs(self.anaphors[index], self.antecedents[index], self.features[index])

    def __len__(self) -> int:
        return len(self.anaphors)


@dataclass(frozen=True)
class PreparedSpans:
    """The work that all pairs share: each span projected in both roles, and the parts to multiply."""

    as_anaphor: Tensor
    as_antecedent: Tensor
    factors: Sequence[Part]


class PairLayer(nn.Module):
    """W·[gᵢ, gⱼ, aᵢ·aⱼ for each factor a, φ(i, j)] + b, term by term: [pairs, outputs].

    Each span is projected once, and each feature bin once. A product is computed once for each distinct pair of
    table rows: spans that start at the same word share it, and so do all spans of a step for its visual vector.
    """

    first_bins: Tensor

    def __init__(
        self, *, span_widths: Sequence[int], factor_widths: Sequence[int], feature_sizes: Sequence[int], outputs: int
    ) -> None:
        super().__init__()
        fan_in = 2 * sum(span_widths) + sum(factor_widths) + EMBEDDING_WIDTH * len(feature_sizes)
        self.span_weights = split_weights(span_widths, 2 * outputs, fan_in=fan_in)
        self.product_weights = split_weights(factor_widths, outputs, fan_in=fan_in)
        # At the scale of the whole fan-in, a few feature numbers would start out unheard beside thousands of others.
        feature_widths = [EMBEDDING_WIDTH] * len(feature_sizes)
        self.feature_weights = split_weights(feature_widths, outputs, fan_in=max(sum(feature_widths), 1))
        self.embeddings = nn.ParameterList(torch.randn(size, EMBEDDING_WIDTH) for size in feature_sizes)
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.register_buffer("first_bins", torch.tensor([0, *feature_sizes]).cumsum(0)[:-1], persistent=False)

    def prepare(self, parts: Sequence[Part], factors: Sequence[Part]) -> PreparedSpans:
        as_anaphor, as_antecedent = project(parts, self.span_weights).chunk(2, dim=1)
        factors = [factor if factor.offsets is None else Part.of(factor.vectors()) for factor in factors]
        return PreparedSpans(as_anaphor + self.bias, as_antecedent.contiguous(), factors)

    def forward(self, spans: PreparedSpans, pairs: Pairs) -> Tensor:
        total = rows_of(spans.as_anaphor, pairs.anaphors)
        total += rows_of(spans.as_antecedent, pairs.antecedents)
        for factor, weight in zip(spans.factors, self.product_weights, strict=True):
            total += _projected_products(factor, pairs, weight)
        if self.embeddings:
            bins = torch.cat([table @ w for table, w in zip(self.embeddings, self.feature_weights, strict=True)])
            total += functional.embedding_bag(pairs.features.to(bins.device) + self.first_bins, bins, mode="sum")
        return total


def _projected_products(factor: Part, pairs: Pairs, weight: Tensor) -> Tensor:
    table, size = factor.table, len(factor.table)
    left, right = factor.rows[pairs.anaphors], factor.rows[pairs.antecedents]
    if len(factor.rows.unique()) == len(factor.rows):
        return _products(table, left, right, weight)
    distinct, inverse = torch.unique(left * size + right, return_inverse=True)
    return rows_of(_products(table, distinct // size, distinct % size, weight), inverse)


def _products(table: Tensor, left: Tensor, right: Tensor, weight: Tensor) -> Tensor:
    """Where no gradient keeps them, the gathered rows would be the peak of memory, so few are made at a time."""
    if len(left) > _GATHERED_PAIRS and table.is_cpu and not torch.is_grad_enabled():
        blocks = zip(left.split(_GATHERED_PAIRS), right.split(_GATHERED_PAIRS), strict=True)
        return torch.cat([_products(table, *block, weight) for block in blocks])
    return product(rows_of(table, left).mul_(rows_of(table, right)), weight)
