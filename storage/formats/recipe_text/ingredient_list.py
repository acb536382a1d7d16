"""The entries of a written recipe's ingredient list."""

import html
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from storage.formats.recipe_text.lines import Line
from storage.formats.wording import Wording, starts_with_quantity

LONGEST_LINE = 2000
"""The characters of a list on one line that are split into entries."""

_COMMA_OUTSIDE_BRACKETS = re.compile(r"(?:;|(?<!\d),|,(?!\d))(?![^()]*\))")


class Entry(NamedTuple):
    """An ingredient, and the character of the file at which its line starts."""

    start: int
    text: str


def ingredient_entries(text: str, lines: Sequence[Line], wording: Wording) -> list[Entry]:
    """`lines` has those of the sections of ingredients and equipment, and a blank one for each of the rest."""
    entries: list[Entry] = []
    has_marks = any(line.is_marked for line in lines)
    in_equipment = False
    follows_mark = False
    for line in lines:
        if line.kind == "ingredients":
            heading_start = text.rfind("\n", 0, line.start) + 1
            in_equipment = bool(wording.labels.equipment.match(text, heading_start))
            if not in_equipment:
                entries += [Entry(line.start, part) for part in split_entries(line.text[:LONGEST_LINE], wording)]
        elif line.kind == "text" and not in_equipment:
            if follows_mark and not line.is_marked:
                entries[-1] = Entry(entries[-1].start, f"{entries[-1].text} {line.text}")
                continue
            # In a list with bullets, other text is a remark unless it gives an amount.
            if line.is_marked or not has_marks or starts_with_quantity(line.text):
                entries.append(Entry(line.start, line.text))
        follows_mark = line.is_marked and line.kind != "heading"
    return entries


def split_entries(line: str, wording: Wording) -> list[str]:
    """A list on one line. What names no food, as in `1 onion, chopped`, stays with the entry before it."""
    entries: list[list[str]] = []
    for part in _COMMA_OUTSIDE_BRACKETS.split(line):
        if entries and part.strip() and not wording.names_food(part):
            entries[-1].append(part)
        else:
            entries.append([part])
    return [",".join(parts) for parts in entries]


def tidied(entries: Iterable[str]) -> list[str]:
    """The entries that have a word, each on one line."""
    return [line for line in map(tidied_line, entries) if line]


def tidied_line(text: str) -> str:
    """The text on one line and without entities, or nothing if it has no letter."""
    line = unicodedata.normalize("NFC", " ".join(html.unescape(text).split()))
    return line if any(map(str.isalpha, line)) else ""
