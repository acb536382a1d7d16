"""Cooklang: a paragraph is a step, in which `@ingredients{1%kg}`, `#tools{}` and `~{5%minutes}` are marked."""

import re
from collections.abc import Iterator

from features.language.plain.ingredient_list import tidied
from features.language.plain.steps import recipe_document
from storage.document import Document, Range
from storage.formats.format import Format
from storage.formats.naming import everyday_name
from storage.formats.passage import Passage
from storage.formats.textfile import TextFile

_MARKED = re.compile(
    r"(?P<sign>[@#~])[&?+-]*(?:(?:\./(?:[\w -]+/)*)?(?P<name>[^@#~{}\n]{0,80})"
    r"\{(?P<amount>[^{}\n]{0,80})\}(?:\([^()\n]{0,80}\))?"
    r"|(?=\w))|\\\s*$"
)
_COMMENT = re.compile(r"\A\s*---\n(?s:.*?)\n[^\S\n]*---|\[-(?s:.{0,2000}?)-\]|(?<!\S)--.*")
_NO_STEP = re.compile(r"\s*[>=]")


def recognises(start: str) -> bool:
    return "\0" not in start and bool(re.search(r"(?<!\S)(?:@\w[\w ,.-]{0,40}\{[^{}\n]*\}|~\w*\{[\d./]+%\w+\})", start))


def parse(file: TextFile) -> Iterator[Document]:
    text = _COMMENT.sub(lambda comment: re.sub(r".", " ", comment[0]), file.text)
    passages, lines = [Passage()], list[tuple[Range, str]]()
    for number, start, written in file.rows():
        line = text[start : start + len(written)]
        if line != written:
            file.skip(number, "a comment or metadata")
        elif line.strip():
            lines.append(((start, start + len(line)), "a note, a heading or metadata"))
        if written.strip() and not _NO_STEP.match(line):
            passages[-1].add(_MARKED.sub(_spoken, line) + " ", start)
        elif passages[-1].text:
            passages.append(Passage())
    name, ingredients = everyday_name(file.stem)._replace(video=None), tidied(_ingredients(text))
    if document := recipe_document(name, file.text, passages, ingredients):
        file.skip_unused(file.text, lines, document.offsets)
        yield document
    else:
        file.fault(1, "the recipe has no steps")


def _ingredients(text: str) -> Iterator[str]:
    """`@&` refers to one that came before."""
    for marked in _MARKED.finditer(text):
        if marked["sign"] == "@" and not marked[0].startswith("@&"):
            name = marked["name"] or re.split(r"\W", text[marked.end() : marked.end() + 80])[0]
            yield f"{(marked['amount'] or '').replace('%', ' ')} {name}"


def _spoken(marked: re.Match[str]) -> str:
    """Of the same length: a timer's time, or else the name."""
    kept = "amount" if marked["sign"] == "~" else "name"
    return (" " * (marked.start(kept) - marked.start()) + (marked[kept] or "")).replace("%", " ").ljust(len(marked[0]))


FORMAT = Format(
    name="cooklang",
    extensions=(".cook",),
    parse=parse,
    recognises=recognises,
    owns_extension=True,
    rank=88,
    single=True,
    vague=True,
)
