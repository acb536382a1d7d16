"""Lay mentions out as brackets, leaving out those that a format's brackets would turn into other mentions."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from storage.document import Document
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
    clustered = {index: number for number, cluster in reversed(list(enumerate(document.clusters))) for index in cluster}
    phrases = [index for index, mention in enumerate(document.mentions) if mention.kind == "phrase"]
    alone = [index for index in phrases if index not in clustered]
    numbers = clustered | {index: number for number, index in enumerate(alone, len(document.clusters))}
    return {index: numbers[index] for index in phrases}


def nestable(
    document: Document,
    indexes: Iterable[int],
    lost: Counter[str],
    *,
    label: Callable[[int], Hashable] = lambda index: None,
    may_touch: bool = True,
) -> list[int]:
    """The mentions that remain when, of two with the same label that cross, the less probable one is dropped.

    With `may_touch`, one mention can end on the word on which another starts, since closing brackets are read first.
    """
    latest_end: dict[tuple[Hashable, int], int] = {}
    earliest_start: dict[tuple[Hashable, int], int] = {}
    kept = []
    for index in sorted(indexes, key=lambda index: -(document.mentions[index].probability or 0)):
        name, spans = label(index), [(start, end - may_touch) for start, end in ranges(document.mentions[index])]
        if any(
            latest_end.get((name, inside), end) > end or earliest_start.get((name, inside), start) < start
            for start, end in spans
            for inside in range(start + 1, end)
        ):
            lost["mentions that cross another"] += 1
            continue
        kept.append(index)
        for start, end in spans:
            latest_end[name, start] = max(end, latest_end.get((name, start), end))
            earliest_start[name, end] = min(start, earliest_start.get((name, end), start))
    return sorted(kept)


def cells(document: Document, indexes: Iterable[int]) -> defaultdict[int, Cell]:
    """The brackets of these mentions, by word."""
    spans = [
        (start, end, Bracket(index, part, len(parts)))
        for index in indexes
        for parts in [ranges(document.mentions[index])]
        for part, (start, end) in enumerate(parts, 1)
    ]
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
        below, waiting = {member}, [member]
        while waiting:
            fresh = members[waiting.pop()] - below
            below |= fresh
            waiting += fresh
        if {plural, member} <= written and plural not in below:
            members[plural].add(member)
        else:
            lost["split antecedents"] += 1
    return sorted((plural, member) for plural in members for member in members[plural])
