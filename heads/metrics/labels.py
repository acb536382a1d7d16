"""Which relation labels a result lists, and how one is told from the words that stand beside labels."""

import re
from collections.abc import Iterable

from storage.formats.recipes.arguments import RELATIONS

OVERALL = "overall"
UNLINKED = "none"

_OF_RECIPES = tuple(RELATIONS.values())


def listed(gold: Iterable[str], predicted: Iterable[str] = ()) -> list[str]:
    """Each label once, by the alphabet.

    A corpus with no labels but those of the recipe format lists all three first, so that its results have the same
    keys however small it is.
    """
    labels = set(gold)
    first = _OF_RECIPES if labels.issubset(_OF_RECIPES) else ()
    return [*first, *sorted(labels.union(predicted).difference(first), key=lambda label: (label.casefold(), label))]


def apart_from(word: str, label: str) -> str:
    """The key of a label in a table where `word` is taken. No two labels get the same."""
    return f"{label} (label)" if re.fullmatch(rf"{word}( \(label\))*", label) else label


def label_of(metric: str) -> str | None:
    """The label that a path such as `relations.bridging` scores, if it is of one label."""
    label = metric.partition(".")[2]
    return label if label and label != OVERALL else None
