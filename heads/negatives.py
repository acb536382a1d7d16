"""Most wrong candidates are soon too easy to teach anything, so training scores only a sample of those."""

from collections.abc import Sequence

import torch
from torch import Tensor

from heads.batches import offsets_of
from heads.threads import generator

_HARD = 0.02
"""A candidate that had this probability is always scored again."""


class NegativeSampler:
    """Draws the candidates that one network scores, the likelier ones more often. Call `draw`, then `observe`.

    `needed` marks, for each example, the candidates that are always scored. An easy one among the others is drawn at
    the rate `easy_share`, and weighted to stand for those that are not. Only a `share` of the others count at all.
    """

    def __init__(self, needed: Sequence[Tensor], easy_share: float = 0.1, share: float = 1.0) -> None:
        self._sizes = [len(marks) for marks in needed]
        self._offsets = offsets_of(self._sizes)
        is_needed = torch.cat(list(needed))  # [candidates of all examples], as are the next three
        self._counted_shares = torch.where(is_needed, 1.0, share)
        self._least_rates = torch.where(is_needed, 1.0, min(easy_share, 1.0))
        self._rates = torch.ones(len(is_needed))
        self._last_drawn = torch.zeros(0, dtype=torch.long)

    def draw(self, examples: Sequence[int]) -> tuple[Tensor, Tensor]:
        """The rows to score among the candidates of these examples joined, and how many candidates each stands for."""
        starts = [self._offsets[example] for example in examples]
        ends = [self._offsets[example] + self._sizes[example] for example in examples]
        candidates = torch.cat(list(map(torch.arange, starts, ends)))
        rates = self._rates.index_select(0, candidates)
        chances = rates * self._counted_shares.index_select(0, candidates)
        rows = torch.nonzero(torch.rand(len(candidates), generator=generator()) < chances).squeeze(1)
        self._last_drawn = candidates.index_select(0, rows)
        return rows, 1 / rates.index_select(0, rows)

    def observe(self, probabilities: Tensor) -> None:
        """Take note of the probabilities that the network gave to the rows that were drawn last."""
        hardness = (probabilities.detach() / _HARD).clamp(max=1)
        self._rates[self._last_drawn] = hardness.maximum(self._least_rates[self._last_drawn])
