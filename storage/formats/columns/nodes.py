"""CorefUD's mentions are made of nodes: words, and the empty nodes between them, such as a dropped subject.

A mention of empty nodes alone is a null. One whose words do not say which empty nodes it has lists its ranges of nodes.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count, pairwise
from typing import NamedTuple

from storage.document import Document, Mention, Range, Sentence
from storage.formats.columns.blocks import comment_value, is_word
from storage.formats.columns.carried import carried_lines, carried_rows
from storage.formats.linking import mention_of, ranges
from storage.lexicon import AFTER_HEAD

NODES = "nodes"
"""The key in a mention's `meta`."""


class Node(NamedTuple):
    """`word` indexes the document's words. The rest are columns, or `_` where the document has none."""

    sentence: int
    word: int | None
    id: str = "_"
    tag: str = "_"
    parent: str = "_"
    dependencies: str = "_"


class Nodes:
    """Those of a document, in order. A node's place is its index in `all`."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.all: list[Node] = []
        self._sentence_starts = [0]
        for index, sentence in enumerate(document.sentences):
            rows = carried_rows(sentence) if document.meta.get("format") == "corefud" else []
            self.all += _nodes_of(index, sentence, rows)
            self._sentence_starts.append(len(self.all))
        self._word_places = [place for place, node in enumerate(self.all) if node.word is not None]
        comments = carried_lines(document.sentences[0].meta, "comments") if document.sentences else []
        self._attribute_names = (comment_value(comments, "global.entity") or "").split("-")[1:]

    def ranges(self, mention: Mention) -> Sequence[Range]:
        """A mention's ranges of nodes. There are none for a step, and for a null that lists none."""
        listed = mention.meta.get(NODES)
        if isinstance(listed, list) and listed and all(map(self._is_range, listed)):
            spans = [(start, end) for start, end in listed]
            meant = self._in_words(mention_of(spans))
            if meant.kind == mention.kind and ranges(meant) == ranges(mention):
                return spans
        return self._in_nodes(mention) if mention.kind == "phrase" else []

    def places(self, mention: Mention) -> list[int]:
        return [place for start, end in self.ranges(mention) for place in range(start, end)]

    def head(self, mention: Mention) -> int:
        """Its index among the mention's nodes: as the file says, by syntax, or else by English word order."""
        nodes = [self.all[place] for place in self.places(mention)]
        values = str(mention.meta.get("attributes", "")).split("-")
        stated = dict(zip(self._attribute_names, values, strict=False)).get("head", "")
        if re.fullmatch(r"[0-9]{1,8}", stated) and 0 < int(stated) <= len(nodes):
            return int(stated) - 1
        words = {index: self.document.words[node.word] for index, node in enumerate(nodes) if node.word is not None}
        ids = {node.id for node in nodes}
        roots = [index for index in words if nodes[index].parent != "_" and nodes[index].parent not in ids]
        if roots:
            return min(roots, key=lambda index: (nodes[index].tag == "PUNCT", self._depth(nodes[index])))
        return _head_by_word_order(words)

    def as_words(self) -> Document:
        """The document with a word for each node, and a phrase for each mention that has nodes."""
        sentences = [Sentence(start, end) for start, end in pairwise(self._sentence_starts)]
        mentions = []
        for mention in self.document.mentions:
            if spans := self.ranges(mention):
                moved = mention_of(spans)
            else:
                sentence = sentences[self.document.sentence_index(mention.start)]
                moved = Mention(sentence.start, sentence.end, mention.kind)
            mentions.append(replace(mention, start=moved.start, end=moved.end, kind=moved.kind, parts=moved.parts))
        words = ("_",) * len(self.all)
        return replace(self.document, words=words, sentences=tuple(sentences), mentions=tuple(mentions), offsets=())

    def annotated_as(self, in_nodes: Document) -> Document:
        """The document with the annotation of one that `as_words` gave."""
        mentions = []
        for mention in in_nodes.mentions:
            in_words = self._in_words(mention)
            meta = dict(mention.meta)
            if in_words.kind == "null" or self._in_nodes(in_words) != list(ranges(mention)):
                meta[NODES] = [list(span) for span in ranges(mention)]
            mentions.append(replace(in_words, referring=mention.referring, meta=meta))
        return replace(
            self.document,
            mentions=tuple(mentions),
            clusters=in_nodes.clusters,
            split_antecedents=in_nodes.split_antecedents,
        )

    def _in_nodes(self, phrase: Mention) -> list[Range]:
        """From the first word of each range to its last, with the empty nodes between."""
        return [(self._word_places[start], self._word_places[end - 1] + 1) for start, end in ranges(phrase)]

    def _in_words(self, mention: Mention) -> Mention:
        places = self._word_places
        spans = [(bisect_left(places, start), bisect_left(places, end)) for start, end in ranges(mention)]
        with_words = [(start, end) for start, end in spans if start < end]
        if with_words:
            return mention_of(with_words, meta=mention.meta)
        sentence = self.document.sentences[self.all[mention.start].sentence]
        return Mention(sentence.start, sentence.end, "null", meta=mention.meta)

    def _is_range(self, value: object) -> bool:
        match value:
            case [int(start), int(end)]:
                return 0 <= start < end <= len(self.all)
        return False

    def _depth(self, node: Node) -> int:
        start, end = self._sentence_starts[node.sentence : node.sentence + 2]
        parents = {other.id: other.parent for other in self.all[start:end]}
        depth = 0
        ancestor = node.parent
        while ancestor in parents:
            ancestor = parents.pop(ancestor)  # Popping ends a walk through a tree that has a cycle.
            depth += 1
        return depth


def is_node(row: Sequence[str]) -> bool:
    """A multiword token is none."""
    return "-" not in row[0]


def _nodes_of(index: int, sentence: Sentence, rows: Sequence[Sequence[str]]) -> Iterator[Node]:
    if not rows:
        yield from (Node(index, word) for word in range(sentence.start, sentence.end))
    words = count(sentence.start)
    for row in filter(is_node, rows):
        word = next(words) if is_word(row) else None
        yield Node(index, word, id=row[0], tag=row[3], parent=row[6], dependencies=row[8])


def _head_by_word_order(words: dict[int, str]) -> int:
    """The last word before a preposition, a relative pronoun or a comma."""
    head = None
    for index, written in words.items():
        word = written.lower()
        if head is not None and word in AFTER_HEAD:
            break
        if any(map(str.isalnum, word)) and word not in ("'s", "’s"):
            head = index
    return head or 0
