"""Which documents a row is scored on, and so must not learn from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from storage.document import Document
from storage.errors import PipelineError
from workflows.ablate.corpora import Corpora
from workflows.ablate.grid import Choices
from workflows.splits import deal, hold_out, units_of
from workflows.train.data import has_annotation

CROSS_VALIDATION = "cross-validation"


@dataclass(frozen=True, kw_only=True)
class Tests:
    """The documents of each test corpus that are scored. `held_out` has those that `test_fraction` or `folds` chose."""

    scored: Mapping[str, Sequence[Document]]
    held_out: Sequence[Document]


def split_tests(choices: Choices, corpora: Corpora) -> Tests:
    """An optional test corpus is scored whole, and all its videos are held out."""
    drawn = _drawn(choices, corpora)
    whole = {name: corpora.documents([path]) for name, path in choices.optional_test.items()}
    return Tests(scored={**drawn.scored, **whole}, held_out=[*drawn.held_out, *chain(*whole.values())])


def _drawn(choices: Choices, corpora: Corpora) -> Tests:
    """The videos are drawn from all test corpora at once, so that translations of a recipe are held out together."""
    tests = {name: corpora.documents(paths) for name, paths in choices.test.items()}
    if choices.folds:
        excluded = {document.group for document in corpora.documents(choices.exclude)}
        pooled = [
            each for each in corpora.documents(choices.train) if has_annotation(each) and each.group not in excluded
        ]
        return Tests(scored={CROSS_VALIDATION: pooled, **tests}, held_out=pooled)
    if choices.test_fraction is None:
        return Tests(scored=tests, held_out=())
    documents = [document for part in tests.values() for document in part]
    if len({document.group for document in documents}) < 2:
        raise PipelineError("One video or document cannot be split. Add more, or leave out `test_fraction`.")
    _, held_out = hold_out(documents, fraction=choices.test_fraction, fold=choices.test_fold, key="test_fold")
    groups = {document.group for document in held_out}
    scored = {name: [document for document in part if document.group in groups] for name, part in tests.items()}
    if empty := [name for name, part in scored.items() if not part]:
        raise PipelineError(f"No video of the test corpus {empty[0]} is among those held out. Raise `test_fraction`.")
    return Tests(scored=scored, held_out=held_out)


def split_folds(tests: Tests, folds: int) -> list[Tests]:
    """A document of a test corpus that `train` has too, perhaps translated or copied, is in the same fold of both."""
    corpus_names = [name for name, part in tests.scored.items() for _ in part]
    documents = [document for part in tests.scored.values() for document in part]
    units = units_of(documents)
    fold_of = deal((unit for name, unit in zip(corpus_names, units, strict=True) if name == CROSS_VALIDATION), folds)
    if len(fold_of) < folds:
        raise PipelineError(f"`train` has {len(fold_of)} annotated videos or documents, too few for {folds} folds.")
    fold_of |= deal(set(units) - fold_of.keys(), folds)

    by_fold: list[dict[str, list[Document]]] = [{} for _ in range(folds)]
    for name, document, unit in zip(corpus_names, documents, units, strict=True):
        by_fold[fold_of[unit]].setdefault(name, []).append(document)
    return [Tests(scored=scored, held_out=list(chain(*scored.values()))) for scored in by_fold]
