"""Lay mentions out as brackets, leaving out those that a format's brackets would turn into other mentions."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from storage.document import Document, Range
from storage.formats.linking import ranges


class Bracket(NamedTuple):
    """One range of a mention: the `part`-th of its `parts`, counted from 1."""

    mention: int
    part: int
    parts: int


@dataclass
class Cell:
    """The brackets at one word: those that close, innermost first; that open, outermost first; and that do both."""

    closing: list[Bracket] = field(default_factory=list)
    opening: list[Bracket] = field(default_factory=list)
    single: list[Bracket] = field(default_factory=list)


def entity_numbers(document: Document) -> dict[int, int]:
    """Each phrase's cluster, by the phrase's index. One that is in no cluster gets a number of its own."""
    clustered: dict[int, int] = {}
    for number, cluster in enumerate(document.clusters):
        for index in cluster:
            clustered.setdefault(index, number)
    phrases = [index for index, mention in enumerate(document.mentions) if mention.kind == "phrase"]
    alone = [index for index in phrases if index not in clustered]
    numbers = clustered | {index: number for number, index in enumerate(alone, len(document.clusters))}
    return {index: numbers[index] for index in phrases}


class _Nesting:
    """Ranges of which none crosses another."""

    def __init__(self) -> None:
        self._latest_end: dict[int, int] = {}  # by the start of the ranges
        self._earliest_start: dict[int, int] = {}  # by their end

    def is_crossed_by(self, span: Range) -> bool:
        start, end = span
        return any(
            self._latest_end.get(inside, end) > end or self._earliest_start.get(inside, start) < start
            for inside in range(start + 1, end)
        )

    def add(self, span: Range) -> None:
        start, end = span
        self._latest_end[start] = max(end, self._latest_end.get(start, end))
        self._earliest_start[end] = min(start, self._earliest_start.get(end, start))


def nestable(document: Document, labels: Mapping[int, Hashable], lost: Counter[str], *, may_touch: bool) -> list[int]:
    """The mentions of `labels` that remain when, of two with one label that cross, the less probable is dropped.

    With `may_touch`, one mention can end on the word on which another starts, since closing brackets are read first.
    """
    nestings: defaultdict[Hashable, _Nesting] = defaultdict(_Nesting)
    kept = []
    for index in sorted(labels, key=lambda index: -(document.mentions[index].probability or 0)):
        nesting = nestings[labels[index]]
        spans = [(start, end - 1 if may_touch else end) for start, end in ranges(document.mentions[index])]
        if any(map(nesting.is_crossed_by, spans)):
            lost["mentions that cross another"] += 1
            continue
        kept.append(index)
        for span in spans:
            nesting.add(span)
    return sorted(kept)


def cells(document: Document, indexes: Iterable[int]) -> defaultdict[int, Cell]:
    """The brackets of these mentions, by word."""
    spans = []
    for index in indexes:
        parts = ranges(document.mentions[index])
        spans += [(start, end, Bracket(index, part, len(parts))) for part, (start, end) in enumerate(parts, 1)]
    by_word: defaultdict[int, Cell] = defaultdict(Cell)
    for start, end, bracket in sorted(spans, key=lambda span: (span[0], -span[1])):
        if end - start == 1:
            by_word[start].single.append(bracket)
        else:
            by_word[start].opening.append(bracket)
            by_word[end - 1].closing.insert(0, bracket)
    return by_word


def writable_plurals(document: Document, written: set[int], lost: Counter[str]) -> list[tuple[int, int]]:
    """The split antecedents between clusters that are written, but for cycles, which official scorers never leave."""
    members: defaultdict[int, set[int]] = defaultdict(set)
    for plural, member in document.split_antecedents:
        if {plural, member} <= written and plural not in _with_all_members(member, members):
            members[plural].add(member)
        else:
            lost["split antecedents"] += 1
    return sorted((plural, member) for plural in members for member in members[plural])


def _with_all_members(entity: int, members: Mapping[int, set[int]]) -> set[int]:
    found = {entity}
    waiting = [entity]
    while waiting:
        fresh = members.get(waiting.pop(), set()) - found
        found |= fresh
        waiting += fresh
    return found
