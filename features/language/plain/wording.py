"""What the start and the end of an English line say about where an instruction starts and ends."""

import re
import unicodedata

from features.language.actions import starts_with_verb
from features.language.verbs import DOUBTFUL, LIKELY, SURE, VERBS
from storage.formats.tokenizer import split_words
from storage.lexicon import word_set

ABBREVIATIONS = word_set(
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
_CLOSED = re.compile(r"[.!?。！？…][)\]\"'”’]*$")
_QUANTITY = re.compile(r"[\d¼-¾⅐-⅞]")


def first_words(text: str) -> list[str]:
    return [word.replace("’", "'") for word in split_words(unicodedata.normalize("NFC", text[:120]).lower())]


def is_instruction(text: str) -> bool:
    return starts_with_verb(first_words(text))


def holds_action(text: str) -> bool:
    """Whether text may be an instruction, perhaps after a clause: `in a bowl, mix ...`."""
    words = first_words(text)
    if not words or starts_with_quantity(text):
        return False
    later = any(word in SURE or word in LIKELY for word in words)
    return starts_with_verb(words) or (words[0] in _OPENERS and later)


def starts_with_kitchen_word(text: str) -> bool:
    """Such as `brown beef`, which may be an instruction or the name of a dish."""
    return not DOUBTFUL.isdisjoint(first_words(text)[:1])


def may_open_sentence(text: str) -> bool:
    words = first_words(text)
    return bool(words) and (words[0] in _OPENERS or starts_with_verb(words))


def starts_with_quantity(text: str) -> bool:
    return bool(_QUANTITY.match(text))


def is_closed(text: str) -> bool:
    """Whether text ends as a sentence does."""
    return bool(_CLOSED.search(text[-20:].rstrip()))


def dangles(text: str) -> bool:
    """Whether text ends in a word that needs another after it."""
    return not _DANGLING.isdisjoint(split_words(text[-20:].lower())[-1:])


def ends_in_abbreviation(text: str) -> bool:
    """Whether a full stop after text may belong to its last word: `2 tbsp`, `350°F`, `e.g`."""
    word = re.search(r"[^\W\d_]*\Z", text[-12:])
    if word and word[0].lower() == "in":
        return bool(re.search(r"\d[ -]?in\Z", text[-12:]))
    return bool(word and (len(word[0]) == 1 or word[0].lower() in ABBREVIATIONS))


def is_kitchen_instruction(text: str) -> bool:
    """Stricter than `holds_action`: a read-me says `use`, `run` and `install it` too."""
    return holds_action(text) and any(word in _KITCHEN_VERBS for word in first_words(text))
