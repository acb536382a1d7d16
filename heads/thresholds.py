"""Decision thresholds: choosing one on dev data, and applying one that a user gives."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

LOWEST_THRESHOLD = 0.05
_THRESHOLDS = [step / 40 for step in range(2, 39)]
_NEIGHBOURS = 2
_SHOWN_PLACES = 4


@dataclass(frozen=True)
class BestThreshold:
    threshold: float
    f1: float


def best_threshold(probabilities: Tensor, correct: Tensor, gold_count: int) -> BestThreshold:
    """The threshold whose F1, averaged with its neighbours', is highest; a lone peak on a small dev set is luck.

    `correct` may give part credit. `gold_count` includes the gold items that no candidate reaches. Among equals, the
    one nearest 0.5 wins.
    """
    scores = [_f1(probabilities >= threshold, correct, gold_count) for threshold in _THRESHOLDS]
    smoothed = []
    for index, threshold in enumerate(_THRESHOLDS):
        nearby = scores[max(index - _NEIGHBOURS, 0) : index + _NEIGHBOURS + 1]
        smoothed.append(BestThreshold(threshold, f1=round(sum(nearby) / len(nearby), 9)))
    return max(smoothed, key=lambda choice: (choice.f1, -abs(choice.threshold - 0.5)))


def calibrated_threshold(probabilities: Tensor, correct: Tensor, gold_count: int) -> float:
    """Half the best F1, which is where true probabilities give it. On a small dev set it varies less than the peak."""
    best_f1 = best_threshold(probabilities, correct, gold_count).f1
    return round(max(best_f1 / 2, LOWEST_THRESHOLD), 3)


def shown(probability: float) -> float:
    """A probability as a predicted document holds it."""
    return round(probability, _SHOWN_PLACES)


def least_shown_as(threshold: float) -> float:
    """The least probability that is shown as `threshold` or more: 0.29995 for 0.3."""
    units: int = 10**_SHOWN_PLACES
    threshold_in_units = round(threshold * units, 6)  # 0.0051 × 10,000 is slightly over 51 in floating point.
    least_shown = max(math.ceil(threshold_in_units), 1)
    return (least_shown - 0.5) / units


def _f1(chosen: Tensor, correct: Tensor, gold_count: int) -> float:
    credit = float(torch.where(chosen, correct, 0).sum())
    return 2 * credit / max(int(chosen.sum()) + gold_count, 1)
