"""Split documents so that those with the same video or the same words stay on one side.

What is dealt out is a unit: a document with all its translations and copies. A split depends on the units' names
alone, so that every seed and setting meets the same one.
"""

from collections.abc import Iterable, Sequence

from storage.digests import digest_json
from storage.document import Document
from storage.errors import PipelineError
from storage.sameness import UNKNOWN_CONTENTS, VideoContents, families


def units_of(documents: Sequence[Document], contents: VideoContents = UNKNOWN_CONTENTS) -> list[str]:
    """The name of each document's unit, which is the least video or id in it."""
    family_of = families(documents, contents)
    names: dict[str, str] = {}
    for document, family in zip(documents, family_of, strict=True):
        names[family] = min(document.group, names.get(family, document.group))
    return [names[family] for family in family_of]


def hold_out(
    documents: Sequence[Document],
    *,
    fraction: float,
    fold: int,
    key: str = "dev_fold",
    contents: VideoContents = UNKNOWN_CONTENTS,
) -> tuple[list[Document], list[Document]]:
    """(the documents that are kept, those that are held out). `key` is the user's name for `fold`.

    Fold 0 holds out `fraction` of the units. The other folds share the rest evenly, so each unit is in exactly one.
    """
    units = units_of(documents, contents)
    order = _shuffled(units)
    if len(order) < 2:
        raise PipelineError(
            "One video or document, with its copies, cannot be split into training and dev data. "
            "Add more, or give --dev."
        )
    first_size = min(max(1, round(fraction * len(order))), len(order) - 1)
    first, rest = order[:first_size], order[first_size:]
    later_folds = min(max(1, round(1 / fraction) - 1), len(rest))
    if fold > later_folds:
        raise PipelineError(
            f"There is no {key} {fold}: shares of {fraction:g} cut {len(order)} videos or documents into the folds "
            f"0 to {later_folds}. Choose one of those."
        )
    if fold == 0:
        chosen = set(first)
    else:
        chosen = set(rest[(fold - 1) * len(rest) // later_folds : fold * len(rest) // later_folds])
    kept = [document for document, unit in zip(documents, units, strict=True) if unit not in chosen]
    held = [document for document, unit in zip(documents, units, strict=True) if unit in chosen]
    return kept, held


def deal(units: Iterable[str], folds: int) -> dict[str, int]:
    """The fold of each unit. The folds' sizes differ by at most one."""
    return {unit: rank % folds for rank, unit in enumerate(_shuffled(units))}


def _shuffled(units: Iterable[str]) -> list[str]:
    return sorted(set(units), key=digest_json)
