"""Tell what kind of text a document is, from its words: a recipe, other instructions, a conversation or prose.

Two questions decide it: whether the text is about cooking, and whether it tells its reader what to do. An essay on
bread and a chat about dinner are only the first, and a laboratory's protocol is only the second.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, Literal, get_args

from features.language.actions import starts_with_verb
from features.language.identification import unless_english
from features.language.kitchen import COOKS_VERB_FORMS, COOKS_VERBS, KITCHEN_WORDS, OTHER_TRADES, OTHER_VERBS
from features.language.narration import is_narrated, is_narration, sounds_spoken
from storage.document import INGREDIENTS, TAKEN_FOR, TITLE, Document
from storage.formats.passage import RawText
from storage.formats.tokenizer import split_words
from storage.lexicon import PREPOSITIONS, word_set

Genre = Literal["recipe", "spoken recipe", "how-to", "conversation", "prose"]
"""A `how-to` gives instructions for something other than cooking. What one person says, as in a lecture, is `prose`.

A `spoken recipe` has talk among its steps. Captions that are steps already are a `recipe`.
"""

_GENRES: tuple[Genre, ...] = get_args(Genre)

IN_STEPS: tuple[Genre, ...] = ("recipe", "spoken recipe", "how-to")
"""The genres that are cut into one action a step."""

_Sentences = Sequence[Sequence[str]]
"""The words of each sentence in lower case, from its first word of letters on."""

_LEAST_KITCHEN_SHARE = 0.02
"""Of a text's words. Recipes have about 0.2, a cook's speech 0.08, and other texts next to none."""

_ENOUGH_KITCHEN_WORDS = 4
"""In instructions, more than these show cooking whatever their share, which a long story makes small."""

_KITCHEN_WORDS_PER_OTHER = 2
"""A word of another trade says more, since gardeners, cleaners and chemists speak of food too."""

_LEAST_INSTRUCTION_SHARE = 1 / 3
"""Of a text's sentences."""

_LEAST_ACTIONS = 2
_MOST_WORDS_PER_ACTION = 50
_MOST_WORDS_PER_SPOKEN_ACTION = 250

_SHORT_SENTENCE_WORDS = 10
"""A longer sentence that stands alone is seldom an instruction, though it may start as `Pop culture` does."""

_STRETCH_WORDS = 80
_LEAST_ACTIONS_IN_STRETCH = 5
"""So many of a cook's actions within so few words are a recipe, however long the story around it."""

_LEADS = word_set("also and finally first just next now okay please simply so then")
_DOERS = word_set("i we you i'm we're you're i'll we'll you'll let let's")
_BEFORE_AN_ACTION = _LEADS | _DOERS | word_set(", ; : - to 'll ll 'm m 're re 's s will can gonna na be")
_AFTER_AN_ACTION = word_set("a all an in it my our some that the them these this those your")
_NOT_BEFORE_AN_ACTION = word_set("a an he on people she the they")
_NOT_AFTER_AN_ACTION = word_set("of is are was were has have had can will would")
_PLANS_AND_HABITS = word_set("? could might never often shall tomorrow tonight weekend would yesterday")
"""They show that nobody is cooking now."""

_OPENS_CLAUSE = PREPOSITIONS | word_set("after before if once when while")
_NO_VERBS = word_set(
    """above against although among are because behind below beyond despite did hence however like since than therefore
    though throughout today tomorrow tonight toward unlike upon were what where whether why within yesterday yet"""
)
"""`starts_with_verb` takes an unknown word before `the` for a verb, as it is in a recipe."""

_FORBIDDING = (("do", "not"), ("do", "nt"), ("don't",), ("never",), ("make", "sure"))
_ANNOUNCING = frozenset([("going", "to"), ("how", "to"), ("show", "you"), ("you", "need")])
_OPENING_WORDS = 5
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+")


def genre_of_text(raw: RawText, *, lists_ingredients: bool = False) -> Genre:
    """Of a text that is not yet cut into words. One that `lists_ingredients` has a heading for them."""
    sentences = []
    for passage in raw.passages:
        sentences += [_plain_words(split_words(sentence)) for sentence in _SENTENCE_END.split(passage.text)]
    if raw.kind == "recipe":
        return "recipe" if _is_cooking(_words_of(sentences) + _listed_words(raw.meta), raw.language) else "how-to"
    if lists_ingredients and _is_cooking(_words_of(sentences), raw.language):
        return "recipe"
    is_spoken = raw.kind != "prose" or sounds_spoken(_words_of(sentences))
    genre = _genre(sentences, raw.language, speakers=len(raw.speakers), is_spoken=is_spoken)
    has_talk = is_spoken and (raw.kind == "prose" or is_narrated(raw))
    return "spoken recipe" if genre == "recipe" and has_talk else genre


def genre_of(document: Document) -> Genre:
    """What the document was taken for when it was read, or else what its kind of annotation or its words show."""
    for genre in _GENRES:
        if document.meta.get(TAKEN_FOR) == genre:
            return genre

    speakers = len({sentence.speaker for sentence in document.sentences} - {None})
    has_steps = any(mention.kind == "step" for mention in document.mentions)
    if has_steps or (document.links and not document.clusters):
        return _kind_of_recipe(document, speakers) if is_cooking(document) else "how-to"
    if document.clusters and not document.links:
        return "conversation" if speakers > 1 else "prose"
    sentences = [_plain_words(document.words[sentence.start : sentence.end]) for sentence in document.sentences]
    genre = _genre(sentences, document.language, speakers=speakers, is_spoken=_is_spoken(document))
    return _kind_of_recipe(document, speakers) if genre == "recipe" else genre


def is_cooking(document: Document) -> bool:
    """Whether its steps may have ingredients. Only English words are known, so those of other languages may."""
    words = [word.lower() for word in document.words]
    return _is_cooking(words + _listed_words(document.meta), document.language)


def _is_spoken(document: Document) -> bool:
    return any(sentence.time or sentence.speaker for sentence in document.sentences) or sounds_spoken(document.words)


def _kind_of_recipe(document: Document, speakers: int) -> Genre:
    has_talk = _is_spoken(document) and is_narration(document.words, document.language, speakers=speakers)
    return "spoken recipe" if has_talk else "recipe"


def _genre(sentences: _Sentences, language: str | None, *, speakers: int, is_spoken: bool) -> Genre:
    sentences = [sentence for sentence in sentences if sentence]
    words = _words_of(sentences)
    actions = _cooks_actions(sentences)
    instructions = sum(map(_is_instruction, sentences))
    instructs = instructions >= _LEAST_INSTRUCTION_SHARE * len(sentences)

    # A cook who speaks seldom uses the imperative, but says `now I'm going to add the garlic` amid other talk.
    words_per_action = _MOST_WORDS_PER_SPOKEN_ACTION if is_spoken else _MOST_WORDS_PER_ACTION
    tells_actions = len(actions) >= max(_LEAST_ACTIONS, len(words) / words_per_action)
    if speakers > 1:
        cooks = tells_actions and (instructs or len(actions) > _LEAST_ACTIONS)
        return "recipe" if cooks and _is_about_food(words) else "conversation"
    if (instructs or tells_actions or (is_spoken and _demonstrates(words))) and _is_about_food(words):
        return "recipe"
    if not is_spoken and _holds_recipe(words, actions):
        return "recipe"
    if unless_english(language, words):  # Nothing tells its genre, and the recipe corpora have other languages.
        return "recipe"
    is_one_order = instructions == len(sentences) == 1 and len(words) <= _SHORT_SENTENCE_WORDS
    return "how-to" if is_one_order or (instructs and instructions >= _LEAST_ACTIONS) else "prose"


def _is_cooking(words: Sequence[str], language: str | None) -> bool:
    """Of a text that is known to give instructions."""
    expected = min(_LEAST_KITCHEN_SHARE * len(words), _ENOUGH_KITCHEN_WORDS)
    return _has_kitchen_words(words, more_than=expected) or bool(unless_english(language, words))


def _is_about_food(words: Sequence[str]) -> bool:
    return _has_kitchen_words(words, more_than=_LEAST_KITCHEN_SHARE * len(words))


def _has_kitchen_words(words: Sequence[str], *, more_than: float) -> bool:
    of_kitchen = sum(word in KITCHEN_WORDS for word in words)
    of_other_trades = sum(word in OTHER_TRADES for word in words)
    return of_kitchen > max(more_than, _KITCHEN_WORDS_PER_OTHER * of_other_trades)


def _demonstrates(words: Sequence[str]) -> bool:
    """Whether a speaker keeps saying what comes next, and names a cook's actions in whatever form."""
    announcements = sum(pair in _ANNOUNCING for pair in pairwise(words))
    verbs = sum(word in COOKS_VERB_FORMS for word in words)
    return min(announcements, verbs) >= max(_LEAST_ACTIONS, len(words) / _MOST_WORDS_PER_SPOKEN_ACTION)


def _holds_recipe(words: Sequence[str], actions: Sequence[int]) -> bool:
    """Whether some stretch of the text is dense with a cook's actions."""
    for first, last in zip(actions, actions[_LEAST_ACTIONS_IN_STRETCH - 1 :], strict=False):
        if last - first < _STRETCH_WORDS and _is_about_food(words[first : first + _STRETCH_WORDS]):
            return True
    return False


def _cooks_actions(sentences: _Sentences) -> list[int]:
    """The places, among all the words, of the verbs that say what to do to food."""
    places = []
    start = 0
    for sentence in sentences:
        if _PLANS_AND_HABITS.isdisjoint(sentence):
            verbs = range(_first_own_action(sentence), len(sentence))
            places += [start + index for index in verbs if _is_cooks_action(sentence, index)]
        start += len(sentence)
    return places


def _first_own_action(sentence: Sequence[str]) -> int:
    """From where on the verbs are the speaker's or the listener's. In `bakers knead it and bake it`, none is."""
    if _is_instruction(sentence):
        return 0
    return next((index for index, word in enumerate(sentence) if word in _DOERS), len(sentence))


def _is_cooks_action(sentence: Sequence[str], index: int) -> bool:
    """As in `then add`, `I'm adding` and `the leek add the stock`, but not in `they add` or `the mix`."""
    before = sentence[index - 1] if index > 0 else "and"
    after = sentence[index + 1] if index + 1 < len(sentence) else ""
    if sentence[index] not in COOKS_VERB_FORMS or before in _NOT_BEFORE_AN_ACTION or after in _NOT_AFTER_AN_ACTION:
        return False
    return before in _BEFORE_AN_ACTION or after in _AFTER_AN_ACTION


def _is_instruction(sentence: Sequence[str]) -> bool:
    """Whether the sentence is an imperative, perhaps after a clause: `when it boils, add the rice`."""
    if sentence[-1] == "?":
        return False
    if sentence[0] in _OPENS_CLAUSE and "," in sentence[:-1]:
        sentence = sentence[sentence.index(",") + 1 :]
    first = next((index for index, word in enumerate(sentence) if word not in _LEADS and word != ","), 0)
    opening = sentence[first : first + _OPENING_WORDS]
    if any(tuple(opening[: len(words)]) == words for words in _FORBIDDING):
        return True
    if opening[0] in _NO_VERBS or not _NOT_AFTER_AN_ACTION.isdisjoint(opening[1:2]):
        return False
    return opening[0] in OTHER_VERBS or opening[0] in COOKS_VERBS or starts_with_verb(opening)


def _plain_words(words: Sequence[str]) -> list[str]:
    """In lower case, and without a list's mark or number."""
    first = next((index for index, word in enumerate(words) if word[:1].isalpha()), len(words))
    return [word.lower().replace("’", "'") for word in words[first:]]


def _words_of(sentences: _Sentences) -> list[str]:
    return [word for sentence in sentences for word in sentence]


def _listed_words(meta: Mapping[str, Any]) -> list[str]:
    """Those of a recipe's title and list of ingredients."""
    return split_words(f"{meta.get(TITLE, '')} {meta.get(INGREDIENTS, '')}".lower())
