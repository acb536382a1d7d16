"""Brat's text has no words or sentences. They are cut from the text alone, so that gold and predictions share them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from storage.document import Document, Range
from storage.formats import link_lines, provenance
from storage.formats.brat.offsets import visible
from storage.formats.jsontext import json_objects
from storage.formats.textfile import TextFile
from storage.formats.tokenizer import prose_document


def stated(file: TextFile, text: str) -> Document:
    """The document as a `.words` file has it. If the text has changed since, only its provenance holds."""
    line, record = next(json_objects(file), (1, {"sentences": []}))
    words, sentences = link_lines.text_of(file, line, record)
    id = str(record.get("doc_key", file.stem))
    document = over(Document(id, words, sentences), text)
    if not document:
        file.fault(1, "these are not the words of the .txt file, and are ignored")
        document = prose_document(file.stem, text)
    return provenance.with_record(document, file, line, record.get(provenance.KEY, {}))


def over(document: Document, text: str) -> Document | None:
    """The document with this text, if that is its words and nothing else."""
    offsets = [(0, 0)]
    for word in document.words:
        if (start := text.find(word, offsets[-1][1])) < 0:
            return None
        offsets.append((start, start + len(word)))
    is_whole = visible(text) == visible("".join(document.words))
    return replace(document, text=text, offsets=tuple(offsets[1:])) if is_whole else None


def word_bounds(document: Document) -> list[int]:
    """The visible characters before each word, and after the last."""
    return list(accumulate((len(visible(word)) for word in document.words), initial=0))


def merged(spans: Sequence[Range]) -> list[Range]:
    """Ranges that touch are one: brat parts a mention at each line end."""
    result: list[Range] = []
    for start, end in sorted(spans):
        if result and start <= result[-1][1]:
            result[-1] = result[-1][0], max(end, result[-1][1])
        else:
            result.append((start, end))
    return result
