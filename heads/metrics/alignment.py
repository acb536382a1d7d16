"""Which predicted mention stands for which gold one, as the CorefUD scorer decides it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from heads.metrics.counts import match
from heads.metrics.entities import span
from heads.metrics.matching import best_matching
from storage.document import Document, Mention
from storage.formats.columns.nodes import Nodes

Match = Literal["exact", "head", "partial"]
_Node = tuple[int, int, str]
"""The words before a node, 0 for an empty node or else 1, and an empty node's sentence and id."""

_LABELLED_WEIGHT = 10
"""Of a zero's dependencies with their relations, against its parents alone."""


@dataclass(frozen=True)
class Marked:
    """A mention's nodes. Under head match, two of the same nodes are the same only if they have one `identity` too."""

    nodes: tuple[_Node, ...]
    identity: _Node | None
    head: _Node = field(compare=False)
    zero: tuple[int, frozenset[str]] | None = field(compare=False)
    """If its head is an empty node: the sentence, and each `parent:relation`."""


def keys_of(documents: Iterable[Document], how: Match) -> Iterator[Callable[[Mention], Hashable]]:
    """For each document, what identifies a mention of it."""
    all_nodes = list(map(Nodes, documents))
    is_plain = how == "exact" and all(len(nodes.all) == len(nodes.document.words) for nodes in all_nodes)
    return (span if is_plain else _marker(nodes, how) for nodes in all_nodes)


def _marker(nodes: Nodes, how: Match) -> Callable[[Mention], Hashable]:
    names, words = list[_Node](), 0
    for node in nodes.all:
        names.append((words, 0, f"{node.sentence}:{node.id}") if node.word is None else (words, 1, ""))
        words += node.word is not None

    def marked(mention: Mention) -> Hashable:
        if not (places := nodes.places(mention)):
            return span(mention)
        node = nodes.all[head := places[nodes.head(mention)]]
        zero = (node.sentence, frozenset(node.dependencies.split("|")) - {"_"}) if node.word is None else None
        return Marked(
            tuple(names[place] for place in places), names[head] if how == "head" else None, names[head], zero
        )

    return marked


def align(gold: Collection[Hashable], predicted: Collection[Hashable], how: Match) -> dict[Hashable, Hashable]:
    """Each gold mention's predicted one, if any: zeros by their dependencies, then the same, then the like."""
    pairs = _best(gold, predicted, _zero_likeness, lambda each: [each.zero[0]] if each.zero else [])
    free = set(predicted) - set(pairs.values())
    pairs |= {each: each for each in gold if each not in pairs and each in free}
    if how != "exact":
        left = [each for each in gold if each not in pairs], free - set(pairs.values())
        pairs |= _best(*left, _head_likeness if how == "head" else _partial_likeness, lambda each: each.nodes)
    return pairs


def _best(
    gold: Iterable[Hashable],
    predicted: Iterable[Hashable],
    likeness: Callable[[Marked, Marked], float],
    places: Callable[[Marked], Iterable[Hashable]],
) -> dict[Hashable, Hashable]:
    """Only mentions that share one of their `places` are compared. A tie goes to the earlier ones."""
    ours, theirs = (
        sorted((x for x in side if isinstance(x, Marked)), key=lambda x: x.nodes) for side in (gold, predicted)
    )
    at: defaultdict[Hashable, list[int]] = defaultdict(list)
    for column, each in enumerate(theirs):
        for place in places(each):
            at[place].append(column)
    weights = {
        (row, column): weight - 1e-6 * (row + column) / (len(ours) + len(theirs))
        for row, each in enumerate(ours)
        for column in {column for place in places(each) for column in at[place]}
        if (weight := likeness(each, theirs[column]))
    }
    return {ours[row]: theirs[column] for row, column in best_matching(weights)}


def _zero_likeness(gold: Marked, predicted: Marked) -> float:
    assert gold.zero and predicted.zero
    parents = ({each.partition(":")[0] for each in side} for side in (gold.zero[1], predicted.zero[1]))
    return _LABELLED_WEIGHT * match(gold.zero[1], predicted.zero[1]).f1 + match(*parents).f1


def _head_likeness(gold: Marked, predicted: Marked) -> float:
    return len({*gold.nodes} & {*predicted.nodes}) / len(gold.nodes) if gold.head == predicted.head else 0


def _partial_likeness(gold: Marked, predicted: Marked) -> float:
    is_inside = gold.head in predicted.nodes and {*predicted.nodes} <= {*gold.nodes}
    return len(predicted.nodes) / len(gold.nodes) if is_inside else 0
