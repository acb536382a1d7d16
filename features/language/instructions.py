"""Find where an English text tells its reader what to do: its imperatives, and the actions of a cook."""

from collections.abc import Sequence

from features.language.actions import starts_with_verb
from features.language.kitchen import COOKS_PARTICIPLES, COOKS_VERB_FORMS, COOKS_VERBS, OTHER_VERBS
from storage.lexicon import PREPOSITIONS, word_set

Words = Sequence[str]
"""Those of a sentence in lower case, from its first word of letters on."""

_IN_TURN = word_set("finally first next now then")
_LEADS = _IN_TURN | word_set("also and just okay please simply so")
_DOERS = word_set("i we you i'm we're you're i'll we'll you'll let let's")
_AUXILIARIES = word_set("'ll ll 'm m 're re are going gonna need to want will")

_BEFORE_AN_ACTION = _LEADS | _DOERS | word_set(", ; : - to 'll ll 'm m 're re 's s will can gonna na be")
_OBJECT_STARTS = word_set("a all an it my our some that the them these this those your")
_NOT_BEFORE_AN_ACTION = word_set("a an he on people she the they")
_AFTER_A_NOUN = word_set("of is are was were has have had can will would")
_BEFORE_A_PASSIVE = word_set("are be is then")
_OF_A_PROCEDURE = word_set("minutes then until")
_GOING_IN = frozenset([("go", "in"), ("goes", "in"), ("in", "go"), ("in", "goes")])

_PLANS_AND_HABITS = word_set("? could might never often shall tomorrow tonight used weekend would yesterday")
"""They show that nobody is cooking now."""

_REACH_WORDS = 15
"""Speech without stops is one sentence, of which a `could` bears only on the words near it."""

_OF_A_STORY = word_set("he her him his said she")
_OPENS_CLAUSE = PREPOSITIONS | word_set("after before if once when while")
_NO_VERBS = word_set(
    """above against although among are because behind below beyond despite did hence however like since than therefore
    though throughout today tomorrow tonight toward unlike upon were what where whether why within yesterday yet"""
)
"""`starts_with_verb` takes an unknown word before `the` for a verb, as it is in a recipe."""

_ADVICE = word_set("avoid consider forget imagine notice recall remember see skip suppose think try")
"""Reviews and lectures have these imperatives, which are no steps."""

_IRREGULAR_PASTS = word_set("ate bought brought found gave got knew lost made met saw sent sold told took won wrote")
_FORBIDDING = (("do", "not"), ("do", "nt"), ("don't",), ("never",), ("make", "sure"))
_OPENING_WORDS = 5


def is_instruction(sentence: Words) -> bool:
    """Whether the sentence is an imperative, or as good as one: `then you add the rice`."""
    if sentence[-1] == "?" or not _OF_A_STORY.isdisjoint(sentence):
        return False
    opening = _from_verb(sentence)[:_OPENING_WORDS]
    if any(tuple(opening[: len(words)]) == words for words in _FORBIDDING):
        return True
    if not opening or opening[0] in _NO_VERBS or opening[0] in _ADVICE or _starts_with_subject(opening):
        return False
    return opening[0] in OTHER_VERBS or opening[0] in COOKS_VERBS or starts_with_verb(opening)


def _from_verb(sentence: Words) -> Words:
    """Without what may lead up to an imperative: `when it boils,`, `just`, or `then you want to`."""
    if sentence[0] in _OPENS_CLAUSE and "," in sentence[:-1]:
        sentence = sentence[sentence.index(",") + 1 :]
    start = 0
    while start < len(sentence) and (sentence[start] in _LEADS or sentence[start] == ","):
        start += 1
    is_in_turn = not _IN_TURN.isdisjoint(sentence[:start])
    if is_in_turn and _at(sentence, start) in ("you", "you'll", "you're"):
        start += 1
        while _at(sentence, start) in _AUXILIARIES:
            start += 1
    return sentence[start:]


def _starts_with_subject(opening: Words) -> bool:
    """As `heat is` and `Mark painted the`, whose first words may be verbs elsewhere."""
    second = _at(opening, 1)
    is_past = second.endswith("ed") or second in _IRREGULAR_PASTS
    return second in _AFTER_A_NOUN or (is_past and _at(opening, 2) in _OBJECT_STARTS)


def cooks_actions(sentences: Sequence[Words]) -> list[int]:
    """The places, among all the words, of the verbs that say what to do to food."""
    places = []
    start = 0
    for sentence in sentences:
        first_own = _first_own_action(sentence)
        for index in range(len(sentence)):
            is_done = (index >= first_own and _is_active(sentence, index)) or _is_done_to_food(sentence, index)
            if is_done and _PLANS_AND_HABITS.isdisjoint(_near(sentence, index)):
                places.append(start + index)
        start += len(sentence)
    return places


def _first_own_action(sentence: Words) -> int:
    """From where on the verbs are the speaker's or the listener's. In `bakers knead it and bake it`, none is."""
    if is_instruction(sentence):
        return 0
    return next((index for index, word in enumerate(sentence) if word in _DOERS), len(sentence))


def _is_active(sentence: Words, index: int) -> bool:
    """As in `then add`, `I'm adding` and `the leek add the stock`, but not in `they add` or `the mix`."""
    before = sentence[index - 1] if index > 0 else "and"
    after = _at(sentence, index + 1)
    if sentence[index] not in COOKS_VERB_FORMS or before in _NOT_BEFORE_AN_ACTION or after in _AFTER_A_NOUN:
        return False
    return before in _BEFORE_AN_ACTION or after in _OBJECT_STARTS or after == "in"


def _is_done_to_food(sentence: Words, index: int) -> bool:
    """As in `in goes the rice` and `it is fried until golden`, but not in a review's `the fish is grilled`."""
    if (sentence[index], _at(sentence, index + 1)) in _GOING_IN:
        return True
    is_passive = index > 0 and sentence[index] in COOKS_PARTICIPLES and sentence[index - 1] in _BEFORE_A_PASSIVE
    return is_passive and not _OF_A_PROCEDURE.isdisjoint(_near(sentence, index))


def _near(sentence: Words, index: int) -> Words:
    return sentence[max(0, index - _REACH_WORDS) : index + _REACH_WORDS]


def _at(words: Words, index: int) -> str:
    return words[index] if index < len(words) else ""
