"""The entries of a written recipe's ingredient list."""

import html
import re
import unicodedata
from collections.abc import Iterable, Sequence

from features.language.ingredients import food_words
from features.language.plain.lines import Line
from features.language.plain.wording import starts_with_quantity

_EQUIPMENT = re.compile(r"[^\w]*(?:equipment|tools|utensils)", re.I)
_COMMA = re.compile(r"(?:;|(?<!\d),|,(?!\d))(?![^()]*\))")


def ingredient_lines(text: str, lines: Sequence[Line | None], others: Iterable[str]) -> list[str]:
    """`lines` has those of the sections of ingredients and equipment, and None for each of the rest."""
    entries: list[str] = []
    is_equipment, above, has_marks = False, None, any(line and line.marked for line in lines)
    for line in lines:
        if line and line.kind == "ingredients":
            is_equipment = bool(_EQUIPMENT.match(text, text.rfind("\n", 0, line.start) + 1))
            entries += [] if is_equipment else split_entries(line.text[:2000])
        elif line and line.kind == "text" and not is_equipment:
            if line.marked or not has_marks or (starts_with_quantity(line.text) and not (above and above.marked)):
                entries.append(line.text)
            elif above and above.marked:  # A wrapped entry. Other text between the lists is a remark.
                entries[-1] += f" {line.text}"
                continue
        above = line
    return tidied([*entries, *others])


def split_entries(line: str) -> list[str]:
    """A list on one line. What names no food, as in `1 onion, chopped`, stays with the entry before it."""
    entries: list[list[str]] = []
    for part in _COMMA.split(line):
        if entries and part.strip() and not food_words(part):
            entries[-1].append(part)
        else:
            entries.append([part])
    return list(map(",".join, entries))


def tidied(entries: Iterable[str]) -> list[str]:
    """On one line each, and only those that have a word."""
    lines = (unicodedata.normalize("NFC", " ".join(html.unescape(each).split())) for each in entries)
    return [line for line in lines if any(map(str.isalpha, line))]
