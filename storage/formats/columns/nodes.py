"""CorefUD's mentions are made of nodes: words, and the empty nodes between them, such as a dropped subject.

A mention of empty nodes alone is a null. One whose words do not say which empty nodes it has lists its ranges of nodes.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from storage.document import Document, Mention, Range, Sentence
from storage.formats.columns.blocks import WORD_ID, comment_value
from storage.formats.columns.carried import strings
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
    """Those of a document, in order."""

    def __init__(self, document: Document) -> None:
        self.document, self.all = document, list[Node]()
        self._starts = [0]
        for index, sentence in enumerate(document.sentences):
            self.all += _nodes(index, sentence, has_rows=document.meta.get("format") == "corefud")
            self._starts.append(len(self.all))
        self._of_words = [place for place, node in enumerate(self.all) if node.word is not None]
        comments = strings(document.sentences[0].meta, "comments") if document.sentences else []
        self._fields = (comment_value(comments, "global.entity") or "").split("-")[1:]

    def ranges(self, mention: Mention) -> Sequence[Range]:
        """Empty for a step, and for a null that has no nodes."""
        stated = mention.meta.get(NODES)
        if isinstance(stated, list) and stated and all(map(self._is_range, stated)):
            own = [(start, end) for start, end in stated]
            meant = self._in_words(mention_of(own))
            if (meant.kind, ranges(meant)) == (mention.kind, ranges(mention)):
                return own
        return self._around(mention) if mention.kind == "phrase" else []

    def places(self, mention: Mention) -> list[int]:
        return [place for start, end in self.ranges(mention) for place in range(start, end)]

    def head(self, mention: Mention) -> int:
        """Its place among the mention's nodes, from 0: as the file says, by syntax, or else by English word order."""
        nodes = [self.all[place] for place in self.places(mention)]
        stated = dict(zip(self._fields, str(mention.meta.get("attributes", "")).split("-"), strict=False)).get(
            "head", ""
        )
        if WORD_ID.fullmatch(stated) and len(stated) < 9 and 0 < int(stated) <= len(nodes):
            return int(stated) - 1
        words = {at: self.document.words[node.word].lower() for at, node in enumerate(nodes) if node.word is not None}
        inside = {node.id for node in nodes}
        if roots := [at for at in words if nodes[at].parent not in ("_", *inside)]:
            return min(roots, key=lambda at: (nodes[at].tag == "PUNCT", self._depth(nodes[at])))
        said = [at for at, word in words.items() if any(map(str.isalnum, word)) and word not in ("'s", "’s")]
        end = next((at for at, word in words.items() if word in AFTER_HEAD and said and at > said[0]), len(nodes))
        return max((at for at in said if at < end), default=0)

    def as_words(self) -> Document:
        """The document with a word for each node, and a phrase for each mention that has nodes."""
        sentences = [Sentence(*pair) for pair in zip(self._starts, self._starts[1:], strict=False)]
        mentions = []
        for mention in self.document.mentions:
            own = sentences[self.document.sentence_index(mention.start)]
            moved = mention_of(spans) if (spans := self.ranges(mention)) else Mention(own.start, own.end, mention.kind)
            mentions.append(replace(mention, start=moved.start, end=moved.end, kind=moved.kind, parts=moved.parts))
        words = ("_",) * len(self.all)
        return replace(self.document, words=words, sentences=tuple(sentences), mentions=tuple(mentions), offsets=())

    def annotated_as(self, other: Document) -> Document:
        """The document with the annotation of one that `as_words` gave."""
        mentions = []
        for mention in other.mentions:
            own, spans = self._in_words(mention), list(ranges(mention))
            stated = {NODES: list(map(list, spans))} if own.kind == "null" or self._around(own) != spans else {}
            mentions.append(replace(own, referring=mention.referring, meta={**mention.meta, **stated}))
        clusters, plurals = other.clusters, other.split_antecedents
        return replace(self.document, mentions=tuple(mentions), clusters=clusters, split_antecedents=plurals)

    def _around(self, phrase: Mention) -> list[Range]:
        return [(self._of_words[start], self._of_words[end - 1] + 1) for start, end in ranges(phrase)]

    def _in_words(self, mention: Mention) -> Mention:
        spans = [(bisect_left(self._of_words, a), bisect_left(self._of_words, b)) for a, b in ranges(mention)]
        if worded := [(start, end) for start, end in spans if start < end]:
            return mention_of(worded, meta=mention.meta)
        sentence = self.document.sentences[self.all[mention.start].sentence]
        return Mention(sentence.start, sentence.end, "null", meta=mention.meta)

    def _is_range(self, value: object) -> bool:
        match value:
            case [int(start), int(end)]:
                return 0 <= start < end <= len(self.all)
        return False

    def _depth(self, node: Node) -> int:
        parents = {each.id: each.parent for each in self.all[slice(*self._starts[node.sentence : node.sentence + 2])]}
        depth, id = 0, node.parent
        while id in parents:
            depth, id = depth + 1, parents.pop(id)
        return depth


def _nodes(index: int, sentence: Sentence, *, has_rows: bool) -> list[Node]:
    rows = [row.split("\t") for row in strings(sentence.meta, "rows")] if has_rows else []
    words = iter(span := range(sentence.start, sentence.end))
    if any(len(row) != 10 for row in rows) or sum(bool(WORD_ID.fullmatch(row[0])) for row in rows) != len(span):
        return [Node(index, word) for word in span]
    return [
        Node(index, next(words) if WORD_ID.fullmatch(row[0]) else None, row[0], row[3], row[6], row[8])
        for row in rows
        if is_node(row)
    ]


def is_node(row: Sequence[str]) -> bool:
    """A multiword token is none."""
    return "-" not in row[0]
