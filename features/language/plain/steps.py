"""Passages of instructions as a document with one action a step."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from features.language.actions import split_actions
from features.language.plain import wording
from storage.document import INGREDIENTS, TITLE, Document, Range, Sentence
from storage.formats.naming import Name
from storage.formats.passage import Passage
from storage.formats.tokenizer import word_offsets

_STOP = re.compile(r"\.+|[!?…。！？]")
_CLOSERS = (")", "]", '"', "'", "”", "’")


def recipe_document(
    name: Name, text: str, passages: Iterable[Passage], ingredients: Sequence[str] = (), title: str = ""
) -> Document | None:
    words: list[str] = []
    offsets: list[Range] = []
    sentences = []
    for passage in passages:
        said = passage.text
        for spans in _sentences(said):
            if any(character.isalpha() for character in said[spans[0][0] : spans[-1][1]]):
                sentences.append(Sentence(len(words), len(words) + len(spans), speaker=passage.speaker))
                words += [unicodedata.normalize("NFC", said[start:end]) for start, end in spans]
                offsets += map(passage.place, spans)
    meta = {key: value for key, value in ((TITLE, title), (INGREDIENTS, list(ingredients))) if value}
    return split_actions(replace(name.document(text, words, offsets, sentences), meta=meta)) if words else None


def _sentences(text: str) -> Iterator[list[Range]]:
    """The words of each sentence. The dot of an abbreviation is no word, as the corpora have none."""
    sentence: list[Range] = []
    ended, depth = False, 0
    for start, end in word_offsets(text):
        word = text[start:end]
        if ended and not _STOP.fullmatch(word) and not (word in _CLOSERS and start == sentence[-1][1]):
            yield sentence
            sentence, ended, depth = [], False, 0
        depth = max(0, depth + (word == "(") - (word == ")"))
        if _STOP.fullmatch(word) and not ended:
            after = text[end : end + 120]
            if word == "." and _abbreviates(text[max(0, start - 12) : start], after):
                continue
            ended = _ends_sentence(word, after) and not (depth and ")" in after and text[sentence[0][0]] != "(")
        sentence.append((start, end))
    if sentence:
        yield sentence


def _abbreviates(before: str, after: str) -> bool:
    if not wording.ends_in_abbreviation(before) or not after.strip():
        return False
    rest = after.lstrip()
    if rest == after or before.lower().endswith(("e.g", "i.e")):
        return True
    return not (wording.may_open_sentence(rest) if rest[0].isupper() else rest[0].islower() and _is_verb(before, rest))


def _is_verb(before: str, rest: str) -> bool:
    # `5 min. stir` ends a sentence, but `2 tbsp. roast garlic` does not.
    return before.lower().endswith(("min", "mins", "hr", "hrs", "sec", "secs", "f")) and wording.is_instruction(rest)


def _ends_sentence(stop: str, after: str) -> bool:
    if len(stop) > 1 or stop == "…":
        return wording.may_open_sentence(after.lstrip(". "))
    return stop != "." or not after[:1].isalnum() or (after[0].isupper() and wording.may_open_sentence(after))
