"""A paired bootstrap for any metric: over videos or documents, and over training seeds when there are several."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from heads.metrics.counts import Tally
from storage.errors import PipelineError

_Floats = NDArray[np.float64]

_DRAWS_AT_ONCE = 1_000_000
"""Bounds the memory of the draws."""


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
    ours = _counts(runs, groups)
    theirs = _counts(against, groups)
    differences = _sample_differences(ours, theirs, samples, np.random.default_rng(seed))
    low, high = np.quantile(differences, [0.025, 0.975])
    rarer_side = int(min(np.count_nonzero(differences <= 0), np.count_nonzero(differences >= 0)))
    p_value = min(1.0, 2 * (rarer_side + 1) / (samples + 1))
    f1 = float(_f1(ours.sum(axis=0)).mean())
    against_f1 = float(_f1(theirs.sum(axis=0)).mean())
    return Comparison(f1, against_f1, f1 - against_f1, float(low), float(high), p_value)


def _counts(runs: Sequence[Tally], groups: Sequence[str]) -> _Floats:
    """[groups, runs, parts, 4], where the parts are the `Counts` whose F1s a metric averages."""
    return np.array([[run[group] for run in runs] for group in groups], float)


def _sample_differences(ours: _Floats, theirs: _Floats, samples: int, random: np.random.Generator) -> _Floats:
    """The difference in F1 between two systems in each sample: [samples]."""
    groups, our_runs = ours.shape[:2]
    their_runs = theirs.shape[1]
    batch = max(1, _DRAWS_AT_ONCE // groups)
    differences = []
    for done in range(0, samples, batch):
        size = min(batch, samples - done)
        group_draws = _draw(random, groups, size)
        our_draws = _draw(random, our_runs, size)
        their_draws = our_draws if their_runs == our_runs else _draw(random, their_runs, size)
        differences.append(_mean_f1(ours, group_draws, our_draws) - _mean_f1(theirs, group_draws, their_draws))
    return np.concatenate(differences).round(12)  # so that ties are ties, whatever the order of the sums


def _draw(random: np.random.Generator, count: int, samples: int) -> _Floats:
    """How often each of `count` things is drawn in each sample: [samples, count]."""
    return random.multinomial(count, np.full(count, 1 / count), samples).astype(float)


def _mean_f1(counts: _Floats, groups: _Floats, runs: _Floats) -> _Floats:
    """counts [groups, runs, parts, 4], groups [samples, groups], runs [samples, runs] -> [samples]."""
    pooled = np.tensordot(groups, counts, 1)  # [samples, runs, parts, 4]
    by_run = _f1(pooled).mean(-1)  # [samples, runs]
    return np.asarray(np.average(by_run, axis=1, weights=runs))


def _f1(counts: _Floats) -> _Floats:
    """[..., 4] -> [...]"""
    correct, predicted, found, gold = np.moveaxis(counts, -1, 0)
    denominator = correct * gold + found * predicted
    return np.asarray(2 * correct * found / np.where(denominator > 0, denominator, 1))
