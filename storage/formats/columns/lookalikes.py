"""Refuse tables that have the shape of CoNLL-U but hold something else, which would be read as text without labels."""

import re
from collections.abc import Sequence
from itertools import pairwise

from storage.formats.columns.blocks import Block, comment_value
from storage.formats.textfile import TextFile

_TAG = re.compile(r"[BIES]-\S+")
_NO_TAG = ("O", "_")


def refuse_documents_as_sentences(file: TextFile, blocks: Sequence[Block]) -> None:
    """Some corpora put a whole document where CoNLL-U has a sentence. Read as one, they would be linked together."""
    is_declared = comment_value(blocks[0].comments, "newdoc id", "newdoc") is not None
    long_blocks = [block for block in blocks if _inner_stops(block) >= 2]
    if not is_declared and len(blocks) > 1 and len(long_blocks) > len(blocks) / 2:
        raise file.error(
            long_blocks[0].first_line,
            f"{len(long_blocks)} of {len(blocks)} blocks of rows hold several sentences, so they look like whole "
            "documents, where CoNLL-U has one sentence a block. Put '# newdoc id = NAME' above each document, and a "
            "blank line after each sentence.",
        )


def _inner_stops(block: Block) -> int:
    words = [cells[1] for _, cells in block.rows]
    return sum(word == "." and following[0].isupper() for word, following in pairwise(words))


def refuse_tagged_spans(file: TextFile, blocks: Sequence[Block], format_name: str) -> None:
    """For a document without mentions, whose annotation may be a column of `B-` and `I-` tags instead."""
    if file.format_is_given:
        return
    rows = [row for block in blocks for row in block.rows]
    for column in range(2, min(len(cells) for _, cells in rows)):
        values = [(line, cells[column]) for line, cells in rows if cells[column] not in _NO_TAG]
        if values and all(_TAG.fullmatch(value) for _, value in values):
            line, tag = values[0]
            raise file.error(
                line,
                f"column {column + 1} holds tags such as {tag}, which are not read, and the file marks no mentions as "
                f"{format_name} does. Convert the tags, or give --format {format_name} to read the words alone.",
            )
