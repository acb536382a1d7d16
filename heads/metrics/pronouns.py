"""Which mentions count as pronouns in a breakdown."""

from collections.abc import Sequence

from storage.lexicon import PRONOUNS, language_of


def is_pronoun(words: Sequence[str], language: str | None) -> bool:
    """One word that is a personal, possessive or demonstrative pronoun. Text of no stated language is English."""
    return len(words) == 1 and words[0].lower().replace("’", "'") in PRONOUNS.get(language_of(language) or "en", ())
