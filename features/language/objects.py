"""Find the verb of an English instruction, and tell whether its object is spoken. All words are in lower case."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

from features.language.actions import is_adverb, starts_with_verb
from features.language.kitchen import OTHER_VERBS
from features.language.verbs import SURE, VERBS
from storage.document import Document
from storage.lexicon import PREPOSITIONS, word_set

Object = Literal["spoken", "unspoken", "forbidden", "unclear"]
"""What follows a step's verb. The step may forbid its action, and then it acts on nothing."""

_NEGATIONS = word_set("don't dont never not n't")
_AUXILIARIES = word_set("begin can continue do ensure may need please should start to will you you'll")
_ANNOUNCING = word_set("ahead am are go going gonna i i'll i'm let's want wanna we we'll we're you're")
"""As in `we're going to go ahead and`."""
_OPENING_MARKS = word_set(", : ( - * and or")
_OPEN_A_PHRASE = PREPOSITIONS | word_set("after as before if once when while")
_WITHOUT_OBJECT = word_set("be begin continue enjoy ensure go make proceed repeat start wait")
"""Food in brackets makes no sense after these."""

_PARTICLES = word_set("away back down off out up")
_ADDS_WITH_IN = word_set(
    "add beat blend crack drizzle drop fold grate knead mix pour rub sift sprinkle squeeze stir throw tip whisk work"
)
"""`fold in the zest` has its object, where `fry in the butter` has none."""
_NO_ADDITIONS = word_set("a an batches half")
_OPEN_AN_ADJUNCT = (PREPOSITIONS - {"of"}) | word_set(
    """about above across after against along alongside among and around as atop before between if like once or so then
    throughout till til until upon when while within"""
)
_COMPLEMENTS = word_set(
    """again aside boil cold cook cool covered dry frozen hard here hot loose marinate often once open overnight rest
    rise set shut simmer sit smooth soak stand steep there thin tight together twice uncovered warm well"""
)
"""As in `let cool` and `serve warm`. They are no complements in `add warm water`."""
_TIMES = word_set("hour hours hr hrs min mins minute minutes seconds times")
_OPEN_A_TIME = word_set("a about an another five one several ten three two")
_MOST_TIME_WORDS = 5

_SHARE_AN_OBJECT = word_set(
    "break clean core cut deseed halve lift peel pick pit pull remove scoop scrape seed skim skin strip take trim wash"
)


def step_words(document: Document, step: int) -> list[str]:
    sentence = document.sentences[step]
    return [word.lower().replace("’", "'") for word in document.words[sentence.start : sentence.end]]


def find_verb(words: Sequence[str]) -> int | None:
    """The verb that tells the cook what to do, past any `then`, `you can`, `we're going to` or `in a bowl,`."""
    first = _after(words, 0, _AUXILIARIES | _ANNOUNCING | _NEGATIONS | _OPENING_MARKS)
    if first == len(words):
        return None
    if words[first] in VERBS or words[first] in OTHER_VERBS:
        return first
    for index in range(first + 1, len(words)):
        follows_opening = words[first] in _OPEN_A_PHRASE and (words[index - 1] == "," or words[index] in SURE)
        if follows_opening and words[index] in VERBS and starts_with_verb(words[index:]):
            return index
    return None if words[first] in _OPEN_A_PHRASE else first


def is_only_verb(words: Sequence[str], verb: int) -> bool:
    """`aspirate it and resuspend the pellet` has a second one, though it may be a single step."""
    joined = [word for before, word in pairwise(words[verb:]) if before in ("and", "then")]
    return verb == find_verb(words) and not any(word in SURE or word in OTHER_VERBS for word in joined)


def object_after(words: Sequence[str], verb: int) -> Object:
    if not _NEGATIONS.isdisjoint(words[max(verb - 2, 0) : verb]):
        return "forbidden"
    if words[verb] in _WITHOUT_OBJECT:
        return "unclear"
    is_known = words[verb] in VERBS or words[verb] in OTHER_VERBS
    rest = words[_after(words, verb + 1, _PARTICLES) :]
    if _lacks_object(rest):
        adds_food = words[verb] in _ADDS_WITH_IN and "in" in rest[:1] and not _lacks_object(rest[1:])
        return "unclear" if adds_food and rest[1] not in _NO_ADDITIONS else "unspoken"
    return "spoken" if is_known and words[verb] not in ("allow", "give", "let") else "unclear"


def spoken_object(rest: Sequence[str]) -> Sequence[str]:
    """The object with which the words after a verb start, if they do."""
    if _lacks_object(rest):
        return []
    for index, word in enumerate(rest):
        if word in _OPEN_AN_ADJUNCT or word in _PARTICLES or not word[:1].isalnum():
            return rest[:index]
    return rest


def shares_object(words: Sequence[str], following: Sequence[str]) -> bool:
    """Whether a step is a bare verb that has the object of the next, as in `remove and discard the rind`."""
    verb, next_verb = find_verb(words), find_verb(following)
    if verb is None or next_verb is None or words[verb] not in _SHARE_AN_OBJECT:
        return False
    is_bare = _after(words, verb + 1, _PARTICLES) == len(words)
    return is_bare and object_after(following, next_verb) == "spoken"


def _after(words: Sequence[str], start: int, skipped: frozenset[str]) -> int:
    """The first word from `start` on that is no adverb, and none of `skipped`."""
    for index in range(start, len(words)):
        if not (words[index] in skipped or is_adverb(words[index])):
            return index
    return len(words)


def _lacks_object(rest: Sequence[str]) -> bool:
    """Of the words after a verb."""
    first = _after(rest, 0, _COMPLEMENTS)
    if first == len(rest) or not rest[first][:1].isalnum():
        return True
    opening = rest[first : first + _MOST_TIME_WORDS]
    is_counted = opening[0][0].isdigit() or opening[0] in _OPEN_A_TIME
    is_time = is_counted and not _TIMES.isdisjoint(opening) and "for" not in opening
    is_amount = rest[first] == "about" and not is_time
    return is_time or (rest[first] in _OPEN_AN_ADJUNCT and not is_amount)
