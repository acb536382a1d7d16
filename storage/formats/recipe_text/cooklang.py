"""Cooklang: a paragraph is a step, in which `@ingredients{1%kg}`, `#tools{}` and `~{5%minutes}` are marked."""

import re
from collections.abc import Iterator

from storage.formats.naming import everyday_name
from storage.formats.passage import Passage, RawText, spare_lines
from storage.formats.reader import Reader
from storage.formats.recipe_text.ingredient_list import tidied
from storage.formats.recipe_text.text import recipe_meta
from storage.formats.textfile import TextFile

_SIGN = re.compile(r"(?<!\S)(?:@\w[\w ,.-]{0,40}\{[^{}\n]*\}|~\w*\{[\d./]+%\w+\})")
_MARKED = re.compile(
    r"(?P<sign>[@#~])[&?+-]*(?:"
    r"(?:\./(?:[\w -]+/)*)?(?P<name>[^@#~{}\n]{0,80})\{(?P<amount>[^{}\n]{0,80})\}(?:\([^()\n]{0,80}\))?"
    r"|(?=\w)"  # A name of one word needs no braces.
    r")|\\\s*$"
)
_COMMENT = re.compile(r"\A\s*---\n(?s:.*?)\n[^\S\n]*---|\[-(?s:.{0,2000}?)-\]|(?<!\S)--.*")
_NOTE_OR_HEADING = re.compile(r"\s*[>=]")


class CooklangReader(Reader):
    name = "cooklang"
    extensions = (".cook",)
    owns_extension = True
    needs_extension = True
    one_document = True

    def recognises(self, start: str) -> bool:
        return "\0" not in start and bool(_SIGN.search(start))

    def read(self, file: TextFile) -> Iterator[RawText]:
        uncommented = _COMMENT.sub(lambda comment: re.sub(r".", " ", comment[0]), file.text)
        passages = [Passage()]
        reasons = []
        for number, start, written in file.rows():
            line = uncommented[start : start + len(written)]
            if line != written:
                file.skip(number, "a comment or metadata")
            elif line.strip():
                reasons.append(((start, start + len(line)), "a note, a heading or metadata"))
            if written.strip() and not _NOTE_OR_HEADING.match(line):
                passages[-1].add(_MARKED.sub(_as_spoken, line) + " ", start)
            elif passages[-1].text:
                passages.append(Passage())
        name = everyday_name(file.stem)
        yield RawText(
            id=name.id,
            language=name.language,
            text=file.text,
            passages=passages,
            kind="recipe",
            meta=recipe_meta("", tidied(_ingredients(uncommented))),
            spare_lines=list(spare_lines(file.text, reasons)),
        )


def _ingredients(text: str) -> Iterator[str]:
    for marked in _MARKED.finditer(text):
        is_repeat = marked[0].startswith("@&")
        if marked["sign"] == "@" and not is_repeat:
            name = marked["name"] or re.split(r"\W", text[marked.end() : marked.end() + 80])[0]
            amount = (marked["amount"] or "").replace("%", " ")
            yield f"{amount} {name}"


def _as_spoken(marked: re.Match[str]) -> str:
    """A timer's time, or else the name, in its own place and with spaces for the rest."""
    kept = "amount" if marked["sign"] == "~" else "name"
    indent = " " * (marked.start(kept) - marked.start())
    spoken = (marked[kept] or "").replace("%", " ")
    return (indent + spoken).ljust(len(marked[0]))
