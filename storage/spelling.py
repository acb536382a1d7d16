"""A document's words as its raw text spells, spaces and punctuates them, on one line and without markup."""

import re
from dataclasses import dataclass

from storage.document import Document, Mention

_MARKUP = re.compile(r"</?[a-z\d][^<>]*>|[*_`]+", re.I)
_CLOSING = re.compile(r"\s?(?:[,.;:!?…。！？]+|[–—]|--)(?:\s?[,.;:!?…]+)*")
_WITHIN_SENTENCE = re.compile(r"['’]|\.? ?")
_JOINING = re.compile(r"(?:(?:and|then|but|&)[ ,]+)+\Z", re.I)


def one_line(text: str) -> str:
    """With spaces for line breaks and for all else that cannot be printed."""
    return "".join(character if character.isprintable() else " " for character in text)


@dataclass(frozen=True)
class Spelling:
    """`before`, `word` and a last `after` make up a sentence. Without raw text, the words are parted by spaces."""

    document: Document

    def word(self, index: int) -> str:
        written = self._text(*self.document.offsets[index]) if self.document.offsets else ""
        has_markup = re.search(r"[<&\n]", written)
        return written if written and not has_markup else self.document.words[index]

    def before(self, index: int) -> str:
        """What parts a word from the last one, or at the start of a step the `and` or `then` that is no word."""
        starts_sentence = index == self.document.sentences[self.document.sentence_index(index)].start
        if index == 0 or not self.document.offsets:
            return "" if starts_sentence else " "
        gap = self._gap(index - 1)
        if starts_sentence:
            return _joining_words(gap)
        if _WITHIN_SENTENCE.fullmatch(gap):
            return gap
        return ". " if gap.startswith(".") else " "

    def after(self, index: int) -> str:
        """The punctuation that closes a step and is no word."""
        closing = _CLOSING.match(self._gap(index)) if self.document.offsets else None
        return closing[0] if closing else ""

    def phrase(self, start: int, end: int) -> str:
        pieces = [self.word(start)]
        for index in range(start + 1, end):
            before = self.before(index)
            if not before and (not self.document.offsets or self._gap(index - 1)):  # between two sentences
                before = " "
            pieces += [before, self.word(index)]
        return "".join(pieces)

    def mention(self, mention: Mention) -> str:
        parts = sorted(mention.parts) or [(mention.start, mention.end)]
        return " … ".join(self.phrase(start, end) for start, end in parts)

    def _gap(self, index: int) -> str:
        """What follows a word, up to the next one."""
        offsets = self.document.offsets
        start = offsets[index][1]
        end = offsets[index + 1][0] if index + 1 < len(offsets) else start + 40
        return re.sub(r"\s+", " ", _MARKUP.sub("", self._text(start, end)))

    def _text(self, start: int, end: int) -> str:
        return (self.document.text or "")[start:end]


def _joining_words(gap: str) -> str:
    """The `and then` that ends the gap between two steps. After other words, it is part of a label or a heading."""
    joining = _JOINING.search(gap[-40:])
    if not joining or re.search(r"[^\W\d]", gap.removesuffix(joining[0])):
        return ""
    return joining[0]
