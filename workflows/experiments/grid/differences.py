"""Each row's difference from its baseline, with an interval from a paired bootstrap over videos and seeds."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from heads.metrics.bootstrap import paired_bootstrap
from storage.errors import name_some, warn
from workflows.experiments.grid.results import CellOutcome

_COLUMNS = {
    "row": pl.String,
    "baseline": pl.String,
    "corpus": pl.String,
    "task": pl.String,
    "metric": pl.String,
    "f1": pl.Float64,
    "baseline_f1": pl.Float64,
    "difference": pl.Float64,
    "low": pl.Float64,
    "high": pl.Float64,
    "p_value": pl.Float64,
    "seeds": pl.Int64,
    "leaked": pl.Int64,
    "baseline_leaked": pl.Int64,
}


def differences_frame(outcomes: Sequence[CellOutcome]) -> pl.DataFrame:
    """Only rows that were scored on the very same documents are compared, and only on the seeds that both have."""
    by_corpus: dict[tuple[str, str], dict[str, list[CellOutcome]]] = {}
    for outcome in outcomes:
        by_row = by_corpus.setdefault((outcome.evaluation.name, outcome.evaluation.gold), {})
        by_row.setdefault(outcome.cell.row.name, []).append(outcome)

    lines: list[dict[str, Any]] = []
    not_compared = []
    for by_row in by_corpus.values():
        first_row = next(iter(by_row))
        for name, ours in by_row.items():
            baseline = ours[0].cell.row.baseline or first_row
            if baseline not in by_row:
                not_compared.append(f"'{name}'")
            elif baseline != name:
                lines += _compare(ours, by_row[baseline])
    if not_compared:
        warn(f"No difference is given where a row's baseline was scored on other documents: {name_some(not_compared)}.")
    return pl.DataFrame(lines, schema=_COLUMNS)


def _compare(ours: Sequence[CellOutcome], theirs: Sequence[CellOutcome]) -> Iterator[dict[str, Any]]:
    """A line for each headline metric, from the outcomes of a row and those of its baseline."""
    our_scores = {outcome.seed: outcome.scores for outcome in ours if outcome.scores}
    their_scores = {outcome.seed: outcome.scores for outcome in theirs if outcome.scores}
    seeds = sorted(our_scores.keys() & their_scores.keys())
    if not seeds:
        return
    row, baseline = ours[0], theirs[0]
    # A preset with no relation head of its own has no `relations_alone`, which is not a score of zero.
    shared_metrics = our_scores[seeds[0]].figures().keys() & their_scores[seeds[0]].figures().keys()
    for metric in row.task.headlines:
        if metric not in shared_metrics:
            continue
        our_runs = [our_scores[seed].tally(metric) for seed in seeds]
        their_runs = [their_scores[seed].tally(metric) for seed in seeds]
        comparison = paired_bootstrap(our_runs, their_runs)
        line = {
            "row": row.cell.row.name,
            "baseline": baseline.cell.row.name,
            "corpus": row.evaluation.name,
            "task": row.task.name,
            "metric": metric,
            "f1": comparison.f1,
            "baseline_f1": comparison.against_f1,
            "difference": comparison.difference,
            "seeds": len(seeds),
            "leaked": len(row.evaluation.leaked),
            "baseline_leaked": len(baseline.evaluation.leaked),
        }
        if len(our_runs[0]) > 1:  # Resampling one video would show none of the spread between videos.
            line |= {"low": comparison.low, "high": comparison.high, "p_value": comparison.p_value}
        yield line
