"""Score the cells' predictions, and lay the scores out with one line a cell, corpus and metric."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from heads.metrics.clusters import ClusterScores
from heads.metrics.links import LinkScores
from heads.tasks import TASKS
from storage.model_folder import ModelRecord
from storage.progress import Progress
from workflows.ablate.cells import Cell, Evaluation
from workflows.ablate.rows import label

_COLUMNS = {
    **dict.fromkeys(("row", "corpus"), pl.String),
    "seed": pl.Int64,
    "metric": pl.String,
    **dict.fromkeys(("precision", "recall", "f1", "epoch_s", "train_s"), pl.Float64),
    **dict.fromkeys(("steps_with_video", "steps", "train_steps_with_video", "train_steps"), pl.Int64),
    "gold_mentions": pl.Boolean,
    **dict.fromkeys(("task", "preset", "text_features", "text_model", "visual_features", "missing_video"), pl.String),
    **dict.fromkeys(("settings", "model", "predictions", "error"), pl.String),
    **dict.fromkeys(("gold", "predicted", "timed_steps"), pl.Int64),
}


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """A cell on one corpus: its `scores`, or the `error` that left it without."""

    cell: Cell
    evaluation: Evaluation
    model: ModelRecord | None
    scores: LinkScores | ClusterScores | None
    steps_with_video: int | None
    error: str | None


def score_cells(cells: Sequence[Cell], errors: Mapping[Path, str], progress: Progress) -> list[Outcome]:
    outcomes = []
    for done, cell in enumerate(cells, 1):
        model, origin = cell.saved_model(), cell.plan.origin
        for evaluation in cell.evaluations:
            predicted = cell.saved_predictions(evaluation) if model else None
            covered = sum(document.source.get("video_coverage", [0])[0] for document in predicted or ())
            outcomes.append(
                Outcome(
                    cell=cell,
                    evaluation=evaluation,
                    model=model,
                    scores=TASKS[origin.task].score(evaluation.documents, predicted) if predicted else None,
                    steps_with_video=covered if predicted and origin.visual else None,
                    error=None if predicted else errors.get(cell.folder, f"{cell.folder} lost its files. Run again."),
                )
            )
        progress("scoring", done, len(cells))
    return outcomes


def results_frame(outcomes: Sequence[Outcome], out: Path) -> pl.DataFrame:
    """A failed cell has one line, with its `error` and no metric. Each axis has a column."""
    lines = [(each, metric) for each in outcomes for metric in _metrics(each)]
    frame = pl.DataFrame([_facts(outcome, out) | metric for outcome, metric in lines], schema=_COLUMNS)
    axes = [axis for axis in outcomes[0].cell.row.labels if axis not in _COLUMNS]
    return frame.with_columns(_axis(axis, [outcome.cell.row.labels[axis] for outcome, _ in lines]) for axis in axes)


def _metrics(outcome: Outcome) -> list[dict[str, Any]]:
    return [{"metric": path, **each} for path, each in outcome.scores.figures().items()] if outcome.scores else [{}]


def _facts(outcome: Outcome, out: Path) -> dict[str, Any]:
    cell, evaluation, origin = outcome.cell, outcome.evaluation, outcome.cell.plan.origin
    choices, stages = cell.row.choices, outcome.model.stages if outcome.model else None
    train_steps_with_video, train_steps = origin.video_coverage or (None, None)
    return {
        "row": cell.row.name,
        "corpus": evaluation.name,
        "seed": origin.seed,
        "epoch_s": stages and sum(stage["epoch_s"] for stage in stages),
        "train_s": stages and sum(stage["epoch_s"] * len(stage["dev_f1"]) for stage in stages),
        "steps_with_video": outcome.steps_with_video,
        "steps": sum(len(document.sentences) for document in evaluation.documents),
        "timed_steps": sum(bool(each.time) for document in evaluation.documents for each in document.sentences),
        "train_steps_with_video": train_steps_with_video,
        "train_steps": train_steps,
        "gold_mentions": evaluation.gold_mentions,
        "task": origin.task,
        "preset": origin.preset,
        "text_features": choices.text_features or origin.text.digest,
        "text_model": origin.text.encoder.model,
        "visual_features": choices.visual_features or (origin.visual.digest if origin.visual else "none"),
        "missing_video": choices.missing_video,
        "settings": json.dumps(origin.settings),
        "model": outcome.model and cell.model_folder.relative_to(out).as_posix(),
        "predictions": outcome.scores and cell.predictions_file(evaluation).relative_to(out).as_posix(),
        "error": outcome.error,
    }


def _axis(name: str, values: Sequence[Any]) -> pl.Series:
    """Numbers and truth values stay so, for plotting; lists and mixtures become text."""
    kinds = set(map(type, values))
    return pl.Series(
        name, values if kinds <= {int, float} or kinds == {bool} else list(map(label, values)), strict=False
    )
