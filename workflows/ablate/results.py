"""Score the cells' predictions, and lay the scores out with one line a cell, corpus and metric."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from heads.metrics.clusters import ClusterScores
from heads.metrics.links import LinkScores
from heads.tasks import TASKS
from storage.digests import digest_json
from storage.document import Document
from storage.model_folder import ModelRecord
from storage.progress import Progress
from workflows.ablate.cells import Cell, Evaluation
from workflows.ablate.rows import label
from workflows.corpus.writing import write

POOLED = "pooled"

_COLUMNS = {
    **dict.fromkeys(("row", "corpus"), pl.String),
    "seed": pl.Int64,
    "metric": pl.String,
    **dict.fromkeys(("precision", "recall", "f1", "epoch_s", "train_s"), pl.Float64),
    **dict.fromkeys(("steps_with_video", "steps", "train_steps_with_video", "train_steps"), pl.Int64),
    "gold_mentions": pl.Boolean,
    **dict.fromkeys(("task", "preset", "text_features", "text_model", "visual_features", "missing_video"), pl.String),
    **dict.fromkeys(("settings", "model", "predictions", "error"), pl.String),
    **dict.fromkeys(("gold", "predicted", "timed_steps", "fold"), pl.Int64),
    "vision_model": pl.String,
}


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """A cell on one corpus: its `predicted` documents and their `file`, or the `error` that left it without.

    Pooled folds have the cell of the first, the `models` of all, and no `fold`.
    """

    cell: Cell
    fold: int | None
    evaluation: Evaluation
    models: Sequence[ModelRecord]
    predicted: Sequence[Document]
    file: Path
    error: str | None

    @cached_property
    def scores(self) -> LinkScores | ClusterScores | None:
        task = TASKS[self.cell.plan.origin.task]
        return None if self.error else task.score(self.evaluation.documents, self.predicted)


def read_outcomes(cells: Sequence[Cell], errors: Mapping[Path, str], progress: Progress) -> list[Outcome]:
    outcomes = []
    for done, cell in enumerate(cells, 1):
        model = cell.saved_model()
        for evaluation in cell.evaluations:
            predicted = cell.saved_predictions(evaluation) if model else None
            outcomes.append(
                Outcome(
                    cell=cell,
                    fold=cell.fold,
                    evaluation=evaluation,
                    models=[model] if model else [],
                    predicted=predicted or (),
                    file=cell.predictions_file(evaluation),
                    error=None if predicted else errors.get(cell.folder, f"{cell.folder} lost its files. Run again."),
                )
            )
        progress("scoring", done, len(cells))
    return outcomes


def pool_folds(outcomes: Sequence[Outcome], out: Path) -> list[Outcome]:
    """The folds' predictions are saved and scored as one corpus, or not at all if a fold failed."""
    grouped: dict[tuple[str, int, str], list[Outcome]] = {}
    for each in outcomes:
        grouped.setdefault((each.cell.row.name, each.cell.plan.origin.seed, each.evaluation.name), []).append(each)
    pooled = []
    for folds in grouped.values():
        if whole := folds[0].evaluation.whole:
            predicted = sorted((document for each in folds for document in each.predicted), key=lambda x: x.id)
            file = out / POOLED / f"{digest_json([each.file.parts[-2:] for each in folds])[:16]}.jsonl"
            error = next((f"Fold {each.fold}: {each.error}" for each in folds if each.error), None)
            if not error:
                write(predicted, file, overwrite=True)
            models = [model for each in folds for model in each.models]
            pooled.append(
                replace(
                    folds[0], fold=None, evaluation=whole, models=models, predicted=predicted, file=file, error=error
                )
            )
        else:
            pooled += folds
    return pooled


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
    choices, is_pooled = cell.row.choices, outcome.fold != cell.fold
    stages = [stage for model in outcome.models for stage in model.stages]
    train_steps_with_video, train_steps = (not is_pooled and origin.video_coverage) or (None, None)
    covered = sum(document.source.get("video_coverage", [0])[0] for document in outcome.predicted)
    return {
        "row": cell.row.name,
        "corpus": evaluation.name,
        "seed": origin.seed,
        "fold": outcome.fold,
        "epoch_s": sum(stage["epoch_s"] for stage in stages) / len(outcome.models) if stages else None,
        "train_s": sum(stage["epoch_s"] * len(stage["dev_f1"]) for stage in stages) if stages else None,
        "steps_with_video": covered if origin.visual and not outcome.error else None,
        "steps": sum(len(document.sentences) for document in evaluation.documents),
        "timed_steps": sum(bool(each.time) for document in evaluation.documents for each in document.sentences),
        "train_steps_with_video": train_steps_with_video,
        "train_steps": train_steps,
        "gold_mentions": evaluation.gold_mentions,
        "task": origin.task,
        "preset": origin.preset,
        "text_features": choices.text_features or origin.text.digest,
        "text_model": cell.row.labels.get("text_model", origin.text.encoder.model),
        "vision_model": cell.row.labels.get("vision_model", origin.visual and origin.visual.encoder.model),
        "visual_features": choices.visual_features or (origin.visual.digest if origin.visual else "none"),
        "missing_video": choices.missing_video,
        "settings": json.dumps(origin.settings),
        "model": cell.model_folder.relative_to(out).as_posix() if stages and not is_pooled else None,
        "predictions": outcome.scores and outcome.file.relative_to(out).as_posix(),
        "error": outcome.error,
    }


def _axis(name: str, values: Sequence[Any]) -> pl.Series:
    """Numbers and truth values stay so, for plotting; lists and mixtures become text."""
    kinds = set(map(type, values))
    return pl.Series(
        name, values if kinds <= {int, float} or kinds == {bool} else list(map(label, values)), strict=False
    )
