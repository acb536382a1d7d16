"""A recipe as people write it: a step a line, a list or paragraphs, perhaps below a title and ingredients."""

import re
from collections.abc import Iterator
from dataclasses import replace

from features.language.identification import unless_english
from features.language.plain import transcript, wording
from features.language.plain.layout import instructions
from features.language.plain.lines import read_lines
from features.language.plain.markup import is_page
from features.language.plain.steps import recipe_document
from features.language.plain.title import recipe_titles, title_of
from storage.document import TITLE, Document
from storage.errors import name_some
from storage.formats.brat.words import cut
from storage.formats.format import Format
from storage.formats.naming import everyday_name
from storage.formats.textfile import Expected, TextFile

_TAGGED_ROW = re.compile(r"\S+(?:\t\S+){2,}|(?:\S+\s+){1,12}(?:O|[BI]-\S+)")


def recognises(start: str) -> bool:
    """English instructions, or a recipe's headings. A licence or a read-me has too few kitchen verbs."""
    if "\0" in start or _is_table_of_words(start) or start.lstrip().startswith("{") or is_page(start):
        return False
    kinds = {line.kind for line in read_lines(start)}
    sentences = [
        each for passage in instructions(start)[0] for each in re.split(r"(?<=[.!?])\s+", passage.text.strip())
    ]
    commands = sum(map(wording.is_kitchen_instruction, sentences))
    return {"ingredients", "steps"} <= kinds or commands > len(sentences) / 3


def guesses(start: str, stem: str, expected: Expected | None) -> bool:
    """Any prose that a model is given, and text that `recognises` cannot judge, since it knows only English verbs."""
    if "\0" in start or start.lstrip().startswith("{") or not start.strip():
        return False
    is_text = not re.search(r"[\x01-\x08\x0e-\x19]", start) and not is_page(start)
    if _is_table_of_words(start):
        return False
    return bool(expected or (is_text and unless_english(everyday_name(stem).language, re.findall(r"\w+", start))))


def _is_table_of_words(start: str) -> bool:
    """A tagged corpus in columns, whose every row would become a step."""
    rows = [line for line in start.split("\n") if line.strip() and not line.startswith("#")]
    return sum(bool(_TAGGED_ROW.fullmatch(row.strip())) for row in rows) > max(2, 0.8 * len(rows))


def parse(file: TextFile) -> Iterator[Document]:
    if file.expected == "dialogue":
        yield from transcript.parse(file)
        return
    text = file.text
    if file.expected == "document":
        yield cut(file.stem, text)
        return
    if len(titles := recipe_titles(text)) > 1 and not file.format_is_given:
        file.skip(
            None,
            f"it holds {len(titles)} recipes ({name_some(titles)}), whose steps would be linked together. Save each "
            "in a file of its own, or give --format recipe to read them as one",
        )
        return
    passages, lines, ingredients = instructions(text)
    if document := recipe_document(everyday_name(file.stem)._replace(video=None), text, passages, ingredients):
        file.skip_unused(text, lines, document.offsets)
        title = title_of(text[: document.offsets[0][0]], ingredients)
        yield replace(document, meta={TITLE: title, **document.meta}) if title else document
    else:
        file.fault(1, "the recipe has no steps")


FORMAT = Format(
    name="recipe",
    extensions=(".txt", ".md"),
    parse=parse,
    recognises=recognises,
    rank=100,
    single=True,
    vague=True,
    guesses=guesses,
)
