"""The one way in which raw text becomes words, and words become sentences.

A document's words are its key in the cache, so what these functions give must never change.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence

from storage.document import Document, Range, Sentence

SentenceRule = Callable[[str, Sequence[Range], Range], bool]
"""Is shown a text, the words of a sentence so far and the next word, and says whether that word starts another."""

_SIGN = re.compile(r"[^\w\s]")
_WORD = re.compile(r"\w+(?:(?:[-'’]|(?<=\d)[.,/:](?=\d))\w+)*|\.{2,}|-{2,}|\S")
_CHARACTER_OR_RUN = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\u3040-\u30ff\u3400-\u9fff]+")
_WORD_AND_STOP = re.compile(r"(?<!\S)(\S*)[.!?]\s+\Z")


def word_offsets(text: str) -> list[Range]:
    """The characters of each word. Punctuation is split off, but `stir-fry`, `it's`, `1/2` and `2.5` stay whole."""
    return [match.span() for match in _WORD.finditer(masked(text))]


def split_words(text: str) -> list[str]:
    return [text[start:end] for start, end in word_offsets(text)]


def masked(text: str) -> str:
    """The text at its own length, in which `\\w` matches all that can be part of a word."""
    return _SIGN.sub(_stand_in, text)


def _stand_in(sign: re.Match[str]) -> str:
    category = unicodedata.category(sign[0])
    # To `re`, combining marks and soft hyphens are not letters, which would cut up the words of many scripts.
    if category in ("Mn", "Mc", "Me", "Cf"):
        return "a"
    return " " if category == "Cc" else sign[0]


def split_sentences(text: str, words: Iterable[Range], starts_sentence: SentenceRule) -> Iterator[list[Range]]:
    """The words of each sentence. Prose, recipes and speech each have a rule, since their corpora cut differently."""
    sentence: list[Range] = []
    for word in words:
        if sentence and starts_sentence(text, sentence, word):
            yield sentence
            sentence = []
        sentence.append(word)
    if sentence:
        yield sentence


def prose_document(id: str, text: str) -> Document:
    """Text of any domain and language, cut so that nothing is left out."""
    # In Chinese and Japanese each character is a word, or no mention would end where a word does.
    offsets = [piece.span() for span in word_offsets(text) for piece in _CHARACTER_OR_RUN.finditer(text, *span)]
    sentences = []
    start = 0
    for sentence in split_sentences(text, offsets, _starts_prose_sentence):
        sentences.append(Sentence(start, start + len(sentence)))
        start += len(sentence)
    words = tuple(text[start:end] for start, end in offsets)
    return Document(id, words, tuple(sentences), text=text, offsets=tuple(offsets))


def _starts_prose_sentence(text: str, sentence: Sequence[Range], word: Range) -> bool:
    """A line starts one, and so does a capital after a stop, unless that stop ends something like `Dr` or `E`."""
    previous_start, previous_end = sentence[-1]
    start = word[0]
    if "\n" in text[previous_end:start] or text[previous_start] in "。！？":
        return True
    if not text[start].isupper():
        return False
    stop = _WORD_AND_STOP.search(text[max(0, start - 20) : start])
    if not stop:
        return False
    is_abbreviation = len(stop[1]) <= 3 and stop[1].isalpha() and stop[1].istitle()
    return not is_abbreviation
