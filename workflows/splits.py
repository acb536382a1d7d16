"""Split documents so that those with the same video or the same words stay on one side.

What is dealt out is a unit: a document with all its translations and copies. A split depends on the units' names
alone, so that every seed and setting meets the same one.
"""

from collections.abc import Iterable, Sequence
from itertools import pairwise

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
    folds = _cut_into_folds(order, fraction)
    if fold >= len(folds):
        raise PipelineError(
            f"There is no {key} {fold}: shares of {fraction:g} cut {len(order)} videos or documents into the folds "
            f"0 to {len(folds) - 1}. Choose one of those."
        )
    chosen = set(folds[fold])
    kept = [document for document, unit in zip(documents, units, strict=True) if unit not in chosen]
    held = [document for document, unit in zip(documents, units, strict=True) if unit in chosen]
    return kept, held


def first_share(documents: Sequence[Document], fraction: float, contents: VideoContents) -> list[Document]:
    """The documents of this share of the units, and of one at least. A smaller share lies within a larger one."""
    units = units_of(documents, contents)
    order = _shuffled(units)
    chosen = set(order[: max(1, round(fraction * len(order)))])
    return [document for document, unit in zip(documents, units, strict=True) if unit in chosen]


def _cut_into_folds(units: Sequence[str], fraction: float) -> list[Sequence[str]]:
    """The first has `fraction` of the units. The rest is cut evenly, into folds as near to that share as can be."""
    at_least_one = max(1, round(fraction * len(units)))
    first_size = min(at_least_one, len(units) - 1)
    first, rest = units[:first_size], units[first_size:]

    def distance_from_fraction(count: int) -> float:
        return abs((1 - fraction) / count - fraction)

    later_folds = min(range(1, len(rest) + 1), key=distance_from_fraction)
    bounds = [index * len(rest) // later_folds for index in range(later_folds + 1)]
    return [first, *(rest[start:end] for start, end in pairwise(bounds))]


def deal(units: Iterable[str], folds: int) -> dict[str, int]:
    """The fold of each unit. The folds' sizes differ by at most one."""
    return {unit: rank % folds for rank, unit in enumerate(_shuffled(units))}


def _shuffled(units: Iterable[str]) -> list[str]:
    return sorted(set(units), key=digest_json)
