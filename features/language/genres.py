"""Tell what kind of text a document is, from its words: a recipe, other instructions, a conversation or prose.

Two questions decide it: whether the text is about cooking, and whether it tells its reader what to do. An essay on
bread and a chat about dinner are only the first, and a laboratory's protocol is only the second.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, Literal, get_args

from features.language.english import ENGLISH
from features.language.identification import unless_english
from features.language.instructions import Words, cooks_actions, is_instruction
from features.language.kitchen import COOKS_VERB_FORMS, COOKS_VERBS, FOOD_NAMES, KITCHEN_WORDS, METHODS, OTHER_TRADES
from features.language.narration import is_narrated, is_narration, is_voice_over, sounds_spoken
from storage.document import INGREDIENTS, TAKEN_FOR, TITLE, Document
from storage.formats.passage import RawText
from storage.formats.recipe_text.lines import read_lines
from storage.formats.tokenizer import split_words
from storage.formats.wording import is_closed, starts_with_quantity
from storage.lexicon import word_set

Genre = Literal["recipe", "spoken recipe", "how-to", "conversation", "prose"]
"""A `how-to` gives instructions for something other than cooking. What one person says, as in a lecture, is `prose`.

A `spoken recipe` has talk among its steps. Captions that are steps already are a `recipe`.
"""

_GENRES: tuple[Genre, ...] = get_args(Genre)

IN_STEPS: tuple[Genre, ...] = ("recipe", "spoken recipe", "how-to")
"""The genres that are cut into one action a step."""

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

_LEAST_KITCHEN_SHARE_OF_NOTE = 0.05
_INTRODUCTION_WORDS = 60

_OF_SEQUENCE = word_set("after finally first minutes next now once then until when while")
_OF_SENTENCES = word_set("are has have he i is she the they was we were")
_OF_THE_PAST = word_set("ago century had was were")
_ANNOUNCING = frozenset([("going", "to"), ("how", "to"), ("show", "you"), ("you", "need")])
_OFFER_TO_TEACH = re.compile(r"\b(?:show|showing|teach) you(?: guys)? how to\b")
_RECIPE_LABEL = re.compile(f"{ENGLISH.labels.part.pattern}|{ENGLISH.labels.step}", re.I)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+")


def genre_of_text(raw: RawText) -> Genre:
    """Of a text that is not yet cut into words."""
    sentences: list[Words] = []
    for passage in raw.passages:
        sentences += map(_words_after_label, _SENTENCE_END.split(passage.text))
    if raw.kind == "recipe":
        return "recipe" if _is_cooking(_words_of(sentences) + _listed_words(raw.meta), raw.language) else "how-to"
    if raw.kind == "prose" and _lists_ingredients(raw.text) and _is_cooking(_words_of(sentences), raw.language):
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


def _lists_ingredients(text: str) -> bool:
    """Below their heading, or as amounts of foods. An article on a dish has sentences below that heading."""
    lines = [line for line in read_lines(text, ENGLISH) if line.kind != "blank"]
    for above, line in pairwise(lines):
        is_item = line.is_marked or starts_with_quantity(line.text) or not is_closed(line.text)
        if above.kind == "ingredients" and is_item:
            return True
        if _is_amount_of_food(above.text) and _is_amount_of_food(line.text):
            return True
    return False


def _is_amount_of_food(line: str) -> bool:
    if not starts_with_quantity(line) or is_closed(line):
        return False
    words = split_words(line.lower())
    return len(words) <= _SHORT_SENTENCE_WORDS and not FOOD_NAMES.isdisjoint(words)


def _is_spoken(document: Document) -> bool:
    return any(sentence.time or sentence.speaker for sentence in document.sentences) or sounds_spoken(document.words)


def _kind_of_recipe(document: Document, speakers: int) -> Genre:
    if not _is_spoken(document):
        return "recipe"
    sentences = [document.words[sentence.start : sentence.end] for sentence in document.sentences]
    has_talk = is_narration(document.words, document.language, speakers=speakers) or is_voice_over(sentences)
    return "spoken recipe" if has_talk else "recipe"


def _genre(sentences: Sequence[Words], language: str | None, *, speakers: int, is_spoken: bool) -> Genre:
    sentences = [sentence for sentence in sentences if sentence]
    words = _words_of(sentences)
    actions = cooks_actions(sentences)
    instructions = sum(map(is_instruction, sentences))
    instructs = instructions >= _LEAST_INSTRUCTION_SHARE * len(sentences)

    if speakers > 1:
        return "recipe" if _cook_together(words, actions, instructs=instructs) else "conversation"
    cooks = _cooks_aloud(words, actions) if is_spoken else _describes_cooking(words, actions)
    if cooks or (instructs and _is_about_food(words)):
        return "recipe"
    if unless_english(language, words):  # Nothing tells its genre, and the recipe corpora have other languages.
        return "recipe"

    is_one_order = instructions == len(sentences) == 1 and len(words) <= _SHORT_SENTENCE_WORDS
    is_tutorial = is_spoken and _OFFER_TO_TEACH.search(" ".join(words[:_INTRODUCTION_WORDS]))
    if is_one_order or is_tutorial or (instructs and instructions >= _LEAST_ACTIONS):
        return "how-to"
    return "prose"


def _cook_together(words: Words, actions: Sequence[int], *, instructs: bool) -> bool:
    """A meeting may `add the salmon` and `remove the soup` too, but it fries nothing."""
    has_actions = _is_often(len(actions), words, _MOST_WORDS_PER_SPOKEN_ACTION)
    names_method = not METHODS.isdisjoint(words)
    return has_actions and (instructs or (len(actions) > _LEAST_ACTIONS and names_method)) and _is_about_food(words)


def _cooks_aloud(words: Words, actions: Sequence[int]) -> bool:
    """A cook who speaks seldom uses the imperative, but says `now I'm going to add the garlic` amid other talk."""
    has_actions = _is_often(len(actions), words, _MOST_WORDS_PER_SPOKEN_ACTION)
    return (has_actions or _demonstrates(words) or _dwells_on_methods(words)) and _is_about_food(words)


def _describes_cooking(words: Words, actions: Sequence[int]) -> bool:
    """Without imperatives, a recipe still says what follows what. `We bake our bread and grind our flour` does not."""
    has_actions = _is_often(len(actions), words, _MOST_WORDS_PER_ACTION)
    has_sequence = not _OF_SEQUENCE.isdisjoint(words)
    if has_actions and has_sequence and _is_about_food(words):
        return True
    return _is_cooks_note(words) or _holds_recipe(words, actions)


def _is_cooks_note(words: Words) -> bool:
    """As `rice in pot, lid on, simmer 12 min`, which has a method and a number, but no sentences."""
    has_method = not (METHODS & COOKS_VERBS).isdisjoint(words)
    has_number = any(word.isdigit() for word in words)
    is_of_food = _has_kitchen_words(words, more_than=_LEAST_KITCHEN_SHARE_OF_NOTE * len(words))
    return has_method and has_number and is_of_food and _OF_SENTENCES.isdisjoint(words)


def _is_often(count: int, words: Words, most_words_for_one: int) -> bool:
    return count >= max(_LEAST_ACTIONS, len(words) / most_words_for_one)


def _is_cooking(words: Words, language: str | None) -> bool:
    """Of a text that is known to give instructions."""
    expected = min(_LEAST_KITCHEN_SHARE * len(words), _ENOUGH_KITCHEN_WORDS)
    return _has_kitchen_words(words, more_than=expected) or bool(unless_english(language, words))


def _is_about_food(words: Words) -> bool:
    return _has_kitchen_words(words, more_than=_LEAST_KITCHEN_SHARE * len(words))


def _has_kitchen_words(words: Words, *, more_than: float) -> bool:
    of_kitchen = sum(word in KITCHEN_WORDS for word in words)
    of_other_trades = sum(word in OTHER_TRADES for word in words)
    return of_kitchen > max(more_than, _KITCHEN_WORDS_PER_OTHER * of_other_trades)


def _demonstrates(words: Words) -> bool:
    """Whether a speaker keeps saying what comes next, and names a cook's actions in whatever form."""
    announcements = sum(pair in _ANNOUNCING for pair in pairwise(words))
    verbs = sum(word in COOKS_VERB_FORMS for word in words)
    return _is_often(min(announcements, verbs), words, _MOST_WORDS_PER_SPOKEN_ACTION)


def _dwells_on_methods(words: Words) -> bool:
    """A recogniser may garble all the grammar, and leave the foods and the frying. A history of them has a past."""
    methods = sum(word in METHODS for word in words)
    is_of_the_present = methods > sum(word in _OF_THE_PAST for word in words)
    return is_of_the_present and _is_often(methods, words, _MOST_WORDS_PER_SPOKEN_ACTION)


def _holds_recipe(words: Words, actions: Sequence[int]) -> bool:
    """Whether some stretch of the text is dense with a cook's actions."""
    for first, last in zip(actions, actions[_LEAST_ACTIONS_IN_STRETCH - 1 :], strict=False):
        if last - first < _STRETCH_WORDS and _is_about_food(words[first : first + _STRETCH_WORDS]):
            return True
    return False


def _words_after_label(sentence: str) -> list[str]:
    """A recipe may put `For the sauce:` or `Step 2:` before an imperative."""
    label = _RECIPE_LABEL.match(sentence)
    return _plain_words(split_words(sentence[label.end() :] if label else sentence))


def _plain_words(words: Sequence[str]) -> list[str]:
    """In lower case, and without a list's mark or number."""
    first = next((index for index, word in enumerate(words) if word[:1].isalpha()), len(words))
    return [word.lower().replace("’", "'") for word in words[first:]]


def _words_of(sentences: Sequence[Words]) -> list[str]:
    return [word for sentence in sentences for word in sentence]


def _listed_words(meta: Mapping[str, Any]) -> list[str]:
    """Those of a recipe's title and list of ingredients."""
    return split_words(f"{meta.get(TITLE, '')} {meta.get(INGREDIENTS, '')}".lower())
