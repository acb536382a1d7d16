"""The subheadings that part a written recipe's ingredients and steps, such as `Crust` and `For the filling`."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from storage.formats.recipe_text.lines import Line
from storage.formats.recipe_text.markup import without_markup
from storage.formats.recipe_text.sections import Section
from storage.formats.wording import Wording, starts_with_quantity

_MOST_WORDS = 6
_MOST_CHARACTERS = 80
_AROUND_A_NAME = " \t#*_:-–—•"
_LIST_MARK = re.compile(r"[\W\d_]*")


class Subheading(NamedTuple):
    """It holds from the character `start` up to the next one. An empty `name` ends the one before it."""

    start: int
    name: str


def with_plain_subheadings(
    text: str, lines: Sequence[Line], sections: Sequence[Section], wording: Wording
) -> list[Line]:
    """The lines, with those of the ingredient list as headings that have neither a `#` nor a colon to show it."""
    written = [index for index, line in enumerate(lines) if line.kind != "blank"]
    headed = list(lines)
    for index, below in pairwise(written):
        is_listed = sections[index] == sections[below] == "ingredients"
        may_be_wrapped = index > 0 and lines[index - 1].is_marked
        if is_listed and _heads(text, lines[index], lines[below], wording, may_be_wrapped=may_be_wrapped):
            headed[index] = replace(lines[index], kind="heading")
    return headed


def _heads(text: str, line: Line, below: Line, wording: Wording, *, may_be_wrapped: bool) -> bool:
    if line.kind != "text" or below.kind != "text" or not _may_be_name(line.text):
        return False
    if line.is_marked:
        return below.is_marked and _indent(text, below) > _indent(text, line)
    if not line.text[0].isupper():
        return False
    is_bold = text.endswith(("**", "__"), 0, line.start)
    is_shouted = line.text.isupper() and not below.text.isupper()
    stands_out = is_bold or is_shouted or bool(wording.labels.part.fullmatch(f"{line.text}:"))
    if below.is_marked:
        return stands_out or not may_be_wrapped
    return stands_out and starts_with_quantity(below.text)


def find_subheadings(text: str, lines: Sequence[Line], wording: Wording) -> Iterator[Subheading]:
    """Headings, labels such as `Crust:` before a line's text, and the `crust` of `Ingredients for the crust`."""
    written = [line for line in lines if line.kind != "blank"]
    nested_indent = None  # Of the lines that are indented below a heading, which ends with them.
    for index, line in enumerate(written):
        before = without_markup(_before(text, line))
        if nested_indent is not None and _indent(text, line) < nested_indent:
            nested_indent = None
            yield Subheading(line.start, "")
        if line.kind == "heading" and index > 0:
            yield Subheading(line.start, _bare(line.text))
            below = written[index + 1] if index + 1 < len(written) else line
            nested_indent = _indent(text, below) if _indent(text, below) > _indent(text, line) else None
        elif line.kind == "ingredients":
            name = _bare(re.sub(r"(?i)\bingredients?\b", "", before)) if "ingredient" in before.lower() else ""
            is_below_heading = index > 1 and written[index - 1].kind == "heading"
            if name or not is_below_heading:
                yield Subheading(line.start, name)
        elif line.kind == "text":
            label = wording.labels.part.fullmatch(_LIST_MARK.sub("", before, count=1))
            if label:
                yield Subheading(line.start, _bare(label[0]))


def name_at(subheadings: Sequence[Subheading], position: int) -> str:
    """The name of the subheading that holds at a character."""
    count = bisect_right(subheadings, position, key=lambda subheading: subheading.start)
    return subheadings[count - 1].name if count else ""


def set_subheadings_apart(entries: Sequence[str], wording: Wording) -> tuple[list[str], list[str]]:
    """Of a list that has its subheadings among its entries: the ingredients, and the subheading of each."""
    ingredients = []
    names = []
    name = ""
    for entry in entries:
        is_purpose = wording.starts_with_purpose(entry.lower()) and wording.labels.part.fullmatch(f"{entry}:")
        if (entry.endswith(":") and not starts_with_quantity(entry)) or (is_purpose and _may_be_name(entry)):
            name = _bare(entry)
        else:
            ingredients.append(entry)
            names.append(name)
    return ingredients, names


def _may_be_name(text: str) -> bool:
    return 0 < len(text.split()) <= _MOST_WORDS and not any(map(str.isnumeric, text))


def _before(text: str, line: Line) -> str:
    """What stands before a line's own text: its indent, its mark, and any label."""
    near = text[max(line.start - _MOST_CHARACTERS, 0) : line.start]
    return near.rpartition("\n")[2]


def _indent(text: str, line: Line) -> int:
    before = _before(text, line)
    return len(before) - len(before.lstrip())


def _bare(heading: str) -> str:
    return " ".join(heading[:_MOST_CHARACTERS].strip(_AROUND_A_NAME).split())
