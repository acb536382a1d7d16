"""The one way in which raw text becomes words."""

import re
import unicodedata

from storage.document import Range

_SIGN = re.compile(r"[^\w\s]")
_WORD = re.compile(r"\w+(?:(?:[-'’]|(?<=\d)[.,/:](?=\d))\w+)*|\.{2,}|-{2,}|\S")


def word_offsets(text: str) -> list[Range]:
    """The characters of each word. Punctuation is split off, but `stir-fry`, `it's`, `1/2` and `2.5` stay whole."""
    return [match.span() for match in _WORD.finditer(masked(text))]


def split_words(text: str) -> list[str]:
    return [text[start:end] for start, end in word_offsets(text)]


def masked(text: str) -> str:
    """The text at its own length, in which `\\w` matches all that can be part of a word."""
    return _SIGN.sub(_stand_in, text)


def _stand_in(sign: re.Match[str]) -> str:
    # To `re`, combining marks and soft hyphens are not letters, which would cut up the words of many scripts.
    category = unicodedata.category(sign[0])
    return "a" if category in ("Mn", "Mc", "Me", "Cf") else " " if category == "Cc" else sign[0]
