"""Most wrong candidates are soon too easy to teach anything, so training scores only a sample of those."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import torch
from torch import Tensor

from heads.randomness import generator

_HARD = 0.02
"""A candidate that had this probability is always scored again."""


class NegativeSampler:
    """Remembers, for one network, how likely each candidate was when it was last scored.

    `needed` marks, for each example, the candidates that are always scored. Of the others only a `share` count at all.
    """

    def __init__(self, needed: Sequence[Tensor], easy_share: float = 0.1, share: float = 1.0) -> None:
        self._counted = torch.cat(list(needed)).float().clamp(min=share)
        self._least = torch.cat(list(needed)).float().clamp(min=min(easy_share, 1))
        self._shares = torch.ones(len(self._least))
        self._bounds = list(pairwise(accumulate(map(len, needed), initial=0)))
        self._drawn = torch.zeros(0, dtype=torch.long)

    def draw(self, examples: Sequence[int]) -> tuple[Tensor, Tensor]:
        """The rows to score among those of the examples joined, and how many candidates each stands for."""
        places = torch.cat([torch.arange(*self._bounds[example]) for example in examples])
        shares = self._shares[places]
        rows = torch.nonzero(torch.rand(len(shares), generator=generator()) < shares * self._counted[places]).squeeze(1)
        self._drawn = places[rows]
        return rows, 1 / shares[rows]

    def observe(self, probabilities: Tensor) -> None:
        """Those of the rows that were drawn last."""
        self._shares[self._drawn] = (probabilities.detach() / _HARD).clamp(max=1).maximum(self._least[self._drawn])
