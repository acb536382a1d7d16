"""Tell whether words are in a language other than English."""

import re
import unicodedata
from collections.abc import Sequence

_ENGLISH_TAGS = {"en", "eng", "english"}
_EMPTY_TAGS = {"", "und", "mul", "zxx"}

_COMMON_WORDS = {
    "en": """the and with to of it them into for on then until from over some is are you i that this add mix put place
        cook stir chop cut heat pour serve fry boil bake slice salt pepper oil water""",
    "de": """der die das den dem und mit ein eine einen einem einer auf zu zum zur im ist nicht ich sie es dann etwas
        für dazu hinzu geben""",
    "es": "el los las y una por para en se que con la un del hasta luego",
    "fr": "le les et du des une dans avec pour sur puis est pas je vous la un",
    "it": "il lo gli e una per nel nella della che poi sono con la un di le",
    "nl": "het een en met van voor aan toe niet dat op ik",
    "pt": "os um uma e com em na da para não até que",
    "tr": "ve ile bir bu için biraz içine üzerine sonra kadar daha tuz ekleyin koyun",
}
_WORDS = {language: set(words.split()) for language, words in _COMMON_WORDS.items()}
_TELLING_LETTERS = {"de": set("äöüß"), "tr": set("ığş"), "pl": set("ąęłśżź"), "cs": set("ěřů")}
"""Not é, è or ñ: English recipes sauté jalapeños."""

_SAMPLE_WORDS = 300
_LEAST_SIGNS = 3
_LEAST_SHARE = 0.1
_LEAST_LETTERS = 10


def unless_english(language: str | None, words: Sequence[str]) -> str | None:
    """The language for a message, unless it is English or there is too little to tell. A stated one decides."""
    tag = re.split("[-_]", (language or "").strip().lower())[0]
    if tag not in _EMPTY_TAGS:
        return None if tag in _ENGLISH_TAGS else tag
    sample = [word.lower() for word in words[:_SAMPLE_WORDS] if any(map(str.isalpha, word))]
    return "guessed from the words" if _has_other_script(sample) or _has_other_words(sample) else None


def _has_other_script(words: list[str]) -> bool:
    letters = [letter for word in words for letter in word if letter.isalpha()]
    others = sum(not letter.isascii() and "LATIN" not in unicodedata.name(letter, "") for letter in letters)
    return others >= _LEAST_LETTERS and 2 * others > len(letters)


def _has_other_words(words: list[str]) -> bool:
    """Several different signs of one language, which far outnumber those of English."""
    english = sum(word in _WORDS["en"] for word in words)
    for language in (_WORDS.keys() | _TELLING_LETTERS.keys()) - {"en"}:
        common, letters = _WORDS.get(language, set()), _TELLING_LETTERS.get(language, set())
        signs = [word for word in words if word in common or not letters.isdisjoint(word)]
        if len(set(signs)) >= _LEAST_SIGNS and len(signs) > max(3 * english, _LEAST_SHARE * len(words)):
            return True
    return False
