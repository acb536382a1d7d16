"""What the surface of an English mention says: its pronoun class or article, its head and its content words.

In another language every mention is a bare phrase whose head is its last word, which still gives string matches.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from storage.lexicon import AFTER_HEAD, DETERMINER_CLASSES, DIALOGUE_FUNCTION_WORDS, PRONOUN_CLASSES

FORMS = (*PRONOUN_CLASSES, *DETERMINER_CLASSES, "name", "bare")
PRONOUN_FORMS = len(PRONOUN_CLASSES)
PERSONAL_FORMS = 3
"""The first forms are those whose referent depends on who speaks."""

_PRONOUN_FORM = {word: FORMS.index(form) for form, words in PRONOUN_CLASSES.items() for word in words}
_ARTICLE_FORM = {word: FORMS.index(form) for form, words in DETERMINER_CLASSES.items() for word in words}


@dataclass(frozen=True, slots=True)
class Surface:
    """`form` indexes `FORMS`. The texts are in lower case; `core` is the content words up to the head."""

    form: int
    text: str
    core: str
    head: str
    content: tuple[str, ...]
    head_offset: int


@lru_cache(maxsize=1 << 16)
def surface_of(words: tuple[str, ...]) -> Surface:
    lower = [word.lower() for word in words]
    head_end = next((index for index in range(1, len(lower)) if lower[index] in AFTER_HEAD), len(lower))
    if len(lower) == 1 and lower[0] in _PRONOUN_FORM:
        form = _PRONOUN_FORM[lower[0]]
    else:
        form = _ARTICLE_FORM.get(lower[0], FORMS.index("name" if words[head_end - 1][:1].isupper() else "bare"))
    head = lower[head_end - 1]
    core = " ".join(_content(lower[:head_end])) or head
    return Surface(form, " ".join(lower), core, head, _content(lower), head_end - 1)


def _content(words: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(word.removesuffix("s") or word for word in words if word not in DIALOGUE_FUNCTION_WORDS))
