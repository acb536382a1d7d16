"""Each row's difference from its baseline, with an interval from a paired bootstrap over videos and seeds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import polars as pl

from heads.metrics.bootstrap import paired_bootstrap
from heads.tasks import TASKS
from storage.errors import name_some, warn
from workflows.ablate.results import Outcome

_COLUMNS = {
    **dict.fromkeys(("row", "baseline", "corpus", "task", "metric"), pl.String),
    **dict.fromkeys(("f1", "baseline_f1", "difference", "low", "high", "p_value"), pl.Float64),
    "seeds": pl.Int64,
}

_BySeed = Mapping[int, Outcome]


def differences_frame(outcomes: Sequence[Outcome]) -> pl.DataFrame:
    """Only rows that were scored on the very same documents are compared, and only on the seeds that both have."""
    corpora: dict[tuple[str, str], dict[str, dict[int, Outcome]]] = {}
    for outcome in outcomes:
        rows = corpora.setdefault((outcome.evaluation.name, outcome.evaluation.gold), {})
        rows.setdefault(outcome.cell.row.name, {})[outcome.cell.plan.origin.seed] = outcome
    lines: list[dict[str, Any]] = []
    apart = []
    for rows in corpora.values():
        for name, ours in rows.items():
            baseline = next(iter(ours.values())).cell.row.baseline or next(iter(rows))
            if baseline not in rows:
                apart.append(f"'{name}'")
            elif baseline != name:
                lines += ({"row": name, "baseline": baseline, **line} for line in _compare(ours, rows[baseline]))
    if apart:
        warn(f"No difference is given where a row's baseline was scored on other documents: {name_some(apart)}.")
    return pl.DataFrame(lines, schema=_COLUMNS)


def _compare(ours: _BySeed, theirs: _BySeed) -> Iterator[dict[str, Any]]:
    pairs = [(a, b) for seed in sorted(ours) if (a := ours[seed].scores) and (b := theirs[seed].scores)]
    if not pairs:
        return
    first = next(iter(ours.values()))
    task = first.cell.plan.origin.task
    # A preset with no relation head of its own has no `relations_alone`, which is not a score of zero.
    shared = pairs[0][0].figures().keys() & pairs[0][1].figures().keys()
    for metric in (metric for metric in TASKS[task].headlines if metric in shared):
        runs, against = ([scores.tally(metric) for scores in side] for side in zip(*pairs, strict=True))
        line = asdict(paired_bootstrap(runs, against))
        line["baseline_f1"] = line.pop("against_f1")
        if len(runs[0]) < 2:  # Resampling one video shows none of the spread between videos.
            line |= dict.fromkeys(("low", "high", "p_value"))
        yield {"corpus": first.evaluation.name, "task": task, "metric": metric, "seeds": len(pairs), **line}
