"""Write a document as the files that brat opens."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from unicodedata import normalize

from storage.document import ENTITY_TYPE, Document, Range
from storage.formats import link_lines
from storage.formats.brat.offsets import INVISIBLE
from storage.formats.brat.words import merged, over
from storage.formats.decoding import tidy
from storage.formats.jsontext import json_line
from storage.formats.linking import ranges, writable_links
from storage.formats.tokenizer import prose_document
from storage.formats.writer import FolderWriter

UNTYPED = "Untyped"

_WITHIN_LINE = re.compile(r"\S(?:[^\n]*\S)?")


class BratWriter(FolderWriter):
    name = "brat"
    extensions = (".ann",)
    holds = (
        "links",
        "entity types",
        "discontinuous mentions",
        "speakers",
        "raw texts with their offsets",
        "provenance",
    )
    companions = (".txt", ".words")

    def render(self, document: Document, stem: str, lost: Counter[str]) -> dict[str, str]:
        """A `.words` file is added only where the text and its name would give other words, sentences or ids."""
        words = tuple(normalize("NFC", INVISIBLE.sub(" ", word)).strip() or "_" for word in document.words)
        lost["tabs, line ends and control characters in words"] += sum(map(str.__ne__, words, document.words))
        document = replace(document, words=words)
        if not (written := over(document, normalize("NFC", tidy(document.text or "")))):
            lost["raw texts with their offsets"] += bool(document.text)
            written = over(
                document, "".join(" ".join(words[each.start : each.end]) + "\n" for each in document.sentences)
            )
        assert written and written.text
        files = {".txt": written.text, ".ann": "".join(_lines(written, written.text, lost))}
        if (record := link_lines.text_record(written)) != link_lines.text_record(prose_document(stem, written.text)):
            files[".words"] = json_line(record)
        return files


def _lines(document: Document, text: str, lost: Counter[str]) -> Iterator[str]:
    def name(label: str) -> str:
        written = INVISIBLE.sub("_", label)
        lost["spaces in labels, which become _"] += written != label
        return written

    numbers: dict[tuple[Range, ...], int] = {}
    spans = [tuple(merged(ranges(mention))) for mention in document.mentions]
    for mention, parts in zip(document.mentions, spans, strict=True):
        if mention.kind == "phrase" and parts in numbers:
            lost["second mentions of the same words"] += 1
        elif mention.kind == "phrase":
            numbers[parts] = len(numbers) + 1
            characters = [(document.offsets[start][0], document.offsets[end - 1][1]) for start, end in parts]
            pieces = [piece for span in characters for piece in _WITHIN_LINE.finditer(text, *span)]
            offsets = ";".join(f"{piece.start()} {piece.end()}" for piece in pieces)
            kind = name(str(mention.meta.get(ENTITY_TYPE) or UNTYPED))
            yield f"T{numbers[parts]}\t{kind} {offsets}\t{' '.join(piece[0] for piece in pieces)}\n"
    relations: dict[str, None] = {}
    for link in writable_links(document, lost):
        anaphor, antecedent = numbers[spans[link.anaphor]], numbers[spans[link.antecedent]]
        relation = f"{name(link.relation)} Arg1:T{anaphor} Arg2:T{antecedent}"
        if anaphor == antecedent or relation in relations:
            lost["links that repeat another, or join the same words"] += 1
        else:
            relations[relation] = None
    yield from (f"R{number}\t{relation}\n" for number, relation in enumerate(relations, 1))
