"""Mentions that JSON Lines gives as strings, such as `{"sentence": 3, "text": "the dough"}`, become ranges of words."""

import json
from collections.abc import Sequence
from typing import Any
from unicodedata import normalize

from storage.document import Document, Range
from storage.formats.textfile import TextFile
from storage.unlabelled import UNPLACED_LINKS

Record = dict[str, Any]

ANNOTATION = ("mentions", "links", "clusters", "split_antecedents")
"""The keys of a line that hold mentions, or point at them."""

_PLACE_KEYS = ("sentence", "text", "occurrence")
_ENDS = ("anaphor", "antecedent")


def has_quotes(record: Record) -> bool:
    """Whether a line gives any mention by its sentence. One that is malformed is left to the usual checks."""
    mentions, links, clusters = (record.get(key, []) for key in ("mentions", "links", "clusters"))
    if not (_is_list(mentions, dict) and _is_list(links, dict) and _is_list(clusters, list)):
        return False
    ends = [link.get(end) for link in links for end in _ENDS]
    members = [member for cluster in clusters for member in cluster]
    return any(map(_is_quote, [*mentions, *ends, *members]))


def with_ranges(file: TextFile, line: int, record: Record, text: Document) -> Record:
    """The line as if it had given ranges. `text` is its document without annotation.

    A string that has no one place is a fault. It is left out with its links, which are counted.
    """
    mentions = _Mentions(file, line, text, record.get("mentions", []))
    links = []
    for link in record.get("links", []):
        ends = {end: mentions.index_of(link[end]) for end in _ENDS if end in link}
        if not any(index is _LEFT_OUT for index in ends.values()):
            links.append(link | ends)

    clusters: list[list[object]] = []
    cluster_indexes = {}
    for old_index, cluster in enumerate(record.get("clusters", [])):
        members = [index for index in map(mentions.index_of, cluster) if index is not _LEFT_OUT]
        if members:
            cluster_indexes[old_index] = len(clusters)
            clusters.append(members)

    placed = record | {"mentions": mentions.kept, "links": links, "clusters": clusters}
    if len(clusters) < len(record.get("clusters", [])):
        placed["split_antecedents"] = _renumbered(record.get("split_antecedents", []), cluster_indexes)
    if unplaced := len(record.get("links", [])) - len(links):
        placed["meta"] = {**text.meta, UNPLACED_LINKS: unplaced}
    return placed


_LEFT_OUT = object()
"""Stands for the index of a mention that could not be placed."""


class _Mentions:
    """Gathers a line's mentions: those that it lists, and then those that its links and clusters spell out."""

    def __init__(self, file: TextFile, line: int, text: Document, listed: Sequence[Record]) -> None:
        self._file = file
        self._line = line
        self._text = text
        self.kept: list[Record] = []
        self._by_place: dict[str, int] = {}
        self._by_spelling: dict[str, object] = {}
        self._listed = [self._add(mention) for mention in listed]

    def index_of(self, end: object) -> object:
        """The index in `kept` of a mention, which is given as an index into the listed ones or is spelt out."""
        if isinstance(end, dict):
            return self._add(end)
        if type(end) is not int:
            return end
        if not 0 <= end < len(self._listed):
            cause = f"'{self._text.id}' points at mention {end}, but lists {len(self._listed)}"
            raise self._file.error(self._line, f"{cause}. Count them from 0.")
        return self._listed[end]

    def _add(self, mention: Record) -> object:
        spelling = json.dumps(mention, sort_keys=True)
        if spelling not in self._by_spelling:
            placed = self._placed(mention) if _is_quote(mention) else mention
            self._by_spelling[spelling] = _LEFT_OUT if placed is None else self._keep(placed)
        return self._by_spelling[spelling]

    def _keep(self, mention: Record) -> int:
        """Two spellings of the same words are one mention."""
        place = json.dumps(
            [mention.get("start"), mention.get("end"), mention.get("kind", "phrase"), mention.get("parts")]
        )
        if place not in self._by_place:
            self._by_place[place] = len(self.kept)
            self.kept.append(mention)
        return self._by_place[place]

    def _placed(self, quote: Record) -> Record | None:
        try:
            start, end = _range_of(quote, self._text)
        except _NoPlaceError as error:
            self._file.fault(self._line, f"in '{self._text.id}', {error}, so the mention is left out with its links")
            return None
        return {key: value for key, value in quote.items() if key not in _PLACE_KEYS} | {"start": start, "end": end}


class _NoPlaceError(Exception):
    """Says why a quote names no one range of words."""


def _range_of(quote: Record, document: Document) -> Range:
    number, text, occurrence = (quote.get(key) for key in _PLACE_KEYS)
    if type(number) is not int or not 0 <= number < len(document.sentences):
        raise _NoPlaceError(f"{number!r} is not one of the sentences 0 to {len(document.sentences) - 1}")
    sentence = document.sentences[number]
    if quote.get("kind") in ("step", "null"):
        return sentence.start, sentence.end
    if not isinstance(text, str) or not text.strip():
        raise _NoPlaceError(f'a mention of sentence {number} has no text, and no "kind" of "null" or "step"')

    places = _occurrences(text, document.words[sentence.start : sentence.end])
    if not places:
        raise _NoPlaceError(f"'{text[:40]}' is not in sentence {number} (counted from 0)")
    if occurrence is None and len(places) > 1:
        raise _NoPlaceError(f"'{text[:40]}' occurs {len(places)} times in sentence {number} and has no \"occurrence\"")
    if occurrence is not None and not (type(occurrence) is int and 1 <= occurrence <= len(places)):
        raise _NoPlaceError(f"'{text[:40]}' has no occurrence {occurrence!r} in sentence {number} (counted from 1)")
    start, end = places[(occurrence or 1) - 1]
    return sentence.start + start, sentence.start + end


def _occurrences(text: str, words: Sequence[str]) -> list[Range]:
    """The runs of whole words that spell the text, in any letter case and however either is cut into words."""
    wanted = _folded(text)
    folded = [_folded(word) for word in words]
    places = []
    for start in range(len(words)):
        spelt = ""
        for end in range(start, len(words)):
            spelt += folded[end]
            if spelt == wanted:
                places.append((start, end + 1))
            if not spelt or spelt == wanted or not wanted.startswith(spelt):
                break
    return places


def _folded(text: str) -> str:
    return "".join(normalize("NFKC", text).casefold().replace("’", "'").split())


def _renumbered(pairs: object, indexes: dict[int, int]) -> object:
    """The split antecedents of the clusters that are left."""
    if not isinstance(pairs, list) or not all(_is_list(pair, int) for pair in pairs):
        return pairs
    return [[indexes[cluster] for cluster in pair] for pair in pairs if indexes.keys() >= set(pair)]


def _is_quote(value: object) -> bool:
    return isinstance(value, dict) and "start" not in value and ("sentence" in value or "text" in value)


def _is_list(value: object, kind: type) -> bool:
    return isinstance(value, list) and all(isinstance(item, kind) for item in value)
