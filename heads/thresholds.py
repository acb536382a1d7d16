"""Choose a decision threshold on dev data."""

from dataclasses import dataclass

import torch
from torch import Tensor

LOWEST_THRESHOLD = 0.05
_THRESHOLDS = [step / 40 for step in range(2, 39)]
_NEIGHBOURS = 2


@dataclass(frozen=True)
class Choice:
    threshold: float
    f1: float


def best_threshold(probabilities: Tensor, correct: Tensor, gold_count: int) -> Choice:
    """The threshold whose F1, averaged with its neighbours', is highest; a lone peak on a small dev set is luck.

    `correct` may give part credit. `gold_count` includes the gold items that no candidate reaches. Among equals, the
    one nearest 0.5 wins.
    """
    f1 = []
    for threshold in _THRESHOLDS:
        chosen = probabilities >= threshold
        f1.append(2 * float(torch.sum(chosen * correct)) / max(int(chosen.sum()) + gold_count, 1))
    windows = (f1[max(index - _NEIGHBOURS, 0) : index + _NEIGHBOURS + 1] for index in range(len(f1)))
    choices = [Choice(t, round(sum(near) / len(near), 9)) for t, near in zip(_THRESHOLDS, windows, strict=True)]
    return max(choices, key=lambda choice: (choice.f1, -abs(choice.threshold - 0.5)))


def calibrated_threshold(probabilities: Tensor, correct: Tensor, gold_count: int) -> float:
    """Half the best F1, which is where true probabilities give it. On a small dev set it varies less than the peak."""
    return round(max(best_threshold(probabilities, correct, gold_count).f1 / 2, LOWEST_THRESHOLD), 3)
