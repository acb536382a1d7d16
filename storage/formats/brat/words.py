"""Brat's text has no words or sentences. They are cut from the text alone, so that gold and predictions share them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from storage.document import Document, Range, Sentence
from storage.formats import link_lines, provenance
from storage.formats.brat.offsets import visible
from storage.formats.jsontext import json_objects
from storage.formats.textfile import TextFile
from storage.formats.tokenizer import word_offsets

_UNSPACED = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\u3040-\u30ff\u3400-\u9fff]+")
"""In Chinese and Japanese each character is a word, or no entity would end where a word does."""

_STOP = re.compile(r"(?<!\S)(\S*)[.!?]\s+\Z")


def cut(id: str, text: str) -> Document:
    offsets = [piece.span() for span in word_offsets(text) for piece in _UNSPACED.finditer(text, *span)]
    bounds = [*_sentence_starts(text, offsets), len(offsets)]
    words = tuple(text[start:end] for start, end in offsets)
    return Document(id, words, tuple(Sentence(*each) for each in pairwise(bounds)), text=text, offsets=tuple(offsets))


def _sentence_starts(text: str, offsets: Sequence[Range]) -> Iterator[int]:
    """A line starts one, and so does a capital after a stop, unless that ends something like `Dr` or `E`."""
    for index, (start, _) in enumerate(offsets):
        if not index or "\n" in text[offsets[index - 1][1] : start] or text[offsets[index - 1][0]] in "。！？":
            yield index
        elif text[start].isupper() and (stop := _STOP.search(text[max(0, start - 20) : start])):
            yield from () if len(stop[1]) <= 3 and stop[1].isalpha() and stop[1].istitle() else (index,)


def stated(file: TextFile, text: str) -> Document:
    """The document as a `.words` file has it. If the text has changed since, only its provenance holds."""
    line, record = next(json_objects(file), (1, {"sentences": []}))
    words, sentences = link_lines.text_of(file, line, record)
    id = str(record.get("doc_key", file.stem))
    document = over(Document(id, words, sentences), text)
    if not document:
        file.fault(1, "these are not the words of the .txt file, and are ignored")
        document = cut(file.stem, text)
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
