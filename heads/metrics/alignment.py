"""Which predicted mention stands for which gold one, as the CorefUD scorer decides it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from heads.metrics.counts import match
from heads.metrics.entities import span
from heads.metrics.matching import best_matching
from storage.document import Document, Mention
from storage.formats.columns.nodes import Nodes

Match = Literal["exact", "head", "partial"]
MentionKey = Callable[[Mention], Hashable]
"""Gives what identifies a mention, so that equal keys are an exact match."""

_TIE_BREAK = 1e-6
_LABELLED_WEIGHT = 10
"""Of a zero's dependencies with their relations, against its parents alone."""


class _Place(NamedTuple):
    """Names a word or an empty node alike in two documents that have the same words but other empty nodes."""

    words_before: int
    is_word: bool
    empty_id: str = ""


class _Zero(NamedTuple):
    """An empty node's sentence, and each of its dependencies as `parent:relation`."""

    sentence: int
    dependencies: frozenset[str]

    @property
    def parents(self) -> set[str]:
        return {dependency.partition(":")[0] for dependency in self.dependencies}


@dataclass(frozen=True)
class _Marked:
    """A mention's nodes. Under head match, two of the same nodes are the same only if they have one `identity` too."""

    nodes: tuple[_Place, ...]
    identity: _Place | None
    head: _Place = field(compare=False)
    zero: _Zero | None = field(compare=False)
    """Set if its head is an empty node."""


def mention_keys(gold: Document, predicted: Document, how: Match) -> tuple[MentionKey, MentionKey]:
    """What identifies a mention in each of two documents. Its ranges do, unless heads or empty nodes matter."""
    gold_nodes = Nodes(gold)
    predicted_nodes = Nodes(predicted)
    has_empty_nodes = len(gold_nodes.all) != len(gold.words) or len(predicted_nodes.all) != len(predicted.words)
    if how == "exact" and not has_empty_nodes:
        return span, span
    return _marker(gold_nodes, how), _marker(predicted_nodes, how)


def _marker(nodes: Nodes, how: Match) -> MentionKey:
    places = []
    words_before = 0
    for node in nodes.all:
        if node.word is None:
            places.append(_Place(words_before, is_word=False, empty_id=f"{node.sentence}:{node.id}"))
        else:
            places.append(_Place(words_before, is_word=True))
            words_before += 1

    def mark(mention: Mention) -> Hashable:
        indices = nodes.places(mention)
        if not indices:
            return span(mention)
        head_index = indices[nodes.head(mention)]
        head = nodes.all[head_index]
        zero = None
        if head.word is None:
            zero = _Zero(head.sentence, frozenset(head.dependencies.split("|")) - {"_"})
        return _Marked(
            nodes=tuple(places[index] for index in indices),
            identity=places[head_index] if how == "head" else None,
            head=places[head_index],
            zero=zero,
        )

    return mark


def align(gold: Collection[Hashable], predicted: Collection[Hashable], how: Match) -> dict[Hashable, Hashable]:
    """Each gold mention's predicted one, if any: zeros by their dependencies, then the same, then the like."""
    pairs = _best_pairs(gold, predicted, _zero_likeness, near=_sentence_of_zero)
    free = set(predicted) - set(pairs.values())
    for mention in gold:
        if mention not in pairs and mention in free:
            pairs[mention] = mention
            free.remove(mention)
    if how != "exact":
        unpaired = [mention for mention in gold if mention not in pairs]
        likeness = _head_likeness if how == "head" else _partial_likeness
        pairs |= _best_pairs(unpaired, free, likeness, near=lambda mention: mention.nodes)
    return pairs


def _best_pairs(
    gold: Iterable[Hashable],
    predicted: Iterable[Hashable],
    likeness: Callable[[_Marked, _Marked], float],
    near: Callable[[_Marked], Iterable[Hashable]],
) -> dict[Hashable, Hashable]:
    """Only mentions that are `near` the same thing are compared. A tie goes to the earlier ones."""
    rows = _marked_in_order(gold)
    columns = _marked_in_order(predicted)
    columns_near: defaultdict[Hashable, list[int]] = defaultdict(list)
    for column, mention in enumerate(columns):
        for place in near(mention):
            columns_near[place].append(column)

    weights = {}
    for row, mention in enumerate(rows):
        candidates = {column for place in near(mention) for column in columns_near[place]}
        for column in candidates:
            weight = likeness(mention, columns[column])
            if weight:
                weights[row, column] = weight - _TIE_BREAK * (row + column) / (len(rows) + len(columns))
    return {rows[row]: columns[column] for row, column in best_matching(weights)}


def _marked_in_order(mentions: Iterable[Hashable]) -> list[_Marked]:
    marked = [mention for mention in mentions if isinstance(mention, _Marked)]
    return sorted(marked, key=lambda mention: mention.nodes)


def _sentence_of_zero(mention: _Marked) -> list[int]:
    return [mention.zero.sentence] if mention.zero else []


def _zero_likeness(gold: _Marked, predicted: _Marked) -> float:
    assert gold.zero and predicted.zero
    labelled = match(gold.zero.dependencies, predicted.zero.dependencies)
    unlabelled = match(gold.zero.parents, predicted.zero.parents)
    return _LABELLED_WEIGHT * labelled.f1 + unlabelled.f1


def _head_likeness(gold: _Marked, predicted: _Marked) -> float:
    if gold.head != predicted.head:
        return 0
    return len(set(gold.nodes) & set(predicted.nodes)) / len(gold.nodes)


def _partial_likeness(gold: _Marked, predicted: _Marked) -> float:
    is_inside = gold.head in predicted.nodes and set(predicted.nodes) <= set(gold.nodes)
    return len(predicted.nodes) / len(gold.nodes) if is_inside else 0
