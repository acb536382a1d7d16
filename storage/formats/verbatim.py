"""Point a document's offsets into the caller's own string.

Readers work on a tidied text, with `\\n` line ends and composed accents, or on one that they gather from the fields of
JSON, a table or a page. A caller who passed a string wants to index that string.
"""

import html
import json
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace

from storage.document import Document, Range
from storage.formats.passage import Passage

# What `decoding.tidy` removes or replaces, and the runs of characters in which accents may be composed.
_MAY_CHANGE = re.compile(r"(?P<marks>\A\ufeff+)|(?P<line_end>(?:\r\r\n|\r\n|\r|\n)\ufeff?)|[^\r\n]?[^\x00-\x7f]+")


def on_own_string(document: Document, string: str) -> Document:
    """The document with `string` as its text."""
    if document.text == string:
        return document
    tidied = _tidied(string)
    if tidied.text == document.text:
        offsets = [_place(tidied, span) for span in document.offsets]
    else:
        offsets = list(_found_in(document, string))
    return replace(document, text=string, offsets=tuple(offsets))


def _tidied(string: str) -> Passage:
    """The text that a reader is given for this string."""
    tidied = Passage()
    position = 0
    for match in _MAY_CHANGE.finditer(string):
        tidied.add(string[position : match.start()], position)
        if match["line_end"]:
            tidied.add_for("\n", match.span())
        elif not match["marks"]:
            _add_composed(tidied, match[0], match.start())
        position = match.end()
    tidied.add(string[position:], position)
    return tidied


def _add_composed(tidied: Passage, run: str, start: int) -> None:
    """Compose each letter with its accents by itself, so that it keeps a place of its own."""
    first = 0
    for end in range(1, len(run) + 1):
        if end == len(run) or not _attaches(run[first:end], run[end]):
            tidied.add_for(unicodedata.normalize("NFC", run[first:end]), (start + first, start + end))
            first = end


def _attaches(letter: str, character: str) -> bool:
    if unicodedata.combining(unicodedata.normalize("NFD", character)[0]):
        return True
    # The parts of a Korean syllable compose too, although they are no accents.
    apart = unicodedata.normalize("NFC", letter) + unicodedata.normalize("NFC", character)
    return unicodedata.normalize("NFC", letter + character) != apart


def _place(tidied: Passage, span: Range) -> Range:
    start, end = span
    if start < end:
        return tidied.place(span)
    # A word that the text lacks, such as the comma between two bullets, stays empty.
    _, after_previous = tidied.place((start - 1, start))
    return after_previous, after_previous


def _found_in(document: Document, string: str) -> Iterator[Range]:
    """Find each sentence in the string, or else each of its words. What is not there gets an empty range."""
    text = document.text or ""
    position = 0
    for sentence in document.sentences:
        spans = document.offsets[sentence.start : sentence.end]
        first, last = spans[0][0], spans[-1][1]
        found = string.find(text[first:last], position)
        if found >= 0:
            shift = found - first
            yield from ((start + shift, end + shift) for start, end in spans)
            position = last + shift
            continue
        for start, end in spans:
            place = _find_word(text[start:end], string, position)
            yield place
            position = place[1]


def _find_word(word: str, string: str, position: int) -> Range:
    """The word's next place, however the string escapes it."""
    spellings = {word, unicodedata.normalize("NFD", word), json.dumps(word)[1:-1], html.escape(word)}
    pattern = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
    match = re.compile(pattern).search(string, position) or re.search(pattern, string)
    return match.span() if match else (position, position)
