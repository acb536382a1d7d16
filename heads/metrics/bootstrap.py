"""A paired bootstrap for any metric: over videos or documents, and over training seeds when there are several."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from heads.metrics.counts import Tally
from storage.errors import PipelineError

_Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Comparison:
    """`difference` is `f1 - against_f1`; `low` and `high` bound its 95% interval; `p_value` is two-sided."""

    f1: float
    against_f1: float
    difference: float
    low: float
    high: float
    p_value: float


def paired_bootstrap(
    runs: Sequence[Tally], against: Sequence[Tally], *, samples: int = 10_000, seed: int = 0
) -> Comparison:
    """Compare two systems, each given as one tally a training seed; a system's F1 is the mean over its runs.

    Each sample draws groups with replacement, the same ones for both systems, and pools their counts. It draws runs
    too: in pairs if the systems have equally many (so list them in the same order of seeds), or else apart.
    """
    if not runs or not against or not runs[0] or any(run.keys() != runs[0].keys() for run in (*runs, *against)):
        raise PipelineError("A paired bootstrap needs runs that were all scored on the same videos or documents.")
    groups = sorted(runs[0])
    ours, theirs = (np.array([[run[group] for run in side] for group in groups], float) for side in (runs, against))
    random = np.random.default_rng(seed)
    differences = []
    batch = max(1, 1_000_000 // len(groups))  # bounds the memory of the draws
    for done in range(0, samples, batch):
        size = min(batch, samples - done)
        drawn = _draw(random, len(groups), size)
        our_runs = _draw(random, len(runs), size)
        their_runs = our_runs if len(against) == len(runs) else _draw(random, len(against), size)
        differences.append(_mean_f1(ours, drawn, our_runs) - _mean_f1(theirs, drawn, their_runs))
    sampled = np.concatenate(differences).round(12)  # so that ties are ties, whatever the order of the sums
    low, high = np.quantile(sampled, [0.025, 0.975])
    rarer_side = min(np.count_nonzero(sampled <= 0), np.count_nonzero(sampled >= 0))
    f1, against_f1 = (float(_f1(side.sum(0)).mean()) for side in (ours, theirs))
    p_value = min(1.0, 2 * (int(rarer_side) + 1) / (samples + 1))
    return Comparison(f1, against_f1, f1 - against_f1, float(low), float(high), p_value)


def _draw(random: np.random.Generator, count: int, samples: int) -> _Floats:
    """How often each of `count` things is drawn in each sample: [samples, count]."""
    return random.multinomial(count, np.full(count, 1 / count), samples).astype(float)


def _mean_f1(counts: _Floats, groups: _Floats, runs: _Floats) -> _Floats:
    """counts [groups, runs, parts, 4], groups [samples, groups], runs [samples, runs] -> [samples]."""
    by_run = _f1(np.tensordot(groups, counts, 1)).mean(-1)
    return np.asarray(np.average(by_run, axis=1, weights=runs))


def _f1(counts: _Floats) -> _Floats:
    correct, predicted, found, gold = np.moveaxis(counts, -1, 0)
    denominator = correct * gold + found * predicted
    return np.asarray(2 * correct * found / np.where(denominator > 0, denominator, 1))
