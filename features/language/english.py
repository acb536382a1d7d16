"""What the start and the end of an English line say about where an instruction starts and ends."""

import re
import unicodedata

from features.language.actions import starts_with_verb
from features.language.ingredients import food_words
from features.language.verbs import DOUBTFUL, LIKELY, SURE, VERBS
from storage.formats.tokenizer import split_words
from storage.formats.wording import Wording, starts_with_quantity
from storage.lexicon import word_set

_ABBREVIATIONS = word_set(
    """approx ca deg doz dr el fl gal gr hr hrs in kg lb lbs lg med min mins ml mr mrs no oz pkg pt qt sec secs sm sq st
    tb tbl tbls tbs tbsp tbsps temp tl tsp tsps vs etc cm mm bzw ggf evtl"""
)
_OPENERS = word_set(
    """a after afterwards and as at before but do don't finally first for here i i'm if in it it's just let's meanwhile
    next now okay on once so that the then there these they this to using we we'll we're when while with you you'll"""
)
_DANGLING = word_set(
    "a about an and at but for from into my of onto or our some the their then to until with your , & - ( /"
)
_KITCHEN_VERBS = VERBS - word_set(
    "allow apply check continue distribute get give let line open process run save set start store use work"
)


class English(Wording):
    """`Wording` says what each question means."""

    def is_instruction(self, text: str) -> bool:
        return starts_with_verb(_first_words(text))

    def holds_action(self, text: str) -> bool:
        words = _first_words(text)
        if not words or starts_with_quantity(text):
            return False
        has_verb = any(word in SURE or word in LIKELY for word in words)
        return starts_with_verb(words) or (words[0] in _OPENERS and has_verb)

    def is_kitchen_instruction(self, text: str) -> bool:
        return self.holds_action(text) and not _KITCHEN_VERBS.isdisjoint(_first_words(text))

    def starts_with_kitchen_word(self, text: str) -> bool:
        words = _first_words(text)
        return bool(words) and words[0] in DOUBTFUL

    def may_open_sentence(self, text: str) -> bool:
        words = _first_words(text)
        return bool(words) and (words[0] in _OPENERS or starts_with_verb(words))

    def dangles(self, text: str) -> bool:
        words = split_words(text[-20:].lower())
        return bool(words) and words[-1] in _DANGLING

    def ends_in_abbreviation(self, text: str) -> bool:
        ending = text[-12:]
        word = re.split(r"[\W\d_]", ending)[-1]
        if word.lower() == "in":  # only as inches
            return bool(re.search(r"\d[ -]?in\Z", ending))
        return len(word) == 1 or word.lower() in _ABBREVIATIONS

    def names_food(self, text: str) -> bool:
        return bool(food_words(text))


ENGLISH = English()


def _first_words(text: str) -> list[str]:
    start = unicodedata.normalize("NFC", text[:120]).lower()
    return [word.replace("’", "'") for word in split_words(start)]
