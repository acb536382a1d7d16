"""Tell whether words are in a language other than English."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from storage.lexicon import ONLY_ENGLISH, language_of

_SAMPLE_WORDS = 300
_PLAINLY_ENGLISH = 0.05
"""A share of words that spares English text the half second and 100 MB which loading the classifier takes."""

_DOUBT = 5e-5
"""The probability of English that is enough: a terse recipe, or one that borrows its words, seldom ranks it first."""


def unless_english(tag: str | None, words: Sequence[str]) -> str | None:
    """The language for a message, unless it is English or there is too little to tell. A stated one decides."""
    if language := language_of(tag):
        return None if language == "en" else language
    sample = [word.lower() for word in words[:_SAMPLE_WORDS] if any(map(str.isalpha, word))]
    if sum(word in ONLY_ENGLISH for word in sample) >= _PLAINLY_ENGLISH * len(sample):
        return None
    probabilities = dict(_classifier().rank(" ".join(sample)))
    return "guessed from the words" if probabilities["en"] < _DOUBT else None


@cache
def _classifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
