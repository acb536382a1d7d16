"""Between CoNLL-U blocks and sentences, whose `meta` keeps the comments and the ten standard columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from storage.document import Document, Sentence
from storage.formats import provenance
from storage.formats.columns.blocks import WORD_ID, Block, comment_parts, comment_value
from storage.formats.columns.carried import one_cell, one_line, strings
from storage.formats.textfile import TextFile
from storage.unlabelled import LAYERS

STANDARD_COLUMNS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")

Row = tuple[int | None, list[str]]
"""The index of a word in its document (None for a multiword token or an empty node), and its standard columns."""


@dataclass(frozen=True)
class Dialect:
    """With `by_turn`, a speaker holds until the next turn, and words are numbered through the whole document."""

    format: str
    by_turn: bool

    def document(
        self, file: TextFile, name: str, blocks: Sequence[Block], layers: Sequence[dict[str, list[str]]]
    ) -> Document:
        """The text of a document, without its mentions. `layers` holds each block's other anaphora columns."""
        words: list[str] = []
        sentences, speaker = [], None
        for block, columns in zip(blocks, layers, strict=True):
            start, rows = len(words), [cells[:10] for _, cells in block.rows]
            words += [cells[1] for cells in rows if WORD_ID.fullmatch(cells[0])]
            speaker = self._speaker(block.comments, speaker)
            meta: dict[str, Any] = {
                "id": comment_value(block.comments, "sent_id"),
                "comments": [
                    line for line in _without(block.comments, "global.columns") if not provenance.is_comment(line)
                ],
                "rows": rows != self._bare_rows(words[start:], start) and ["\t".join(cells) for cells in rows],
                LAYERS: {column: cells for column, cells in columns.items() if set(cells) != {"_"}},
            }
            sentences.append(Sentence(start, len(words), speaker=speaker, meta={k: v for k, v in meta.items() if v}))
        document = Document(name, tuple(words), tuple(sentences), meta={"format": self.format})
        for comment in filter(provenance.is_comment, blocks[0].comments):
            document = provenance.with_comment(document, file, blocks[0].first_line, comment)
        return document

    def blocks(self, document: Document) -> Iterator[tuple[list[str], list[Row]]]:
        """Each sentence's comments and rows: as they were read, if from this format, and otherwise made afresh."""
        own = document.meta.get("format") == self.format
        # In CoNLL-U, what follows a `/` in a sentence's id names a zone of a parallel treebank.
        speaker, name = None, one_cell(document.id if self.by_turn else document.id.replace("/", "_"))
        for number, sentence in enumerate(document.sentences, 1):
            words = [(one_cell if self.by_turn else one_line)(w) for w in document.words[sentence.start : sentence.end]]
            comments = [line for line in strings(sentence.meta, "comments") if own and line.startswith("#")]
            if not own:
                comments = [f"# sent_id = {name}-{number}", f"# text = {' '.join(words)}"]
            if self._speaker(comments, speaker) != sentence.speaker:
                turn = [f"# turn_id = {one_cell(document.id)}-t{number}"] if self.by_turn else []
                named = [f"# speaker = {one_line(sentence.speaker)}"] if sentence.speaker else []
                comments = [*turn, *named, *_without(comments, "speaker", "turn_id")]
            speaker = sentence.speaker
            # The Universal Anaphora scorer takes the id from a fixed position, so the spelling must be this one.
            opening = [f"# newdoc id = {one_line(document.id)}"] if number == 1 else []
            if [line for line in comments if comment_parts(line)[0].startswith("newdoc")] != opening:
                comments = [*opening, *_without(comments, "newdoc id", "newdoc")]
            if number == 1:
                comments += provenance.comment_lines(provenance.record_of(document))
            yield comments, self._rows(sentence, words, strings(sentence.meta, "rows") if own else [])

    def _speaker(self, comments: Sequence[str], previous: str | None) -> str | None:
        goes_on = self.by_turn and comment_value(comments, "speaker", "turn_id", "setting") is None
        return previous if goes_on else comment_value(comments, "speaker") or None

    def _bare_rows(self, words: Sequence[str], start: int) -> list[list[str]]:
        return [[str(number), word, *"_" * 8] for number, word in enumerate(words, start + 1 if self.by_turn else 1)]

    def _rows(self, sentence: Sentence, words: Sequence[str], carried: Sequence[str]) -> list[Row]:
        rows = [row.split("\t") for row in carried]
        if any(len(row) != 10 for row in rows) or sum(bool(WORD_ID.fullmatch(row[0])) for row in rows) != len(words):
            rows = self._bare_rows(words, sentence.start)
        numbered = enumerate(words, sentence.start)
        result: list[Row] = []
        for row in rows:
            index, row[1] = next(numbered) if WORD_ID.fullmatch(row[0]) else (None, row[1])
            result.append((index, row))
        return result


def layer(sentence: Sentence, column: str, rows: int) -> list[str]:
    """A carried anaphora column, with a cell for each row."""
    layers = sentence.meta.get(LAYERS)
    cells = strings(layers, column) if isinstance(layers, dict) else []
    return list(map(one_cell, cells)) if len(cells) == rows else ["_"] * rows


def _without(comments: Sequence[str], *keys: str) -> list[str]:
    return [line for line in comments if comment_parts(line)[0] not in keys]
