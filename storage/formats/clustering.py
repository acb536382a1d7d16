"""Gather a document's mentions and clusters from brackets that open and close at its words."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any

from storage.document import Document, Mention, Range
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


class ClusteredMentions:
    """A bracket closes the latest open one with the same `label`, which a format may leave out."""

    def __init__(self, file: TextFile) -> None:
        self._file = file
        self._markables: dict[Markable, None] = {}  # an ordered set
        self._open: defaultdict[Hashable, list[tuple[Markable, int]]] = defaultdict(list)
        self._members: list[tuple[int, str, str]] = []

    def open(self, markable: Markable, start: int, *, label: Hashable = None) -> None:
        self._markables[markable] = None
        self._open[label].append((markable, start))

    def close(self, line: int, end: int, *, label: Hashable = None, markable: Markable | None = None) -> None:
        """Close the latest bracket that was opened with this label, or the one of this markable."""
        stack = self._open[label]
        for index in reversed(range(len(stack))):
            opened, start = stack[index]
            if markable is None or markable is opened:
                del stack[index]
                if start < end:
                    opened.ranges.append((start, end))
                else:
                    self._file.fault(line, "a mention has no words, and is left out")
                return
        self._file.fault(line, "a bracket closes that was never opened")

    def add_member(self, line: int, plural: str, member: str) -> None:
        """Record a split antecedent: one entity is a member of another."""
        self._members.append((line, plural, member))

    def annotate(self, document: Document) -> Document:
        """Mentions come in the order of the text, the longer first, and clusters in that of their first mentions."""
        for stack in self._open.values():
            for markable, _ in stack:
                self._file.fault(markable.line, "a bracket is never closed, so its mention is left out")
        mentions: list[Mention] = []
        clusters: defaultdict[str, list[int]] = defaultdict(list)
        seen = set()
        for markable in sorted((markable for markable in self._markables if markable.ranges), key=_text_order):
            mention = mention_of(markable.ranges, referring=markable.referring, meta=markable.meta)
            words = mention.start, mention.end, mention.parts
            if words in seen:
                self._file.fault(markable.line, "the same words are marked twice; scores count them once")
            seen.add(words)
            if mention.referring:
                clusters[markable.entity].append(len(mentions))
            mentions.append(mention)
        return replace(
            document,
            mentions=tuple(mentions),
            clusters=tuple(map(tuple, clusters.values())),
            split_antecedents=self._split_antecedents(list(clusters)),
        )

    def _split_antecedents(self, entities: list[str]) -> tuple[tuple[int, int], ...]:
        numbers = {entity: number for number, entity in enumerate(entities)}
        pairs = set()
        for line, plural, member in self._members:
            if plural != member and plural in numbers and member in numbers:
                pairs.add((numbers[plural], numbers[member]))
            else:
                self._file.fault(line, f"{member} as a member of {plural} is left out: it needs two referring entities")
        return tuple(sorted(pairs))


def _text_order(markable: Markable) -> tuple[int, int]:
    return min(start for start, _ in markable.ranges), -max(end for _, end in markable.ranges)
