"""What the surface of an English mention says: its pronoun class or article, its head and its content words.

In another language every mention is a bare phrase whose head is its last word, which still gives string matches.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

_PRONOUNS = {
    "speaker": "i me my mine myself im",
    "speakers": "we us our ours ourselves 's s",
    "addressee": "you your yours yourself yourselves u ur ya thou thee thy",
    "he": "he him his himself",
    "she": "she her hers herself",
    "it": "it its itself",
    "they": "they them their theirs themselves em 'em",
    "demonstrative": "this that these those",
    "place": "here there",
    "relative": "who whom whose which what where",
}
_ARTICLES = {
    "definite": "the",
    "pointing": "this that these those",
    "indefinite": "a an some any another no many",
    "possessed": "my our your his her its their",
}
FORMS = (*_PRONOUNS, *_ARTICLES, "name", "bare")
PRONOUN_FORMS = len(_PRONOUNS)
PERSONAL_FORMS = 3
"""The first forms are those whose referent depends on who speaks."""

_PRONOUN_FORM = {word: FORMS.index(form) for form, words in _PRONOUNS.items() for word in words.split()}
_ARTICLE_FORM = {word: FORMS.index(form) for form, words in _ARTICLES.items() for word in words.split()}
_AFTER_HEAD = frozenset("of in on at for with from to by about like that which who where when called , (".split())  # noqa: SIM905
_EMPTY_WORDS = frozenset([*_PRONOUN_FORM, *_ARTICLE_FORM, *_AFTER_HEAD, "and", "or", "uh", "um", "is", "are", "."])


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
    head_end = next((index for index in range(1, len(lower)) if lower[index] in _AFTER_HEAD), len(lower))
    if len(lower) == 1 and lower[0] in _PRONOUN_FORM:
        form = _PRONOUN_FORM[lower[0]]
    else:
        form = _ARTICLE_FORM.get(lower[0], FORMS.index("name" if words[head_end - 1][:1].isupper() else "bare"))
    head = lower[head_end - 1]
    core = " ".join(_content(lower[:head_end])) or head
    return Surface(form, " ".join(lower), core, head, _content(lower), head_end - 1)


def _content(words: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(word.removesuffix("s") or word for word in words if word not in _EMPTY_WORDS))
