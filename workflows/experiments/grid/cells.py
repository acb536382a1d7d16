"""A cell is one row with one seed and fold. Its folder and files are named by digests of all that decides them.

So whether a cell is finished is read from the disk alone, whatever the grid looked like when it ran.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

from heads.tasks import TASKS
from storage.cache.identity import EncoderIdentity
from storage.cache.reader import Cache
from storage.cache.selection import count_held
from storage.cache.video_ids import video_contents
from storage.digests import digest_json
from storage.document import Document
from storage.errors import PipelineError, name_some, warn
from storage.model_folder import ModelRecord, Origin, read_model
from storage.sameness import VIDEO_PREFIX, seen_among
from workflows.corpus.reading import read
from workflows.experiments.grid.corpora import Corpora
from workflows.experiments.grid.held_out import Tests, all_documents, count_test_overlap, split_folds, tests_of
from workflows.experiments.grid.report import ResultsFolder
from workflows.experiments.grid.rows import Row
from workflows.experiments.grid.settings_file import blaming
from workflows.language import warn_of_other_languages
from workflows.train.data import labels_digest
from workflows.train.plan import TrainingPlan, plan_training

CELLS = "cells"
DEV = "dev"


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """A corpus to score a model on."""

    name: str
    documents: Sequence[Document]
    gold_mentions: bool
    gold: str
    """A digest of the documents and their labels. Scores can be compared where it is equal."""
    digest: str
    """Names the file of the predictions."""
    leaked: Sequence[str]
    """The ids of the documents that the encoder saw when it was fine-tuned, or that the model of `init` saw."""
    steps_with_video: int | None
    """How many of their steps the row's visual set holds, or None for text alone."""
    is_dev: bool = False
    """Whether the model's epochs and thresholds were chosen on these documents."""
    whole: "Evaluation | None" = None
    """For one fold of a corpus, the corpus."""


@dataclass(frozen=True, kw_only=True)
class Cell:
    """`left_out` counts the documents that it does not learn from, since they are named as test or dev data too."""

    row: Row
    plan: TrainingPlan
    evaluations: Sequence[Evaluation]
    out: Path
    left_out: int
    fold: int | None = None

    @property
    def key(self) -> dict[str, Any]:
        return {"row": self.row.name, "seed": self.plan.origin.seed, "fold": self.fold}

    @cached_property
    def folder(self) -> Path:
        origin = self.plan.origin
        # What a model records of its data is part of it, or a leak would be judged by an older record.
        # The digests of videos are left out, so that extracting some retrains no model that reads text alone.
        of_model = [key for key in origin.seen if not key.startswith(VIDEO_PREFIX)]
        seen = [of_model, origin.text.encoder.seen, origin.text.encoder.labels_seen]
        return self.out / CELLS / digest_json([origin.digest, origin.preset, *seen])[:16]

    @property
    def model_folder(self) -> Path:
        return self.folder / "model"

    @property
    def documents(self) -> list[Document]:
        """All that it learns from or is scored on."""
        scored = [document for evaluation in self.evaluations for document in evaluation.documents]
        return [*self.plan.documents, *scored]

    def predictions_file(self, evaluation: Evaluation) -> Path:
        return self.folder / f"{evaluation.digest}.jsonl"

    def saved_model(self) -> ModelRecord | None:
        """None if the model is absent or damaged, so that it is trained again."""
        try:
            return read_model(self.model_folder)[0]
        except (PipelineError, FileNotFoundError):
            return None

    def saved_predictions(self, evaluation: Evaluation) -> Sequence[Document] | None:
        """None if they are absent or damaged, so that they are made again."""
        try:
            predicted = read(self.predictions_file(evaluation), strict=True)
        except (PipelineError, FileNotFoundError):
            return None
        return predicted if len(predicted) == len(evaluation.documents) else None


def plan_cells(
    rows: Sequence[Row], seeds: Sequence[int], corpora: Corpora, cache: Cache, folder: ResultsFolder
) -> list[Cell]:
    """Whatever can be found wrong without training is refused here, before any cell runs."""
    cells = []
    for row in rows:
        with blaming(f"Row '{row.name}'"):
            planned_rows = _plan_with_control(row, corpora, cache, folder.out)
        for folds, seed in product(planned_rows, seeds):
            for cell in folds:
                origin = replace(cell.plan.origin, seed=seed)
                cells.append(replace(cell, plan=replace(cell.plan, origin=origin, invocation=folder.invocation)))
    wants_control = any(row.choices.control != "none" for row in rows)
    if wants_control and all(cell.plan.origin.control == "none" for cell in cells):
        raise PipelineError("`control` shuffles a visual set, but its rows read none. Name one with `visual_features`.")
    return cells


def warn_of_languages(cells: Sequence[Cell]) -> None:
    """Once for each encoder, however many cells read it."""
    cells_by_encoder: dict[EncoderIdentity, list[Cell]] = {}
    for cell in cells:
        cells_by_encoder.setdefault(cell.plan.origin.text.encoder, []).append(cell)
    for encoder, readers in cells_by_encoder.items():
        warn_of_other_languages(documents_of(readers), encoder)


def documents_of(cells: Sequence[Cell]) -> list[Document]:
    """Cells share their documents, which are the very same objects, and each is listed once."""
    by_identity = {id(document): document for cell in cells for document in cell.documents}
    return list(by_identity.values())


def _plan_with_control(row: Row, corpora: Corpora, cache: Cache, out: Path) -> list[list[Cell]]:
    """The folds of the row, and then those of the control row that the top of the file may ask for."""
    if row.choices.control == "none" or "control" in row.own_keys:
        return [_plan_row(row, corpora, cache, out)]
    folds = _plan_row(row.with_choices(control="none"), corpora, cache, out)
    if folds[0].plan.origin.visual is None:
        return [folds]
    return [folds, _plan_row(row.as_control(), corpora, cache, out)]


def _plan_row(row: Row, corpora: Corpora, cache: Cache, out: Path) -> list[Cell]:
    """A cell for each fold, or the only one, with seed 0."""
    contents = video_contents(cache.path)
    overlap = count_test_overlap(row.choices, corpora, contents)
    tests = tests_of(row.choices, corpora, contents)
    folds = split_folds(tests, row.choices.folds, contents) if row.choices.folds else [tests]
    plans = [_plan_training(row, fold, corpora, cache) for fold in folds]

    whole = {}
    for name, documents in tests.items():
        _check_test(name, documents, plans[0].origin, cache)
        whole[name] = _evaluation(name, documents, row, plans[0], cache)
        _require_imported_vectors(whole[name], row, plans[0].origin)
        _warn_of_leak(whole[name], plans[0])
    if not tests:
        whole[DEV] = replace(_evaluation(DEV, plans[0].dev, row, plans[0], cache), is_dev=True)
    if not row.choices.folds:
        [plan] = plans
        return [Cell(row=row, plan=plan, evaluations=[*whole.values()], out=out, left_out=overlap + len(plan.left_out))]

    cells = []
    for number, (fold, plan) in enumerate(zip(folds, plans, strict=True)):
        parts = [replace(_evaluation(name, fold[name], row, plan, cache), whole=whole[name]) for name in fold]
        left_out = overlap + len(plan.left_out)
        cells.append(Cell(row=row, plan=plan, evaluations=parts, out=out, left_out=left_out, fold=number))
    return cells


def _plan_training(row: Row, tests: Tests, corpora: Corpora, cache: Cache) -> TrainingPlan:
    choices = row.choices
    return plan_training(
        corpora.documents(choices.train),
        cache=cache,
        preset=row.preset,
        settings=choices.settings,
        init=row.init,
        dev=corpora.documents(choices.dev) or None,
        pretrain=corpora.documents(choices.pretrain) or None,
        exclude=[*corpora.documents(choices.exclude), *all_documents(tests)] or None,
        text_features=choices.text_features,
        visual_features=choices.visual_features,
        missing_video=choices.missing_video,
        train_fraction=choices.train_fraction,
        control=choices.control,
    )


def _check_test(name: str, documents: Sequence[Document], origin: Origin, cache: Cache) -> None:
    cache.require_words([document for document in documents if document.words], origin.text)
    task = TASKS[origin.task]
    if not any(map(task.annotates, documents)):
        raise PipelineError(f"The test corpus {name} has no {task.name} to score against. Give an annotated corpus.")


def _require_imported_vectors(test: Evaluation, row: Row, origin: Origin) -> None:
    """A forgotten import would be scored as text alone, and look like a channel that does not help."""
    is_imported = origin.visual is not None and not origin.visual.encoder.decodes_videos
    if is_imported and not test.steps_with_video and row.choices.missing_video == "refuse":
        raise PipelineError(
            f"No step of the test corpus {test.name} has an imported vector. Run `pipeline import` on it too, or add "
            '`missing_video = "mask"` to score it from its text.'
        )


def _warn_of_leak(test: Evaluation, plan: TrainingPlan) -> None:
    if test.leaked and plan.start:
        warn(
            f"The model {plan.start.name}, or its encoder, saw {len(test.leaked)} documents of the test corpus "
            f"{test.name} ({name_some(test.leaked)}), which inflates its scores. Score on documents that it never saw."
        )
    elif test.leaked:
        warn(
            f"The encoder was fine-tuned on {len(test.leaked)} videos or documents of the test corpus {test.name} "
            f"({name_some(test.leaked)}), which inflates its scores. Fine-tune it again without them."
        )


def _evaluation(name: str, documents: Sequence[Document], row: Row, plan: TrainingPlan, cache: Cache) -> Evaluation:
    documents = sorted(documents, key=lambda document: document.id)
    if len({document.id for document in documents}) < len(documents):
        raise PipelineError(
            f"An id occurs twice in the corpus {name}, so it cannot be scored. Give each document once."
        )
    gold_mentions = row.choices.gold_mentions
    if gold_mentions is None:
        gold_mentions = plan.settings.expects_gold_mentions()
    origin = plan.origin
    gold = digest_json([[(document.id, document.group) for document in documents], labels_digest(documents)])
    items = [cache.items_digest(documents, features) for features in (origin.text, origin.visual) if features]
    leaked = seen_among(documents, plan.seen_before, video_contents(cache.path))
    return Evaluation(
        name=name,
        documents=documents,
        gold_mentions=gold_mentions,
        gold=gold,
        digest=digest_json([gold, items, gold_mentions])[:16],
        leaked=[document.id for document in leaked],
        steps_with_video=count_held(cache, documents, origin.visual) if origin.visual else None,
    )
