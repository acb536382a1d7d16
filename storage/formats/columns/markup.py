"""Gather a document's mentions and clusters from the brackets that open and close on its rows."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any

from storage.document import Document, Range
from storage.formats.linking import mention_of
from storage.formats.textfile import TextFile


@dataclass(eq=False)
class Markable:
    """A mention as its file names it. It has a range for each pair of brackets."""

    line: int
    entity: str
    referring: bool = True
    meta: dict[str, Any] = field(default_factory=dict)
    ranges: list[Range] = field(default_factory=list)


class Markup:
    def __init__(self, file: TextFile) -> None:
        self._file = file
        self._markables: dict[Markable, None] = {}
        self._open: defaultdict[Hashable, list[tuple[Markable, int]]] = defaultdict(list)
        self._plurals: list[tuple[int, str, str]] = []

    def open(self, markable: Markable, start: int, *, label: Hashable = None) -> None:
        self._markables[markable] = None
        self._open[label].append((markable, start))

    def close(self, line: int, end: int, *, label: Hashable = None, markable: Markable | None = None) -> None:
        """Close the latest bracket that was opened with this label, or the one of this markable."""
        stack = self._open[label]
        index = next((at for at in reversed(range(len(stack))) if markable in (None, stack[at][0])), None)
        if index is None:
            self._file.fault(line, "a bracket closes that was never opened")
            return
        closed, start = stack.pop(index)
        if start < end:
            closed.ranges.append((start, end))
        else:
            self._file.fault(line, "a mention has no words, and is left out")

    def add_member(self, line: int, plural: str, member: str) -> None:
        self._plurals.append((line, plural, member))

    def annotate(self, document: Document) -> Document:
        """Mentions come in the order of the text, the longer first, and clusters in that of their first mentions."""
        for stack in self._open.values():
            for markable, _ in stack:
                self._file.fault(markable.line, "a bracket is never closed, so its mention is left out")
        marked = [each for each in self._markables if each.ranges]
        found = [(mention_of(each.ranges, referring=each.referring, meta=each.meta), each) for each in marked]
        found.sort(key=lambda pair: (pair[0].start, -pair[0].end))
        clusters, seen = defaultdict(list), set()
        for index, (mention, markable) in enumerate(found):
            if (span := (mention.start, mention.end, mention.parts)) in seen:
                self._file.fault(markable.line, "the same words are marked twice; scores count them once")
            seen.add(span)
            if mention.referring:
                clusters[markable.entity].append(index)
        numbers = {entity: number for number, entity in enumerate(clusters)}
        split_antecedents = set()
        for line, plural, member in self._plurals:
            if plural != member and plural in numbers and member in numbers:
                split_antecedents.add((numbers[plural], numbers[member]))
            else:
                self._file.fault(line, f"{member} as a member of {plural} is left out: it needs two referring entities")
        return replace(
            document,
            mentions=tuple(mention for mention, _ in found),
            clusters=tuple(map(tuple, clusters.values())),
            split_antecedents=tuple(sorted(split_antecedents)),
        )
