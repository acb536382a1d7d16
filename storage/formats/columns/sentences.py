"""Between CoNLL-U blocks and sentences, whose `meta` keeps the comments and the ten standard columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from storage.document import Document, Sentence
from storage.formats import provenance
from storage.formats.columns.blocks import Block, comment_parts, comment_value, is_word
from storage.formats.columns.carried import as_cell, as_line, carried_lines, carried_rows
from storage.formats.textfile import TextFile
from storage.unlabelled import LAYERS

STANDARD_COLUMNS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")

Layers = dict[str, list[str]]
"""A sentence's columns of anaphora that no model reads, by their names."""


class TokenLine(NamedTuple):
    """`word` indexes the document's words, and is None for a multiword token or an empty node."""

    word: int | None
    cells: list[str]


@dataclass(frozen=True)
class Dialect:
    """With `by_turn`, a speaker holds until the next turn, and words are numbered through the whole document."""

    format: str
    by_turn: bool

    def document(self, file: TextFile, id: str, blocks: Sequence[Block], layers: Sequence[Layers]) -> Document:
        """The text of a document, without its mentions."""
        words: list[str] = []
        sentences = []
        speaker = None
        for block, own_layers in zip(blocks, layers, strict=True):
            start = len(words)
            rows = [cells[:10] for _, cells in block.rows]
            words += [row[1] for row in rows if is_word(row)]
            speaker = self._speaker(block.comments, speaker)
            are_bare = rows == self._bare_rows(words[start:], start)
            comments = _without(block.comments, "global.columns")
            meta = {
                "id": comment_value(block.comments, "sent_id"),
                "comments": [comment for comment in comments if not provenance.is_comment(comment)],
                "rows": [] if are_bare else ["\t".join(row) for row in rows],
                LAYERS: {column: cells for column, cells in own_layers.items() if set(cells) != {"_"}},
            }
            stated = {key: value for key, value in meta.items() if value}
            sentences.append(Sentence(start, len(words), speaker=speaker, meta=stated))
        document = Document(id, tuple(words), tuple(sentences), meta={"format": self.format})
        for comment in filter(provenance.is_comment, blocks[0].comments):
            document = provenance.with_comment(document, file, blocks[0].first_line, comment)
        return document

    def blocks(self, document: Document) -> Iterator[tuple[list[str], list[TokenLine]]]:
        """Each sentence's comments and rows: as they were read, if from this format, and otherwise made afresh."""
        is_own = document.meta.get("format") == self.format
        spell = as_cell if self.by_turn else as_line
        # In CoNLL-U, what follows a `/` in a sentence's id names a zone of a parallel treebank.
        id_prefix = as_cell(document.id if self.by_turn else document.id.replace("/", "_"))
        previous_speaker = None
        for number, sentence in enumerate(document.sentences, 1):
            words = [spell(word) for word in document.words[sentence.start : sentence.end]]
            if is_own:
                comments = [line for line in carried_lines(sentence.meta, "comments") if line.startswith("#")]
            else:
                comments = [f"# sent_id = {id_prefix}-{number}", f"# text = {' '.join(words)}"]
            if self._speaker(comments, previous_speaker) != sentence.speaker:
                turn = [f"# turn_id = {id_prefix}-t{number}"] if self.by_turn else []
                named = [f"# speaker = {as_line(sentence.speaker)}"] if sentence.speaker else []
                comments = [*turn, *named, *_without(comments, "speaker", "turn_id")]
            previous_speaker = sentence.speaker
            # The Universal Anaphora scorer takes the id from a fixed position, so the spelling must be this one.
            opening = [f"# newdoc id = {as_line(document.id)}"] if number == 1 else []
            if [line for line in comments if comment_parts(line)[0].startswith("newdoc")] != opening:
                comments = [*opening, *_without(comments, "newdoc id", "newdoc")]
            if number == 1:
                comments += provenance.comment_lines(provenance.record_of(document))
            rows = carried_rows(sentence) if is_own else []
            yield comments, _with_words(rows or self._bare_rows(words, sentence.start), words, sentence.start)

    def _speaker(self, comments: Sequence[str], previous: str | None) -> str | None:
        if self.by_turn and comment_value(comments, "speaker", "turn_id", "setting") is None:
            return previous
        return comment_value(comments, "speaker") or None

    def _bare_rows(self, words: Sequence[str], start: int) -> list[list[str]]:
        first_number = start + 1 if self.by_turn else 1
        return [[str(number), word] + ["_"] * 8 for number, word in enumerate(words, first_number)]


def _with_words(rows: list[list[str]], words: Sequence[str], start: int) -> list[TokenLine]:
    """The rows with the document's own words, which may have been edited since they were read."""
    numbered_words = enumerate(words, start)
    result = []
    for cells in rows:
        if is_word(cells):
            index, word = next(numbered_words)
            result.append(TokenLine(index, [cells[0], word, *cells[2:]]))
        else:
            result.append(TokenLine(None, cells))
    return result


def _without(comments: Sequence[str], *keys: str) -> list[str]:
    return [line for line in comments if comment_parts(line)[0] not in keys]
