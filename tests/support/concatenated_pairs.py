"""The pair head as the paper's formula reads, for comparison with ours. It uses our head's own weights."""

import torch
from torch import Tensor

from heads.chop_and_change.network import EncodedGraph, PairHead
from heads.layers.pair import Pairs


class ConcatenatedPairHead:
    """FFNN([gᵢ, gⱼ, gᵢ·gⱼ, vᵢ·vⱼ, φ(i, j)]), with that vector built for every pair."""

    def __init__(self, head: PairHead) -> None:
        self.first, self.rest = head.first, head.rest

    def score(self, encoded: EncodedGraph, pairs: Pairs) -> Tensor:
        g = torch.cat([part.vectors() for part in encoded.parts], dim=1)
        g_i, g_j = g.index_select(0, pairs.anaphors), g.index_select(0, pairs.antecedents)
        visual = [factor.vectors() for factor in encoded.factors[len(encoded.parts) :]]
        products = [v.index_select(0, pairs.anaphors) * v.index_select(0, pairs.antecedents) for v in visual]
        distance = self.first.embeddings[0].index_select(0, pairs.features[:, 0])
        wide = torch.cat([g_i, g_j, g_i * g_j, *products, distance], dim=1)
        roles = torch.cat(list(self.first.span_weights)).chunk(2, dim=1)
        weight = torch.cat([*roles, *self.first.product_weights, *self.first.feature_weights])
        logits: Tensor = self.rest(torch.addmm(self.first.bias, wide, weight))
        return logits.squeeze(1)
