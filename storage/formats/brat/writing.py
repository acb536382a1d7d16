"""Write a document as the files that brat opens."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from unicodedata import normalize

from storage.document import ENTITY_TYPE, Document, Range
from storage.formats.brat.offsets import INVISIBLE
from storage.formats.brat.reading import UNTYPED, BratReader, merged, on_text
from storage.formats.decoding import tidy
from storage.formats.jsontext import json_line
from storage.formats.link_lines import text_record
from storage.formats.linking import ranges, writable_links
from storage.formats.tokenizer import prose_document
from storage.formats.writer import FolderWriter

_WITHIN_LINE = re.compile(r"\S(?:[^\n]*\S)?")


class BratWriter(FolderWriter):
    name = BratReader.name
    extensions = BratReader.extensions
    companions = BratReader.companions
    holds = (
        "links",
        "entity types",
        "discontinuous mentions",
        "speakers",
        "raw texts with their offsets",
        "provenance",
    )

    def render(self, document: Document, stem: str, lost: Counter[str]) -> dict[str, str]:
        """A `.words` file, which brat ignores, is added where the text and its name alone would be read otherwise."""
        document = _with_text(document, lost)
        text = document.text or ""
        files = {".txt": text, ".ann": "".join(_annotation_lines(document, text, lost))}
        record = text_record(document)
        if record != text_record(prose_document(stem, text)):
            files[".words"] = json_line(record)
        return files


def _with_text(document: Document, lost: Counter[str]) -> Document:
    """The document with its raw text, if that holds its words and nothing else, or else with a sentence a line."""
    words = tuple(normalize("NFC", INVISIBLE.sub(" ", word)).strip() or "_" for word in document.words)
    changed = sum(new != old for new, old in zip(words, document.words, strict=True))
    lost["tabs, line ends and control characters in words"] += changed
    document = replace(document, words=words)
    on_raw_text = on_text(document, normalize("NFC", tidy(document.text or "")))
    if on_raw_text:
        return on_raw_text
    if document.text:
        lost["raw texts with their offsets"] += 1
    lines = [" ".join(words[sentence.start : sentence.end]) for sentence in document.sentences]
    on_lines = on_text(document, "".join(f"{line}\n" for line in lines))
    assert on_lines
    return on_lines


def _annotation_lines(document: Document, text: str, lost: Counter[str]) -> Iterator[str]:
    spans = [tuple(merged(ranges(mention))) for mention in document.mentions]
    ids: dict[tuple[Range, ...], str] = {}
    for mention, own_spans in zip(document.mentions, spans, strict=True):
        if mention.kind == "phrase" and own_spans in ids:
            lost["second mentions of the same words"] += 1
        elif mention.kind == "phrase":
            ids[own_spans] = f"T{len(ids) + 1}"
            entity_type = _label(str(mention.meta.get(ENTITY_TYPE) or UNTYPED), lost)
            yield f"{ids[own_spans]}\t{entity_type} {_offsets_and_quote(document, text, own_spans)}\n"
    relations: set[str] = set()
    for link in writable_links(document, lost):
        anaphor = ids[spans[link.anaphor]]
        antecedent = ids[spans[link.antecedent]]
        relation = f"{_label(link.relation, lost)} Arg1:{anaphor} Arg2:{antecedent}"
        if anaphor == antecedent or relation in relations:
            lost["links that repeat another, or join the same words"] += 1
        else:
            relations.add(relation)
            yield f"R{len(relations)}\t{relation}\n"


def _offsets_and_quote(document: Document, text: str, spans: Sequence[Range]) -> str:
    """Brat parts an entity at each line end."""
    pieces: list[re.Match[str]] = []
    for start, end in spans:
        pieces += _WITHIN_LINE.finditer(text, document.offsets[start][0], document.offsets[end - 1][1])
    offsets = ";".join(f"{piece.start()} {piece.end()}" for piece in pieces)
    return f"{offsets}\t{' '.join(piece[0] for piece in pieces)}"


def _label(label: str, lost: Counter[str]) -> str:
    written = INVISIBLE.sub("_", label)
    if written != label:
        lost["spaces in labels, which become _"] += 1
    return written
