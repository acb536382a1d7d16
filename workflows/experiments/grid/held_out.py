"""Which documents a row is scored on. It learns from none of them, nor from their translations or copies."""

from collections.abc import Mapping, Sequence

from storage.document import Document
from storage.errors import PipelineError, name_some, warn
from storage.sameness import UNKNOWN_CONTENTS, VideoContents, same_as, without
from workflows.experiments.grid.corpora import Corpora
from workflows.experiments.grid.keys import Choices
from workflows.splits import deal, hold_out, units_of
from workflows.train.data import has_annotation

CROSS_VALIDATION = "cross-validation"

Tests = Mapping[str, Sequence[Document]]
"""The documents that are scored, by the name of their corpus."""


def all_documents(tests: Tests) -> list[Document]:
    return [document for documents in tests.values() for document in documents]


def tests_of(choices: Choices, corpora: Corpora, contents: VideoContents = UNKNOWN_CONTENTS) -> Tests:
    """All that a row scores, in any fold. Empty for a row that is scored on its dev data."""
    tests: Tests = {name: corpora.documents(paths) for name, paths in choices.test.items()}
    if choices.folds:
        allowed = without(corpora.documents(choices.train), corpora.documents(choices.exclude), contents)
        tests = {CROSS_VALIDATION: list(filter(has_annotation, allowed)), **tests}
    elif choices.test_fraction:
        tests = _share(tests, choices.test_fraction, choices.test_fold, contents)
    optional = {name: corpora.documents([path]) for name, path in choices.optional_test.items()}
    return {**tests, **optional}


def _share(tests: Tests, fraction: float, fold: int, contents: VideoContents) -> Tests:
    """It is drawn from all test corpora at once, so that the translations of a recipe are held out together."""
    documents = all_documents(tests)
    if len(set(units_of(documents, contents))) < 2:
        raise PipelineError("One video or document cannot be split. Add more, or leave out `test_fraction`.")
    _, drawn = hold_out(documents, fraction=fraction, fold=fold, key="test_fold", contents=contents)
    held = same_as(drawn, among=documents, contents=contents)
    share = {}
    for name, corpus in tests.items():
        share[name] = [document for document in corpus if document in held]
        if not share[name]:
            raise PipelineError(f"No video of the test corpus {name} is among those held out. Raise `test_fraction`.")
    return share


def split_folds(tests: Tests, folds: int, contents: VideoContents) -> list[Tests]:
    """A document of a test corpus that `train` has too, perhaps translated or copied, is in the same fold of both."""
    corpus_names = [name for name, corpus in tests.items() for _ in corpus]
    documents = all_documents(tests)
    units = units_of(documents, contents)
    training_units = {unit for name, unit in zip(corpus_names, units, strict=True) if name == CROSS_VALIDATION}
    if len(training_units) < folds:
        raise PipelineError(
            f"`train` has {len(training_units)} annotated videos or documents, too few for {folds} folds."
        )
    fold_of = deal(training_units, folds) | deal(set(units) - training_units, folds)

    by_fold: list[dict[str, list[Document]]] = [{} for _ in range(folds)]
    for name, document, unit in zip(corpus_names, documents, units, strict=True):
        by_fold[fold_of[unit]].setdefault(name, []).append(document)
    return list(by_fold)


def count_test_overlap(choices: Choices, corpora: Corpora, contents: VideoContents = UNKNOWN_CONTENTS) -> int:
    """How many documents of `train`, `dev` and `pretrain` are left out since a test corpus has them too.

    What `exclude`, `folds` or `test_fraction` takes out is not counted, since the user asked for that.
    """
    tests = corpora.documents(choices.whole_test_corpora)
    offered = {key: corpora.documents(getattr(choices, key)) for key in ("train", "dev", "pretrain")}
    scored = same_as(tests, among=all_documents(offered), contents=contents)
    excluded = same_as(corpora.documents(choices.exclude), among=all_documents(offered), contents=contents)

    overlap: list[str] = []
    for key, documents in offered.items():
        shared = [document.id for document in documents if document in scored and document not in excluded]
        if shared and len(shared) == len(documents):
            advice = "Name other documents, or add `folds` or `test_fraction`."
            if key != "train":
                advice = f"Name other documents, or leave out `{key}` or `test`."
            raise PipelineError(f"Every document of `{key}` is in a test corpus too, which would leak. {advice}")
        overlap += shared
    if overlap:
        warn(
            f"{len(overlap)} documents ({name_some(overlap)}) have the words or the video of a test document, and are "
            "left out of the training and dev data."
        )
    return len(overlap)
