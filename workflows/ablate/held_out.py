"""Which documents of its test corpora a row is scored on, and so must not learn from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from storage.document import Document
from storage.errors import PipelineError
from workflows.ablate.corpora import Corpora
from workflows.ablate.grid import Choices
from workflows.splits import hold_out


@dataclass(frozen=True, kw_only=True)
class Tests:
    """The documents of each test corpus that are scored. `held_out` has those that `test_fraction` chose."""

    scored: Mapping[str, Sequence[Document]]
    held_out: Sequence[Document]


def split_tests(choices: Choices, corpora: Corpora) -> Tests:
    """The videos are drawn from all test corpora at once, so that translations of a recipe are held out together."""
    tests = {name: corpora.documents(paths) for name, paths in choices.test.items()}
    if choices.test_fraction is None:
        return Tests(scored=tests, held_out=())
    documents = [document for part in tests.values() for document in part]
    if len({document.group for document in documents}) < 2:
        raise PipelineError("One video or document cannot be split. Add more, or leave out `test_fraction`.")
    _, held_out = hold_out(documents, fraction=choices.test_fraction, fold=choices.test_fold)
    groups = {document.group for document in held_out}
    scored = {name: [document for document in part if document.group in groups] for name, part in tests.items()}
    if empty := [name for name, part in scored.items() if not part]:
        raise PipelineError(f"No video of the test corpus {empty[0]} is among those held out. Raise `test_fraction`.")
    return Tests(scored=scored, held_out=held_out)
