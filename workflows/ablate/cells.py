"""A cell is one row with one seed and fold. Its folder and files are named by digests of all that decides them.

So whether a cell is finished is read from the disk alone, whatever the grid looked like when it ran.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

from heads.tasks import TASKS
from storage.cache.identity import Encoder
from storage.cache.reader import Cache
from storage.digests import digest_json
from storage.document import Document
from storage.errors import PipelineError, name_some, warn
from storage.model_folder import ModelRecord, read_model
from workflows.ablate.corpora import Corpora
from workflows.ablate.held_out import Tests, split_folds, split_tests
from workflows.ablate.rows import Row
from workflows.ablate.settings_file import blaming
from workflows.corpus.reading import read
from workflows.language import warn_of_other_languages
from workflows.train.data import labels_digest
from workflows.train.plan import TrainingPlan, plan_training

CELLS = "cells"
DEV = "dev"


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """A corpus to score a model on. Scores can be compared when `gold` is equal; `digest` names the predictions.

    For one fold of a corpus, `whole` is the corpus.
    """

    name: str
    documents: Sequence[Document]
    gold_mentions: bool
    gold: str
    digest: str
    whole: "Evaluation | None" = None


@dataclass(frozen=True, kw_only=True)
class Cell:
    row: Row
    plan: TrainingPlan
    evaluations: Sequence[Evaluation]
    folder: Path
    fold: int | None = None

    @property
    def key(self) -> dict[str, Any]:
        return {"row": self.row.name, "seed": self.plan.origin.seed, "fold": self.fold}

    @property
    def model_folder(self) -> Path:
        return self.folder / "model"

    def predictions_file(self, evaluation: Evaluation) -> Path:
        return self.folder / f"{evaluation.digest}.jsonl"

    def saved_model(self) -> ModelRecord | None:
        """None if the model is absent or damaged, so that it is trained again."""
        try:
            return read_model(self.model_folder)[0]
        except (PipelineError, FileNotFoundError):
            return None

    def saved_predictions(self, evaluation: Evaluation) -> Sequence[Document] | None:
        try:
            predicted = read(self.predictions_file(evaluation), strict=True)
        except (PipelineError, FileNotFoundError):
            return None
        return predicted if len(predicted) == len(evaluation.documents) else None


def plan_cells(rows: Sequence[Row], seeds: Sequence[int], corpora: Corpora, cache: Cache, out: Path) -> list[Cell]:
    """Whatever can be found wrong without training is refused here, before any cell runs."""
    cells = []
    for row in rows:
        with blaming(f"Row '{row.name}'"):
            planned = _plan_row(row, corpora, cache)
        for seed, (fold, plan, evaluations) in product(seeds, planned):
            origin = replace(plan.origin, seed=seed)
            # What a model records of its data is part of it, or a leak would be judged by an older record.
            encoder = origin.text.encoder
            name = digest_json([origin.digest, origin.preset, origin.seen, encoder.seen, encoder.labels_seen])[:16]
            seeded = replace(plan, origin=origin)
            cells.append(Cell(row=row, plan=seeded, evaluations=evaluations, folder=out / CELLS / name, fold=fold))
    return cells


def _plan_row(row: Row, corpora: Corpora, cache: Cache) -> list[tuple[int | None, TrainingPlan, list[Evaluation]]]:
    tests = split_tests(row.choices, corpora)
    folds = split_folds(tests, row.choices.folds) if row.choices.folds else []
    plans = [_plan(row, each, corpora, cache) for each in folds or [tests]]
    for name, documents in tests.scored.items():
        _check_test(name, documents, plans[0], cache)
    scored = tests.scored or {DEV: plans[0].dev}
    whole = {name: _evaluation(name, documents, row, plans[0], cache) for name, documents in scored.items()}
    if not folds:
        return [(None, plans[0], list(whole.values()))]
    return [
        (
            number,
            plan,
            [replace(_evaluation(x, part, row, plan, cache), whole=whole[x]) for x, part in fold.scored.items()],
        )
        for number, (fold, plan) in enumerate(zip(folds, plans, strict=True))
    ]


def _plan(row: Row, tests: Tests, corpora: Corpora, cache: Cache) -> TrainingPlan:
    choices = row.choices
    plan = plan_training(
        corpora.documents(choices.train),
        cache=cache,
        preset=row.preset,
        settings=choices.settings,
        dev=corpora.documents(choices.dev) or None,
        pretrain=corpora.documents(choices.pretrain) or None,
        exclude=[*corpora.documents(choices.exclude), *tests.held_out] or None,
        text_features=choices.text_features,
        visual_features=choices.visual_features,
        missing_video=choices.missing_video,
    )
    for name, documents in tests.scored.items():
        if seen := sorted({document.group for document in documents}.intersection(plan.origin.seen)):
            warn(
                f"{len(seen)} videos or documents of the test corpus {name} ({name_some(seen)}) are in the training or "
                "dev data too, which inflates its scores. Name the corpus under `exclude`."
            )
    return plan


def warn_of_languages(cells: Sequence[Cell]) -> None:
    """Once for each encoder, however many cells read it."""
    read_by: dict[Encoder, dict[int, Document]] = {}
    for cell in cells:
        parts = (cell.plan.documents, *(evaluation.documents for evaluation in cell.evaluations))
        read_by.setdefault(cell.plan.origin.text.encoder, {}).update({id(d): d for part in parts for d in part})
    for encoder, documents in read_by.items():
        warn_of_other_languages(documents.values(), encoder)


def _check_test(name: str, documents: Sequence[Document], plan: TrainingPlan, cache: Cache) -> None:
    cache.require_words([document for document in documents if document.words], plan.origin.text)
    task = TASKS[plan.origin.task]
    if not any(map(task.annotates, documents)):
        raise PipelineError(
            f"The test corpus {name} has no {task.annotation} to score against. Give an annotated corpus."
        )
    groups = {document.group for document in documents}
    if tuned_on := sorted(groups.intersection(plan.origin.text.encoder.seen)):
        warn(
            f"The encoder was fine-tuned on {len(tuned_on)} videos or documents of the test corpus {name} "
            f"({name_some(tuned_on)}), which inflates its scores. Fine-tune it again without them."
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
    gold = digest_json([[(document.id, document.group) for document in documents], labels_digest(documents)])
    items = [cache.items_digest(documents, each) for each in (plan.origin.text, plan.origin.visual) if each]
    digest = digest_json([gold, items, gold_mentions])[:16]
    return Evaluation(name=name, documents=documents, gold_mentions=gold_mentions, gold=gold, digest=digest)
