"""The frame that CONLLUA and CorefUD take from CoNLL-U: documents of sentences, each with comments and rows."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from storage.formats.textfile import TextFile

_WORD_ID = re.compile(r"[0-9]+")
_ROW_ID = re.compile(r"[0-9]+([-.][0-9]+)?")
_ADJACENT_LINES = re.compile(r"\S[^\S\n]*\n[^\S\n]*\S")
_COMMENT = re.compile(r"#\s*([^=]*)=?\s*(.*)")
_SPAN_TAG = re.compile(r"[BIES]-\S+")


@dataclass
class Block:
    """A sentence. Each row has its line number; a row is a word, a multiword token (`1-2`) or an empty node (`1.1`)."""

    comments: list[str] = field(default_factory=list)
    rows: list[tuple[int, list[str]]] = field(default_factory=list)

    @property
    def first_line(self) -> int:
        return self.rows[0][0]


def is_word(row: Sequence[str]) -> bool:
    return bool(_WORD_ID.fullmatch(row[0]))


def comment_parts(comment: str) -> tuple[str, str]:
    """`# Key = value` as its key in lower case, and its value."""
    match = _COMMENT.match(comment)
    return (" ".join(match[1].lower().split()), match[2]) if match else ("", "")


def comment_value(comments: Iterable[str], *keys: str) -> str | None:
    return next((value for key, value in map(comment_parts, comments) if key in keys), None)


def first_row(start: str) -> list[str]:
    """The cells of a file's first row, if it looks like one of CoNLL-U."""
    line = next((line for line in map(str.strip, start.split("\n")) if line and not line.startswith("#")), "")
    cells = _split_row(line)
    is_table = "_" in cells or line.count("\t") > 2  # `1 Chop the onions ...` starts with a number too
    return cells if is_table and _ROW_ID.fullmatch(cells[0]) else []


def _split_row(line: str) -> list[str]:
    """By tabs, so that a word may hold a space, or else by runs of spaces."""
    if line.count("\t") >= 9:
        return [cell.strip() or "_" for cell in line.split("\t")]
    return re.split(r"[ \t]+", line)


def single_spaced(file: TextFile) -> Iterator[tuple[int, str]]:
    """Each line with its number, but for the blank that follows every line of a double-spaced file.

    Without a comment at its top, such a file cannot be told from one of one-word sentences, and is read as that.
    """
    is_double_spaced = file.text.lstrip().startswith("#") and not _ADJACENT_LINES.search(file.text)
    above = ""
    for number, _, line in file.rows():
        if not (is_double_spaced and above.strip()):
            yield number, line
        above = line


def read_documents(file: TextFile, *, columns: int) -> Iterator[tuple[str, list[Block]]]:
    """Each document's id and sentences. A document with no id takes the file's name."""
    id = ""
    blocks: list[Block] = []
    documents = 0
    words = 0
    for block in read_blocks(file, columns):
        stated_id = _stated_id(block)
        if blocks and stated_id is not None:
            yield id, _checked(file, blocks)
            blocks = []
        if not blocks:
            documents += 1
            words = 0
            unnamed = file.stem if documents == 1 else f"{file.stem}-{documents}"
            id = stated_id or unnamed
        blocks.append(block)
        words += sum(is_word(row) for _, row in block.rows)
        file.require_short(id, words)
    if blocks:
        yield id, _checked(file, blocks)


def _stated_id(block: Block) -> str | None:
    """Empty for a bare `# newdoc`, and None for a block that starts no document."""
    return comment_value(block.comments, "newdoc id", "newdoc")


def read_blocks(file: TextFile, columns: int) -> Iterator[Block]:
    block = Block()
    has_word = False
    for number, spaced in single_spaced(file):
        line = spaced.strip()
        if has_word and (not line or line.startswith("#")):
            yield block
            block = Block()
            has_word = False
        if line.startswith("#"):
            wordless = comment_value(block.comments, "newdoc id") if comment_parts(line)[0] == "newdoc id" else None
            if wordless:
                file.fault(number, f"the document before this one, '{wordless}', has no words, and is left out")
                block = Block()
            block.comments.append(line)
        elif line:
            row = _split_row(line)
            if len(row) < columns or not _ROW_ID.fullmatch(row[0]):
                # Passing over a word would shift every later mention, so this cannot be a mere fault.
                raise file.error(number, f"a row needs a word number and {columns} columns or more. Correct this one.")
            block.rows.append((number, row))
            has_word = has_word or is_word(row)
    if has_word:
        yield block


def _checked(file: TextFile, blocks: list[Block]) -> list[Block]:
    """Some corpora put a whole document where CoNLL-U has a sentence. Read as one, they would be linked together."""
    if len(blocks) == 1 or _stated_id(blocks[0]) is not None:
        return blocks
    long_blocks = [block for block in blocks if _inner_stops(block) >= 2]
    if len(long_blocks) > len(blocks) / 2:
        raise file.error(
            long_blocks[0].first_line,
            f"{len(long_blocks)} of {len(blocks)} blocks of rows hold several sentences, so they look like whole "
            "documents, where CoNLL-U has one sentence a block. Put '# newdoc id = NAME' above each document, and a "
            "blank line after each sentence.",
        )
    return blocks


def _inner_stops(block: Block) -> int:
    words = [row[1] for _, row in block.rows]
    return sum(word == "." and following[0].isupper() for word, following in pairwise(words))


def refuse_tagged_spans(file: TextFile, blocks: Sequence[Block], format_name: str) -> None:
    """For a document without mentions, whose annotation may be a column of `B-` and `I-` tags instead."""
    if file.format_is_given:
        return
    rows = [row for block in blocks for row in block.rows]
    for column in range(2, min(len(row) for _, row in rows)):
        values = [(line, row[column]) for line, row in rows if row[column] not in ("O", "_")]
        if values and all(_SPAN_TAG.fullmatch(value) for _, value in values):
            line, tag = values[0]
            raise file.error(
                line,
                f"column {column + 1} holds tags such as {tag}, which are not read, and the file marks no mentions as "
                f"{format_name} does. Convert the tags, or give --format {format_name} to read the words alone.",
            )
