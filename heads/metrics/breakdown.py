"""Link scores by class of link, for error analysis. Each link is in one class of a facet, so the classes add up."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from heads.metrics.counts import Counts, as_json
from heads.metrics.labels import UNLINKED, apart_from, listed
from heads.metrics.pairing import pair_documents
from heads.metrics.verdicts import End, Judged, judge_clusters, judge_links
from storage.document import Document
from storage.lexicon import PRONOUNS, language_of

_DISTANCES = {0: "0", 1: "1", 2: "2", 3: "3", 4: "4-7", 8: "8+"}
_ANTECEDENT_COUNTS = ("0", "1", "2", "3+")
_LINK_FACETS = {
    "anaphor": ("phrase", "pronoun", "null"),
    "antecedent": ("entity", "step"),
    "distance": tuple(_DISTANCES.values()),
    "antecedents": _ANTECEDENT_COUNTS,
    "direction": ("back", "forward"),
}
_CLUSTER_FACETS = {
    "anaphor": ("phrase", "pronoun"),
    "antecedent": ("phrase", "pronoun"),
    "distance": tuple(_DISTANCES.values()),
    "speaker": ("same", "other", "unknown"),
}


@dataclass(frozen=True)
class Breakdown:
    """`facets[facet][class]` counts links by their ends, except that in `relation` the label must be right too.

    `confusion[gold][predicted]` counts linked pairs by their two relations, with `none` for no link.
    """

    facets: Mapping[str, Mapping[str, Counts]]
    confusion: Mapping[str, Mapping[str, int]]

    def to_json(self) -> dict[str, Any]:
        result: dict[str, Any] = {
            facet: {
                name: as_json(counts) | {"right": counts.correct, "gold": counts.gold, "predicted": counts.predicted}
                for name, counts in classes.items()
            }
            for facet, classes in self.facets.items()
        }
        return result | ({"confusion": self.confusion} if self.confusion else {})


def break_down_links(gold: Iterable[Document], predicted: Iterable[Document]) -> Breakdown:
    classed = [each for pair in pair_documents(gold, predicted) for each in class_links(*pair)]
    links = [link for link, _ in classed]
    truth = Counter(label for link in links for label in link.gold)
    answer = Counter(label for link in links for label in link.predicted)
    right = Counter(label for link in links for label in link.gold if label in link.predicted)
    labels = listed(truth, answer)
    facets = {"relation": {x: Counts(right[x], answer[x], right[x], truth[x]) for x in labels}}
    facets |= _count(classed, _LINK_FACETS)
    if facets["direction"]["forward"] == Counts():
        del facets["direction"]
    keys = {label: apart_from(UNLINKED, label) for label in labels} | {"": UNLINKED}
    pairs = Counter(pair for link in links for pair in product(link.gold or [""], link.predicted or [""]))
    return Breakdown(facets, {keys[row]: {keys[column]: pairs[row, column] for column in keys} for row in keys})


def break_down_clusters(gold: Iterable[Document], predicted: Iterable[Document]) -> Breakdown:
    """The classes of a facet add up to MUC without split antecedents."""
    classed = [each for pair in pair_documents(gold, predicted) for each in class_clusters(*pair)]
    return Breakdown(_count(classed, _CLUSTER_FACETS), {})


Classed = tuple[Judged, Mapping[str, str]]
"""A link, and its class in each facet but `relation`."""


def class_links(gold: Document, predicted: Document) -> Iterator[Classed]:
    links = judge_links(gold, predicted)
    # Counted in gold for predicted links too, so that a class's precision and recall are of the same anaphors.
    antecedents = Counter(link.anaphor for link in links if link.gold)
    for link in links:
        classes = {
            "anaphor": _form(gold, link.anaphor),
            "antecedent": "step" if link.antecedent.kind == "step" else "entity",
            "distance": _distance(gold, link),
            "antecedents": _ANTECEDENT_COUNTS[min(antecedents[link.anaphor], len(_ANTECEDENT_COUNTS) - 1)],
            "direction": "forward" if link.antecedent.start >= link.anaphor.end else "back",
        }
        yield link, classes


def class_clusters(gold: Document, predicted: Document) -> Iterator[Classed]:
    for link in judge_clusters(gold, predicted):
        speakers = {gold.sentences[gold.sentence_index(end.start)].speaker for end in (link.anaphor, link.antecedent)}
        classes = {
            "anaphor": _form(gold, link.anaphor),
            "antecedent": _form(gold, link.antecedent),
            "distance": _distance(gold, link),
            "speaker": "unknown" if not all(speakers) else "same" if len(speakers) == 1 else "other",
        }
        yield link, classes


def is_pronoun(words: Sequence[str], language: str | None) -> bool:
    """One word that is a personal, possessive or demonstrative pronoun. Text of no stated language is English."""
    return len(words) == 1 and words[0].lower().replace("’", "'") in PRONOUNS.get(language_of(language) or "en", ())


def _form(document: Document, end: End) -> str:
    if end.kind == "null":
        return "null"
    words = document.words[end.start : end.end]
    return "pronoun" if end.kind == "phrase" and is_pronoun(words, document.language) else "phrase"


def _distance(document: Document, link: Judged) -> str:
    sentences = abs(document.sentence_index(link.anaphor.start) - document.sentence_index(link.antecedent.start))
    least = list(_DISTANCES)
    return _DISTANCES[least[bisect_right(least, sentences) - 1]]


def _count(classed: Sequence[Classed], facets: Mapping[str, Sequence[str]]) -> dict[str, dict[str, Counts]]:
    return {
        facet: {name: _counts([link for link, classes in classed if classes[facet] == name]) for name in names}
        for facet, names in facets.items()
    }


def _counts(links: Sequence[Judged]) -> Counts:
    right = sum(bool(link.gold and link.predicted) for link in links)
    return Counts(right, sum(bool(link.predicted) for link in links), right, sum(bool(link.gold) for link in links))
