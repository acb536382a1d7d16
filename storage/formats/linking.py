"""What the formats share that give links between ranges of words, with any labels."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from storage.document import Document, Link, Mention, Range
from storage.formats.textfile import TextFile
from storage.unlabelled import UNRESOLVED_LINKS


def ranges(mention: Mention) -> Sequence[Range]:
    """One, or several for a discontinuous mention."""
    return sorted(mention.parts) or [(mention.start, mention.end)]


def mention_of(spans: Iterable[Range], **fields: Any) -> Mention:
    """A phrase, which is discontinuous if it has several ranges."""
    parts = tuple(sorted(set(spans)))
    return Mention(parts[0][0], max(end for _, end in parts), parts=parts if len(parts) > 1 else (), **fields)


def text_order(mention: Mention) -> tuple[int, int, tuple[Range, ...]]:
    """Sorts mentions by their start, the longer first."""
    return mention.start, -mention.end, mention.parts


class LinkedMentions:
    """Gathers a document's links. Their order is that of the text, so that a file's own order changes nothing."""

    def __init__(self, file: TextFile) -> None:
        self._file = file
        self._links: set[tuple[Mention, Mention, str]] = set()
        self._unresolved = 0

    def link(self, line: int, name: str, anaphor: Mention, antecedent: Mention, label: str) -> None:
        """`name` is what a fault calls the link."""
        if anaphor == antecedent:
            self.leave_out(line, f"{name} joins a mention to itself")
        elif (anaphor, antecedent, label) in self._links:
            self._file.fault(line, f"{name} is given twice, and is kept once")
        else:
            self._links.add((anaphor, antecedent, label))

    def leave_out(self, line: int, cause: str) -> None:
        self._file.fault(line, f"{cause}, and is left out")
        self._unresolved += 1

    def annotate(self, document: Document) -> Document:
        """The document with the links, and with those of their ends that it lacks among its mentions."""
        ends = {end for anaphor, antecedent, _ in self._links for end in (anaphor, antecedent)}
        mentions = (*document.mentions, *sorted(ends.difference(document.mentions), key=text_order))
        indexes = {mention: index for index, mention in enumerate(mentions)}
        links = sorted((indexes[anaphor], indexes[antecedent], label) for anaphor, antecedent, label in self._links)
        meta = {**document.meta, UNRESOLVED_LINKS: self._unresolved} if self._unresolved else document.meta
        return replace(document, mentions=mentions, links=tuple(Link(*link) for link in links), meta=meta)


def writable_links(document: Document, lost: Counter[str]) -> Iterator[Link]:
    """The links between phrases."""
    for link in document.links:
        if document.mentions[link.anaphor].kind == document.mentions[link.antecedent].kind == "phrase":
            yield link
        else:
            lost["links of steps and nulls"] += 1
