"""Link scores by class of link, for error analysis. Each link is in one class of a facet, so the classes add up."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from heads.metrics.catalogue import UNLINKED, apart_from, listed
from heads.metrics.counts import Counts, as_json, pair_documents
from heads.metrics.lenient import LinkMatch, Matched, overlapping_phrases
from heads.metrics.links import count_unplaced
from heads.metrics.verdicts import End, Judged, judge_clusters, judge_links
from storage.document import Document
from storage.lexicon import PRONOUNS, language_of

Classed = tuple[Judged, Mapping[str, str]]
"""A link, and its class in each facet but `relation`. One that errs only in boundaries has the `error` `boundaries`."""

_DISTANCES = {0: "0", 1: "1", 2: "2", 3: "3", 4: "4-7", 8: "8+"}
"""The classes of distance in sentences, each under its least."""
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
class BoundaryErrors:
    """Errors that are only of boundaries: a wrong link and a missed one, whose ends share words with each other."""

    links: int
    """How many such pairs of links there are."""
    mentions: int
    """How many wrong phrases overlap a missed one."""
    all_links: Counts

    @property
    def f1_if_right(self) -> float:
        """The link F1 if the system had given these phrases the gold boundaries."""
        right = self.all_links.correct + self.links
        return self.all_links._replace(correct=right, found=right).f1

    def to_json(self) -> dict[str, float]:
        return {"links": self.links, "mentions": self.mentions, "f1_if_right": self.f1_if_right}


@dataclass(frozen=True)
class Breakdown:
    """`facets[facet][class]` counts links by their ends, except that in `relation` the label must be right too.

    `confusion[gold][predicted]` counts linked pairs by their two relations, with `none` for no link.
    """

    facets: Mapping[str, Mapping[str, Counts]]
    confusion: Mapping[str, Mapping[str, int]]
    boundaries: BoundaryErrors | None = None

    def to_json(self) -> dict[str, Any]:
        result: dict[str, Any] = {}
        for facet, classes in self.facets.items():
            result[facet] = {name: _class_json(counts) for name, counts in classes.items()}
        if self.confusion:
            result["confusion"] = self.confusion
        if self.boundaries:
            result["boundaries"] = self.boundaries.to_json()
        return result


def break_down_links(gold: Iterable[Document], predicted: Iterable[Document], how: LinkMatch = "exact") -> Breakdown:
    classed: list[Classed] = []
    overlapping = 0
    unplaced = 0
    for truth, answer in pair_documents(gold, predicted):
        matched = Matched.of(truth, answer, how)
        classed += class_links(matched.gold, matched.predicted)
        overlapping += len(overlapping_phrases(matched.gold, matched.predicted))
        unplaced += count_unplaced(truth, answer)
    links = [link for link, _ in classed]
    by_relation = _count_relations(links)
    facets = {"relation": by_relation} | _count_facets(classed, _LINK_FACETS)
    if facets["direction"]["forward"] == Counts():
        del facets["direction"]
    of_boundaries = [link for link, classes in classed if link.predicted and "error" in classes]
    counts = _count_links(links)
    all_links = counts._replace(predicted=counts.predicted + unplaced)
    boundaries = BoundaryErrors(links=len(of_boundaries), mentions=overlapping, all_links=all_links)
    return Breakdown(facets, _confusion(links, list(by_relation)), boundaries)


def break_down_clusters(gold: Iterable[Document], predicted: Iterable[Document], how: LinkMatch = "exact") -> Breakdown:
    """The classes of a facet add up to MUC without split antecedents."""
    classed: list[Classed] = []
    for truth, answer in pair_documents(gold, predicted):
        classed += class_clusters(truth, Matched.of(truth, answer, how).predicted)
    return Breakdown(_count_facets(classed, _CLUSTER_FACETS), {})


def class_links(gold: Document, predicted: Document) -> Iterator[Classed]:
    links = judge_links(gold, predicted)
    of_boundaries = _errors_of_boundaries(links, overlapping_phrases(gold, predicted))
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
        if link in of_boundaries:
            classes["error"] = "boundaries"
        yield link, classes


def class_clusters(gold: Document, predicted: Document) -> Iterator[Classed]:
    for link in judge_clusters(gold, predicted):
        classes = {
            "anaphor": _form(gold, link.anaphor),
            "antecedent": _form(gold, link.antecedent),
            "distance": _distance(gold, link),
            "speaker": _speaker(gold, link),
        }
        yield link, classes


def is_pronoun(words: Sequence[str], language: str | None) -> bool:
    """One word that is a personal, possessive or demonstrative pronoun. Text of no stated language is English."""
    pronouns = PRONOUNS.get(language_of(language) or "en", ())
    return len(words) == 1 and words[0].lower().replace("’", "'") in pronouns


def _errors_of_boundaries(links: Sequence[Judged], gold_phrases: Mapping[End, End]) -> set[Judged]:
    """The wrong links that would be right between the gold phrases that they overlap, and the links that they miss."""
    missed = {(link.anaphor, link.antecedent): link for link in links if link.verdict == "missed"}
    errors = set()
    for link in links:
        meant = gold_phrases.get(link.anaphor, link.anaphor), gold_phrases.get(link.antecedent, link.antecedent)
        if link.verdict == "wrong" and meant in missed:
            errors |= {link, missed[meant]}
    return errors


def _form(document: Document, end: End) -> str:
    if end.kind == "null":
        return "null"
    words = document.words[end.start : end.end]
    return "pronoun" if end.kind == "phrase" and is_pronoun(words, document.language) else "phrase"


def _distance(document: Document, link: Judged) -> str:
    sentences = abs(document.sentence_index(link.anaphor.start) - document.sentence_index(link.antecedent.start))
    return _DISTANCES[max(least for least in _DISTANCES if least <= sentences)]


def _speaker(document: Document, link: Judged) -> str:
    of_anaphor = document.sentences[document.sentence_index(link.anaphor.start)].speaker
    of_antecedent = document.sentences[document.sentence_index(link.antecedent.start)].speaker
    if not of_anaphor or not of_antecedent:
        return "unknown"
    return "same" if of_anaphor == of_antecedent else "other"


def _count_relations(links: Sequence[Judged]) -> dict[str, Counts]:
    gold = Counter(label for link in links for label in link.gold)
    predicted = Counter(label for link in links for label in link.predicted)
    right = Counter(label for link in links for label in link.gold if label in link.predicted)
    labels = listed(gold, predicted)
    return {label: Counts(right[label], predicted[label], right[label], gold[label]) for label in labels}


def _confusion(links: Sequence[Judged], labels: Sequence[str]) -> dict[str, dict[str, int]]:
    keys = {label: apart_from(UNLINKED, label) for label in labels}
    all_keys = [*keys.values(), UNLINKED]
    confusion = {gold: dict.fromkeys(all_keys, 0) for gold in all_keys}
    for link in links:
        gold_keys = [keys[label] for label in link.gold] or [UNLINKED]
        predicted_keys = [keys[label] for label in link.predicted] or [UNLINKED]
        for gold, predicted in product(gold_keys, predicted_keys):
            confusion[gold][predicted] += 1
    return confusion


def _count_facets(classed: Sequence[Classed], facets: Mapping[str, Sequence[str]]) -> dict[str, dict[str, Counts]]:
    counts: dict[str, dict[str, Counts]] = {}
    for facet, names in facets.items():
        counts[facet] = {}
        for name in names:
            counts[facet][name] = _count_links([link for link, classes in classed if classes[facet] == name])
    return counts


def _count_links(links: Sequence[Judged]) -> Counts:
    gold = [link for link in links if link.gold]
    predicted = [link for link in links if link.predicted]
    right = [link for link in gold if link.predicted]
    return Counts(len(right), len(predicted), len(right), len(gold))


def _class_json(counts: Counts) -> dict[str, float]:
    return as_json(counts) | {"right": counts.correct, "gold": counts.gold, "predicted": counts.predicted}
