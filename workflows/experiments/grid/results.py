"""Score the cells' predictions, and lay the scores out with one line a cell, corpus and metric."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

import polars as pl

from heads.tasks import TASKS, Task
from storage.digests import digest_json
from storage.document import Document
from storage.model_folder import ModelRecord, Origin
from storage.progress import Progress
from workflows.corpus.writing import write
from workflows.experiments.grid.cells import Cell, Evaluation
from workflows.experiments.grid.rows import label
from workflows.score import Scores

POOLED = "pooled"

_COLUMNS = {
    "row": pl.String,
    "corpus": pl.String,
    "seed": pl.Int64,
    "metric": pl.String,
    "precision": pl.Float64,
    "recall": pl.Float64,
    "f1": pl.Float64,
    "epoch_s": pl.Float64,
    "train_s": pl.Float64,
    "steps_with_video": pl.Int64,
    "steps": pl.Int64,
    "train_steps_with_video": pl.Int64,
    "train_steps": pl.Int64,
    "gold_mentions": pl.Boolean,
    "task": pl.String,
    "preset": pl.String,
    "text_features": pl.String,
    "text_model": pl.String,
    "visual_features": pl.String,
    "missing_video": pl.String,
    "settings": pl.String,
    "model": pl.String,
    "predictions": pl.String,
    "error": pl.String,
    "gold": pl.Int64,
    "predicted": pl.Int64,
    "timed_steps": pl.Int64,
    "fold": pl.Int64,
    "vision_model": pl.String,
    "leaked": pl.Int64,
    "left_out": pl.Int64,
    "on_dev": pl.Boolean,
    "channel": pl.String,
    "channel_kept": pl.Float64,
    "control": pl.String,
    "train_fraction": pl.Float64,
    "train_documents": pl.Int64,
    "curve": pl.String,
}


@dataclass(frozen=True, kw_only=True)
class CellOutcome:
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
    left_out: int

    @property
    def task(self) -> Task:
        return TASKS[self.cell.plan.origin.task]

    @property
    def seed(self) -> int:
        return self.cell.plan.origin.seed

    @property
    def is_pooled(self) -> bool:
        return self.fold != self.cell.fold

    @cached_property
    def scores(self) -> Scores | None:
        return None if self.error else self.task.score(self.evaluation.documents, self.predicted)


def read_outcomes(cells: Sequence[Cell], errors: Mapping[Path, str], progress: Progress) -> list[CellOutcome]:
    """`errors` has the reason for each cell folder that failed."""
    outcomes = []
    for done, cell in enumerate(cells, 1):
        model = cell.saved_model()
        for evaluation in cell.evaluations:
            predicted = cell.saved_predictions(evaluation) if model else None
            outcome = CellOutcome(
                cell=cell,
                fold=cell.fold,
                evaluation=evaluation,
                models=[model] if model else [],
                predicted=predicted or (),
                file=cell.predictions_file(evaluation),
                error=None if predicted else errors.get(cell.folder, f"{cell.folder} lost its files. Run again."),
                left_out=cell.left_out,
            )
            outcomes.append(outcome)
        progress("scoring", done, len(cells))
    return outcomes


def pool_folds(outcomes: Sequence[CellOutcome]) -> list[CellOutcome]:
    """One outcome for each row, seed and corpus. Those that have no folds are passed through."""
    grouped: dict[tuple[str, int, str], list[CellOutcome]] = {}
    for outcome in outcomes:
        grouped.setdefault((outcome.cell.row.name, outcome.seed, outcome.evaluation.name), []).append(outcome)
    pooled = []
    for folds in grouped.values():
        whole = folds[0].evaluation.whole
        pooled.append(_pool(folds, whole) if whole else folds[0])
    return pooled


def _pool(folds: Sequence[CellOutcome], whole: Evaluation) -> CellOutcome:
    """The folds' predictions are saved and scored as one corpus, or not at all if a fold failed."""
    first = folds[0]
    predicted = [document for fold in folds for document in fold.predicted]
    predicted.sort(key=lambda document: document.id)
    sources = [(fold.cell.folder.name, fold.file.name) for fold in folds]
    file = first.cell.out / POOLED / f"{digest_json(sources)[:16]}.jsonl"
    errors = [f"Fold {fold.fold}: {fold.error}" for fold in folds if fold.error]
    if not errors:
        write(predicted, file, overwrite=True)
    return replace(
        first,
        fold=None,
        evaluation=whole,
        models=[model for fold in folds for model in fold.models],
        predicted=predicted,
        file=file,
        error=errors[0] if errors else None,
        left_out=max(fold.left_out for fold in folds),
    )


def results_frame(outcomes: Sequence[CellOutcome]) -> pl.DataFrame:
    """A failed cell has one line, with its `error` and no metric. Each axis has a column."""
    lines, labels = [], []
    for outcome in outcomes:
        facts = _identity(outcome) | _times(outcome) | _video_coverage(outcome)
        for metric in _metrics(outcome):
            lines.append(facts | metric)
            labels.append(outcome.cell.row.labels)
    axes = [axis for axis in labels[0] if axis not in _COLUMNS]
    columns = [_axis_column(axis, [own[axis] for own in labels]) for axis in axes]
    return pl.DataFrame(lines, schema=_COLUMNS).with_columns(columns)


def _metrics(outcome: CellOutcome) -> list[dict[str, Any]]:
    if outcome.scores is None:
        return [{}]
    return [{"metric": metric, **figures} for metric, figures in outcome.scores.figures().items()]


def _identity(outcome: CellOutcome) -> dict[str, Any]:
    """What was trained, what it was scored on, and where the files are."""
    cell, evaluation = outcome.cell, outcome.evaluation
    origin, choices = cell.plan.origin, cell.row.choices
    has_one_model = bool(outcome.models) and not outcome.is_pooled
    return {
        "row": cell.row.name,
        "corpus": evaluation.name,
        "seed": origin.seed,
        "fold": outcome.fold,
        "gold_mentions": evaluation.gold_mentions,
        "leaked": len(evaluation.leaked),
        "left_out": outcome.left_out,
        "on_dev": evaluation.is_dev,
        "task": origin.task,
        "preset": origin.preset,
        "text_features": choices.text_features or origin.text.digest,
        "text_model": cell.row.labels.get("text_model", origin.text.encoder.model),
        "vision_model": cell.row.labels.get("vision_model", origin.visual.encoder.model if origin.visual else None),
        "visual_features": _visual_label(origin, choices.visual_features),
        "channel": (origin.visual_name or "video") if origin.visual else None,
        "control": origin.control,
        "train_fraction": choices.train_fraction,
        "train_documents": len(cell.plan.train),
        "curve": cell.row.curve,
        "missing_video": choices.missing_video,
        "settings": json.dumps(origin.settings),
        "model": cell.model_folder.relative_to(cell.out).as_posix() if has_one_model else None,
        "predictions": None if outcome.error else outcome.file.relative_to(cell.out).as_posix(),
        "error": outcome.error,
    }


def _visual_label(origin: Origin, written: str | None) -> str:
    """What the row called its visual set, or else the set's name, and its digest only if it has none."""
    if origin.visual is None:
        return "none"
    if written and written != origin.visual.digest:
        return written
    return origin.visual_name or origin.visual.digest


def _times(outcome: CellOutcome) -> dict[str, Any]:
    stages = [stage for model in outcome.models for stage in model.stages]
    if not stages:
        return {}
    return {
        "epoch_s": sum(stage["epoch_s"] for stage in stages) / len(outcome.models),
        "train_s": sum(stage["epoch_s"] * len(stage["dev_f1"]) for stage in stages),
    }


def _video_coverage(outcome: CellOutcome) -> dict[str, Any]:
    origin = outcome.cell.plan.origin
    steps = [sentence for document in outcome.evaluation.documents for sentence in document.sentences]
    coverage: dict[str, Any] = {"steps": len(steps), "timed_steps": sum(1 for step in steps if step.time)}
    if origin.visual and not outcome.error:
        coverage["steps_with_video"] = outcome.evaluation.steps_with_video
        coverage["channel_kept"] = fmean(not model.has_dropped_channel for model in outcome.models)
    if origin.video_coverage and not outcome.is_pooled:
        coverage["train_steps_with_video"], coverage["train_steps"] = origin.video_coverage
    return coverage


def _axis_column(name: str, values: Sequence[Any]) -> pl.Series:
    """Numbers and truth values stay so, for plotting; lists and mixtures become text."""
    kinds = {type(value) for value in values}
    if kinds <= {int, float} or kinds == {bool}:
        return pl.Series(name, values, strict=False)
    return pl.Series(name, [label(value) for value in values])
