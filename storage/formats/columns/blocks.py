"""The frame that CONLLUA and CorefUD take from CoNLL-U: documents of sentences, each with comments and rows."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, pairwise

from storage.formats.textfile import TextFile

WORD_ID = re.compile(r"[0-9]+")

_ROW_ID = re.compile(r"[0-9]+([-.][0-9]+)?")
_NEIGHBOURS = re.compile(r"\S[^\S\n]*\n[^\S\n]*\S")
_COMMENT = re.compile(r"#\s*([^=]*)=?\s*(.*)")


@dataclass
class Block:
    """A sentence. Each row has its line number; a row is a word, a multiword token (`1-2`) or an empty node (`1.1`)."""

    comments: list[str] = field(default_factory=list)
    rows: list[tuple[int, list[str]]] = field(default_factory=list)

    @property
    def first_line(self) -> int:
        return self.rows[0][0]


def comment_parts(comment: str) -> tuple[str, str]:
    """`# Key = value` as its key in lower case, and its value."""
    match = _COMMENT.match(comment)
    return (" ".join(match[1].lower().split()), match[2]) if match else ("", "")


def comment_value(comments: Iterable[str], *keys: str) -> str | None:
    return next((value for key, value in map(comment_parts, comments) if key in keys), None)


def split_row(line: str) -> list[str]:
    """By tabs, so that a word may hold a space, or else by runs of spaces."""
    if line.count("\t") >= 9:
        return [cell.strip() or "_" for cell in line.split("\t")]
    return re.split(r"[ \t]+", line)


def first_row(start: str) -> list[str]:
    """The cells of a file's first row, if it looks like one of CoNLL-U."""
    line = next((line for line in map(str.strip, start.split("\n")) if line and not line.startswith("#")), "")
    cells = split_row(line)
    is_table = "_" in cells or line.count("\t") > 2  # `1 Chop the onions ...` starts with a number too
    return cells if is_table and _ROW_ID.fullmatch(cells[0]) else []


def single_spaced(file: TextFile) -> Iterator[tuple[int, str]]:
    """Each line with its number, but for the blank that follows every line of a double-spaced file.

    Without a comment at its top, such a file cannot be told from one of one-word sentences, and is read as that.
    """
    is_double = file.text.lstrip().startswith("#") and not _NEIGHBOURS.search(file.text)
    for (_, _, previous), (number, _, line) in pairwise(chain([(0, 0, "")], file.rows())):
        if not (is_double and previous.strip()):
            yield number, line


def read_blocks(file: TextFile, *, columns: int) -> Iterator[tuple[str, list[Block]]]:
    """Each document's id and sentences. A document with no id takes the file's name."""
    name, blocks, count, words = "", list[Block](), 0, 0
    for block in _sentences(file, columns):
        opening = comment_value(block.comments, "newdoc id", "newdoc")
        if opening is not None or not blocks:
            if blocks:
                yield name, blocks
            count, words = count + 1, 0
            name, blocks = opening or (file.stem if count == 1 else f"{file.stem}-{count}"), []
        blocks.append(block)
        file.require_short(name, words := words + sum(cells[0].isdigit() for _, cells in block.rows))
    if blocks:
        yield name, blocks


def _sentences(file: TextFile, columns: int) -> Iterator[Block]:
    block, has_word = Block(), False
    for number, spaced in single_spaced(file):
        line = spaced.strip()
        if has_word and (not line or line.startswith("#")):
            yield block
            block, has_word = Block(), False
        if line.startswith("#"):
            if comment_parts(line)[0] == "newdoc id" and (empty := comment_value(block.comments, "newdoc id")):
                file.fault(number, f"the document before this one, '{empty}', has no words, and is left out")
                block = Block()
            block.comments.append(line)
        elif line:
            cells = split_row(line)
            if len(cells) < columns or not _ROW_ID.fullmatch(cells[0]):
                # Passing over a word would shift every later mention, so this cannot be a mere fault.
                raise file.error(number, f"a row needs a word number and {columns} columns or more. Correct this one.")
            block.rows.append((number, cells))
            has_word = has_word or bool(WORD_ID.fullmatch(cells[0]))
    if has_word:
        yield block
