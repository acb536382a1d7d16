"""What a reader of raw text needs to know of a line's wording.

Layout alone does not tell a title from a step, a label from a speaker, or a wrapped line from a new one. The readers
know no verbs or foods, so they are given a `Wording` to ask. `features/language/english.py` is the English one.
"""

import re
from typing import Protocol

_CLOSED = re.compile(r"[.!?。！？…][)\]\"'”’]*$")
_QUANTITY = re.compile(r"[\d¼-¾⅐-⅞]")


class Wording(Protocol):
    def is_instruction(self, text: str) -> bool:
        """Whether the text starts with an imperative: `finely chop it` does, and `brown sugar` does not."""

    def holds_action(self, text: str) -> bool:
        """Whether the text may be an instruction, perhaps after a clause: `in a bowl, mix ...`."""

    def is_kitchen_instruction(self, text: str) -> bool:
        """Stricter than `holds_action`, since a read-me says `use`, `run` and `install it` too."""

    def starts_with_kitchen_word(self, text: str) -> bool:
        """Whether the text starts as `brown beef` does, which may be an instruction or the name of a dish."""

    def may_open_sentence(self, text: str) -> bool:
        """Whether the text starts as sentences often do."""

    def dangles(self, text: str) -> bool:
        """Whether the text ends in a word that needs another after it."""

    def ends_in_abbreviation(self, text: str) -> bool:
        """Whether a full stop after the text may belong to its last word: `2 tbsp`, `350°F`, `e.g`."""

    def names_food(self, text: str) -> bool:
        """Whether the text says more than `chopped` or `to taste` does."""


def is_closed(text: str) -> bool:
    """Whether the text ends as a sentence does."""
    return bool(_CLOSED.search(text[-20:].rstrip()))


def starts_with_quantity(text: str) -> bool:
    return bool(_QUANTITY.match(text))
