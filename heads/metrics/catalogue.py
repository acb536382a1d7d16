"""The metrics, and their names in results.

To add one, write the function that counts it for one document, and give it a row in one of the two tables here. It is
then in the table and the JSON of `score`. Grids and the bootstrap use those that `heads/tasks.py` names.

A row stands for one set of counts, so three metrics are in neither table. The relations have a set for each label of
the corpus, and are counted in `links`. BLANC is a mean over two sets and CoNLL over three, and both are in `clusters`.
The metrics of a recipe's flow are shown only where gold has one, and are in `flow`.
Likewise that of key steps, in `steps`, is shown only where gold has talk.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from heads.metrics import overlap
from heads.metrics.counts import Counts, match
from heads.metrics.flow import FLOW_METRICS
from heads.metrics.verdicts import End, end_at, labelled_links
from storage.document import Document
from storage.formats.recipe_vtt.arguments import RELATIONS

OVERALL = "overall"
"""Stands beside the relation labels, for all of them together."""
UNLINKED = "none"
"""Stands beside the relation labels, for a pair that has no link."""


@dataclass(frozen=True)
class LinkMetric:
    title: str
    count: Callable[[Document, Document], Counts]
    """Is given a gold document and its prediction."""


@dataclass(frozen=True)
class ClusterMetric:
    title: str
    count: overlap.Metric
    count_members: overlap.Metric | None = None
    """What compares the members of two split antecedents, where `count` itself cannot."""


def count_mentions(gold: Document, predicted: Document) -> Counts:
    """Phrases and nulls. Steps are given, so they are not scored."""

    def mentions(document: Document) -> set[End]:
        return {end_at(mention) for mention in document.mentions if mention.kind != "step"}

    return match(mentions(gold), mentions(predicted))


def count_links(gold: Document, predicted: Document) -> Counts:
    """Pairs of an anaphor and an antecedent, whatever their relation."""

    def pairs(document: Document) -> set[tuple[End, End]]:
        return {(link.anaphor, link.antecedent) for link in labelled_links(document)}

    return match(pairs(gold), pairs(predicted))


LINK_METRICS = {
    "mentions": LinkMetric("mentions", count_mentions),
    "links": LinkMetric("links", count_links),
}

CLUSTER_METRICS = {
    "muc": ClusterMetric("MUC", overlap.muc, count_members=overlap.muc_with_singletons),
    "bcub": ClusterMetric("B-cubed", overlap.b_cubed),
    "ceafe": ClusterMetric("CEAF-e", overlap.ceaf_e),
    "ceafm": ClusterMetric("CEAF-m", overlap.ceaf_m),
    "lea": ClusterMetric("LEA", overlap.lea),
}

_OTHER_TITLES = {
    "key_steps": "key steps",
    "relations_alone": "relations alone",
    "markables": "all markables",
    "conll": "CoNLL",
    "blanc": "BLANC",
}


def title(metric: str) -> str:
    """What a table calls a metric. For a path such as `relations.bridging`, that is the title of its first part."""
    name = metric.partition(".")[0]
    if name in LINK_METRICS:
        return LINK_METRICS[name].title
    if name in CLUSTER_METRICS:
        return CLUSTER_METRICS[name].title
    return (FLOW_METRICS | _OTHER_TITLES).get(name, name)


def label_of(metric: str) -> str | None:
    """The relation label that a path such as `relations.bridging` scores, if it is of one label."""
    label = metric.partition(".")[2]
    return label if label and label != OVERALL else None


def listed(gold: Iterable[str], predicted: Iterable[str] = ()) -> list[str]:
    """The relation labels of a result: each once, by the alphabet.

    A corpus with no labels but those of the recipe format lists all three first, so that its results have the same
    keys however small it is.
    """
    gold_labels = set(gold)
    first = list(RELATIONS.values()) if gold_labels.issubset(RELATIONS.values()) else []
    others = gold_labels.union(predicted).difference(first)
    return first + sorted(others, key=lambda label: (label.casefold(), label))


def apart_from(word: str, label: str) -> str:
    """The key of a relation label in a table where `word` is taken. No two labels get the same."""
    collides = re.fullmatch(rf"{word}( \(label\))*", label)
    return f"{label} (label)" if collides else label
