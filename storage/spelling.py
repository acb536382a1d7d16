"""A document's words as its raw text spells, spaces and punctuates them, on one line and without markup."""

import re
from dataclasses import dataclass

from storage.document import Document, Mention

_MARKUP = re.compile(r"</?[a-z\d][^<>]*>|[*_`]+", re.I)
_CLOSING = re.compile(r"\s?(?:[,.;:!?…。！？]+|[–—]|--)(?:\s?[,.;:!?…]+)*")
_JOINING = re.compile(r"(?:(?:and|then|but|&)[ ,]+)+\Z", re.I)


def one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


@dataclass(frozen=True)
class Spelling:
    """`before`, `word` and a last `after` make up a sentence. Without raw text, the words are parted by spaces."""

    document: Document

    def word(self, index: int) -> str:
        word = self.document.words[index]
        written = self._text(*self.document.offsets[index]) if self.document.offsets else ""
        return word if not written or re.search(r"[<&\n]", written) else written

    def before(self, index: int) -> str:
        """What parts a word from the last one, or at the start of a step the `and` or `then` that is no word."""
        first = index == self.document.sentences[self.document.sentence_index(index)].start
        if not self.document.offsets or not index:
            return "" if first else " "
        gap = self._gap(index - 1)
        if first:
            joining = _JOINING.search(gap[-40:])
            is_label = re.search(r"[^\W\d]", gap[: len(gap) - len(joining[0])]) if joining else None
            return joining[0] if joining and not is_label else ""
        return gap if re.fullmatch(r"['’]|\.? ?", gap) else ". " if gap.startswith(".") else " "

    def after(self, index: int) -> str:
        """The punctuation that closes a step and is no word."""
        closing = _CLOSING.match(self._gap(index)) if self.document.offsets else None
        return closing[0] if closing else ""

    def phrase(self, start: int, end: int) -> str:
        return self.word(start) + "".join(
            (self.before(at) or self._space(at)) + self.word(at) for at in range(start + 1, end)
        )

    def mention(self, mention: Mention) -> str:
        return " … ".join(self.phrase(*part) for part in sorted(mention.parts) or [(mention.start, mention.end)])

    def _space(self, index: int) -> str:
        return " " if not self.document.offsets or self._gap(index - 1) else ""

    def _gap(self, index: int) -> str:
        """What follows a word, up to the next one."""
        offsets = self.document.offsets
        start = offsets[index][1]
        end = offsets[index + 1][0] if index + 1 < len(offsets) else start + 40
        return re.sub(r"\s+", " ", _MARKUP.sub("", self._text(start, end)))

    def _text(self, start: int, end: int) -> str:
        return (self.document.text or "")[start:end]
