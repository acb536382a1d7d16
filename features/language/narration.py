"""A narration is what someone says while they work. Tell it from bare steps and from writing, and find its words."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from features.language.english import ENGLISH
from features.language.identification import unless_english
from features.language.verbs import VERBS
from storage.document import Range
from storage.formats.passage import Passage, RawText
from storage.formats.tokenizer import split_words, word_offsets
from storage.formats.wording import is_closed
from storage.lexicon import word_set

_PERSONAL = word_set(
    """everybody everyone gonna guys hello hey hi i let's me my our subscribe thank thanks uh um us watching we
    welcome"""
)
"""Captions that are written as steps have none of these."""

_MOST_WORDS_PER_SIGN = 300
_MOST_WORDS_WITH_ONE_SIGN = 40
"""In a longer text, a lone `I` is a slip."""

_YOUS_PER_SIGN = 3
"""A step may say `if you like`."""

_LEAST_REMARKS = 2
_LEAST_SHARE_OF_REMARKS = 0.2
_WORDS_OF_A_SUBJECT = 8
_COPULAS = word_set("are has here's is it's that's there's was were")
_OPENS_A_STEP = word_set("after as before if once until when while")
_BEFORE_A_PARTICIPLE = word_set("beaten cut finely ground left now put set spread then")

_ONLY_SPOKEN = re.compile(
    r"\b(?:(?:i|we|you)(?: ?' ?m| ?' ?re| am| are) (?:just |now )?(?:going to|gonna)"
    r"|guys|my channel|this video|for watching|welcome back|uh|um)\b"
)
_LEAST_SPOKEN_PHRASES = 2
_MOST_WORDS_PER_SPOKEN_PHRASE = 150

_FILLER = re.compile(r"(?:, )?\b(?:u+[hm]+|uhm|erm?|hm+|ah)\b(?!-)(?: ?,)?|, you know(?= ?,)", re.I)
_LOOSE_ENDING = re.compile(r"(?<=\w) (?:['’](?:d|ll|m|re|s|ve)|n['’]t)\b", re.I)
"""Some recognisers write `I 'm` and `do n't`."""

_LONGEST_PAUSE_S = 2.0
"""Within a sentence, unless its last word needs another."""


def plain(word: str) -> str:
    """As the lists of words have it."""
    return word.lower().replace("’", "'")


def is_narrated(raw: RawText) -> bool:
    """Whether captions or a transcript are a narration."""
    if raw.kind not in ("speech", "dialogue"):
        return False
    words = [word for passage in raw.passages for word in split_words(passage.text)]
    return is_narration(words, raw.language, speakers=len(raw.speakers))


def is_narration(words: Sequence[str], language: str | None, *, speakers: int) -> bool:
    """Whether spoken words are English such as `now I'm going to fry them`, and not bare steps such as `fry them`."""
    stems = [word if word == "let's" else word.partition("'")[0] for word in map(plain, words)]
    steps_with_we = sum(word == "We" and after in VERBS for word, after in pairwise(words))  # `We peel the leeks.`
    signs = sum(stem in _PERSONAL for stem in stems) - steps_with_we + stems.count("you") // _YOUS_PER_SIGN
    is_slip = signs == 1 and len(words) > _MOST_WORDS_WITH_ONE_SIGN
    is_personal = signs > len(words) / _MOST_WORDS_PER_SIGN and not is_slip
    sentences = [sentence.split() for sentence in re.split(r"[.!?]", " ".join(words)) if sentence.strip()]
    return (is_personal or speakers > 1 or is_voice_over(sentences)) and not unless_english(language, words)


def is_voice_over(sentences: Sequence[Sequence[str]]) -> bool:
    """Whether many of the sentences are remarks, although nobody may speak of themselves."""
    remarks = sum(_is_remark([plain(word) for word in sentence]) for sentence in sentences)
    return remarks >= max(_LEAST_REMARKS, _LEAST_SHARE_OF_REMARKS * len(sentences))


def _is_remark(sentence: Sequence[str]) -> bool:
    """As `this soup is a classic`, but not `the leeks are fried` or `when it is hot, add the leeks`."""
    if sentence[0] in _OPENS_A_STEP or sentence[0] in VERBS:
        return False
    for word, following in pairwise(sentence[:_WORDS_OF_A_SUBJECT]):
        if word in _COPULAS:
            return not following.endswith("ed") and following not in _BEFORE_A_PARTICIPLE
    return False


def sounds_spoken(words: Sequence[str]) -> bool:
    """Whether a plain text is a transcript. That takes more, since the author of a recipe may say `I` too."""
    phrases = len(_ONLY_SPOKEN.findall(" ".join(map(plain, words))))
    return phrases >= max(_LEAST_SPOKEN_PHRASES, len(words) / _MOST_WORDS_PER_SPOKEN_PHRASE)


def narrated_words(text: str) -> list[Range]:
    """The characters of each word, less fillers such as `um`. A loose ending is one word with its stem."""
    without_fillers = _FILLER.sub(lambda filler: " " * len(filler[0]), text)
    with_endings_tied = _LOOSE_ENDING.sub(lambda ending: "_" * len(ending[0]), without_fillers)
    return word_offsets(with_endings_tied)


def running_passages(passages: Iterable[Passage]) -> list[Passage]:
    """The passages, joined wherever nothing but the end of a cue or a line parts them."""
    joined: list[Passage] = []
    previous = None
    for passage in passages:
        if not passage.text:
            continue
        if previous is None or not _runs_on(previous, passage):
            joined.append(Passage(speaker=passage.speaker))
        joined[-1].extend(passage)
        previous = passage
    return joined


def _runs_on(earlier: Passage, later: Passage) -> bool:
    if later.speaker != earlier.speaker or is_closed(earlier.text):
        return False
    if ENGLISH.dangles(earlier.text):
        return True
    end, start = earlier.time_at(len(earlier.text) - 1), later.time_at(0)
    follows_pause = bool(start and end and start[0] - end[1] > _LONGEST_PAUSE_S)
    starts_with_capital = later.text[0].isupper() and not re.match(r"I\b", later.text)
    return not (follows_pause or starts_with_capital)
