"""What a reader leaves in `meta` for its own format's writer. A user may have edited it, so it is checked on use."""

import re
from collections.abc import Mapping
from typing import Any

from storage.document import Document, Sentence
from storage.formats.columns.blocks import is_word
from storage.unlabelled import LAYERS

_SPACE = re.compile(r"\s+")


def carried_lines(meta: Mapping[str, Any], key: str) -> list[str]:
    """The lines of text under a key, or none if it holds anything else."""
    lines = meta.get(key)
    if not isinstance(lines, list | tuple):
        return []
    are_lines = all(isinstance(line, str) and "\n" not in line and "\r" not in line for line in lines)
    return list(lines) if are_lines else []


def carried_rows(sentence: Sentence) -> list[list[str]]:
    """A sentence's rows of CoNLL-U, or none unless they still have ten columns and a row for each of its words."""
    rows = [line.split("\t") for line in carried_lines(sentence.meta, "rows")]
    are_sound = all(len(row) == 10 for row in rows) and sum(map(is_word, rows)) == sentence.end - sentence.start
    return rows if are_sound else []


def carried_layer(sentence: Sentence, column: str, rows: int) -> list[str]:
    """A column of anaphora that no model reads, such as bridging, with a cell for each row."""
    layers = sentence.meta.get(LAYERS)
    cells = carried_lines(layers, column) if isinstance(layers, dict) else []
    return list(map(as_cell, cells)) if len(cells) == rows else ["_"] * rows


def carried_names(document: Document, format: str, entities: Mapping[int, int], pattern: str) -> dict[int, str]:
    """The ids that the entities had in a file of this format; none, unless all still have one, and no two the same.

    `entities` gives the entity of each mention that is written.
    """
    if document.meta.get("format") != format:
        return {}
    names: dict[int, str] = {}
    for mention, entity in entities.items():
        name = str(document.mentions[mention].meta.get("entity", ""))
        if names.setdefault(entity, name) != name or not re.fullmatch(pattern, name):
            return {}
    return names if len(set(names.values())) == len(names) else {}


def as_cell(text: str) -> str:
    """Text for a column that white space would end."""
    return _SPACE.sub("_", text) or "_"


def as_line(text: str) -> str:
    """Text for a comment, or for a column that only a tab ends."""
    return _SPACE.sub(" ", text).strip() or "_"
