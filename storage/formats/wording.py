"""What a reader of raw text needs to know of a line's wording.

Layout alone does not tell a title from a step, a label from a speaker, or a wrapped line from a new one. The readers
know no language, so they are given a `Wording` to ask. `features/language/english.py` is the English one.
"""

import re
from dataclasses import dataclass
from typing import Protocol

_CLOSED = re.compile(r"[.!?。！？…][)\]\"'”’]*$")
_QUANTITY = re.compile(r"[\d¼-¾⅐-⅞]")


@dataclass(frozen=True, kw_only=True)
class Labels:
    """The set phrases that mark the parts of a recipe or a transcript."""

    step: str
    """`Step 2`. It is the source of a pattern, since it goes into those for a list's numbers."""

    second_step: re.Pattern[str]
    """The start of a line of a text that reads `2.` or `Step 2:`."""

    section: re.Pattern[str]
    """A heading, in the group `steps`, `ingredients` or `notes`."""

    single_note: re.Pattern[str]
    """`Tip`, which heads one paragraph where `Tips` heads a section."""

    equipment: re.Pattern[str]
    """A heading of `ingredients` that lists tools."""

    aside: re.Pattern[str]
    """`Serves 4`, `Prep time: 10 min`, or where the recipe is from."""

    yield_sentence: re.Pattern[str]
    """`Makes 2 cups. `, if another sentence follows."""

    part: re.Pattern[str]
    """`For the sauce: ` or `Topping: `."""

    serving_lead: re.Pattern[str]
    """`Serve with:`, or in the group `bare` a `To serve` that needs nothing after it."""

    stated_title: re.Pattern[str]
    """A line of a text that reads `Title: Leek soup`, with the title as its group."""

    transcript_header: re.Pattern[str]
    """`Date` or `Attendees`, which stand where a speaker would."""

    prose_label: re.Pattern[str]
    """`Update` or `Author`, which an article has before a colon."""

    numbered_speaker: re.Pattern[str]
    """`Speaker 1` or `SPEAKER_00`, as programs call a voice that they cannot name."""

    sound: re.Pattern[str]
    """A word such as `music`, which shows that brackets in captions hold no name."""


class Wording(Protocol):
    labels: Labels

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

    def is_full_instruction(self, text: str) -> bool:
        """Whether the text has the small words that a title lacks: `Roast the duck` does, and `Roast duck` does not."""

    def is_compound(self, text: str) -> bool:
        """Whether the text joins two things, as `salt and pepper` and `oil for frying` do."""

    def starts_with_purpose(self, text: str) -> bool:
        """Whether the text starts as `for the sauce` and `to serve` do. A capital letter makes the answer no."""

    def tells_when(self, text: str) -> bool:
        """As `10 minutes later`."""

    def awaits_number(self, text: str) -> bool:
        """As `bake at gas mark`."""

    def is_step_about_ingredients(self, heading: str, rest: str) -> bool:
        """`Mix ingredients` is a step, and `Dry ingredients:` labels one if the `rest` of its line is `whisk ...`."""


def is_closed(text: str) -> bool:
    """Whether the text ends as a sentence does."""
    return bool(_CLOSED.search(text[-20:].rstrip()))


def starts_with_quantity(text: str) -> bool:
    return bool(_QUANTITY.match(text))
