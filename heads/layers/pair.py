"""The first layer of a pair head, which never builds the wide pair vector."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from heads.batches import offsets_of
from heads.layers.products import product
from heads.layers.span import EMBEDDING_WIDTH, Part, project, rows_of, split_weights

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
    """The work that all pairs share: each span projected in both roles, [spans, outputs], and the parts to multiply."""

    as_anaphor: Tensor
    as_antecedent: Tensor
    factors: Sequence[Part]


class PairLayer(nn.Module):
    """W·[gᵢ, gⱼ, aᵢ·aⱼ for each factor a, φ(i, j)] + b, term by term. Call `prepare` once, and then score any pairs.

    A factor is a part of g, or a step's visual vector. φ is an embedding of each categorical feature, and
    `feature_sizes` gives the number of bins of each.
    """

    first_bins: Tensor

    def __init__(
        self, *, span_widths: Sequence[int], factor_widths: Sequence[int], feature_sizes: Sequence[int], outputs: int
    ) -> None:
        super().__init__()
        feature_widths = [EMBEDDING_WIDTH] * len(feature_sizes)
        fan_in = 2 * sum(span_widths) + sum(factor_widths) + sum(feature_widths)
        self.span_weights = split_weights(span_widths, 2 * outputs, fan_in=fan_in)
        self.product_weights = split_weights(factor_widths, outputs, fan_in=fan_in)
        # At the scale of the whole fan-in, a few feature numbers would start out unheard beside thousands of others.
        self.feature_weights = split_weights(feature_widths, outputs, fan_in=sum(feature_widths))
        self.embeddings = nn.ParameterList(torch.randn(size, EMBEDDING_WIDTH) for size in feature_sizes)
        self.bias = nn.Parameter(torch.zeros(outputs))
        first_bins = torch.tensor(offsets_of(feature_sizes), dtype=torch.long)
        self.register_buffer("first_bins", first_bins, persistent=False)

    def prepare(self, parts: Sequence[Part], factors: Sequence[Part]) -> PreparedSpans:
        as_anaphor, as_antecedent = project(parts, self.span_weights).chunk(2, dim=1)
        factors = [Part.of(factor.vectors()) if factor.is_pooled else factor for factor in factors]
        return PreparedSpans(as_anaphor + self.bias, as_antecedent.contiguous(), factors)

    def forward(self, spans: PreparedSpans, pairs: Pairs) -> Tensor:
        """[pairs, outputs]."""
        total = rows_of(spans.as_anaphor, pairs.anaphors)
        total += rows_of(spans.as_antecedent, pairs.antecedents)
        for factor, weight in zip(spans.factors, self.product_weights, strict=True):
            total += _product_term(factor, pairs, weight)
        if self.embeddings:
            total += self._feature_term(pairs)
        return total

    def _feature_term(self, pairs: Pairs) -> Tensor:
        """Each bin is projected once, and a pair adds up those that it falls in."""
        projected = [table @ weight for table, weight in zip(self.embeddings, self.feature_weights, strict=True)]
        bins = torch.cat(projected)  # [bins of all features, outputs]
        return functional.embedding_bag(pairs.features.to(bins.device) + self.first_bins, bins, mode="sum")


def _product_term(factor: Part, pairs: Pairs, weight: Tensor) -> Tensor:
    """(aᵢ·aⱼ) @ weight, which a CPU computes once for each distinct pair of table rows.

    Spans that start at the same word share a row, and so do all the spans of a step for its visual vector.
    """
    left, right = factor.rows[pairs.anaphors], factor.rows[pairs.antecedents]
    shares_rows = factor.table.is_cpu and len(factor.rows.unique()) < len(factor.rows)
    if not shares_rows:
        return _multiply_rows(factor.table, left, right, weight)
    row_count = len(factor.table)
    distinct, copies = torch.unique(left * row_count + right, return_inverse=True)
    products = _multiply_rows(factor.table, distinct // row_count, distinct % row_count, weight)
    return rows_of(products, copies)


def _multiply_rows(table: Tensor, left: Tensor, right: Tensor, weight: Tensor) -> Tensor:
    # Where no gradient keeps them, the gathered rows would be the peak of memory, so few are made at a time.
    if len(left) > _GATHERED_PAIRS and table.is_cpu and not torch.is_grad_enabled():
        blocks = zip(left.split(_GATHERED_PAIRS), right.split(_GATHERED_PAIRS), strict=True)
        return torch.cat([_multiply_rows(table, left_block, right_block, weight) for left_block, right_block in blocks])
    products = rows_of(table, left).mul_(rows_of(table, right))  # [pairs, width]
    return product(products, weight)
