"""What a reader leaves in `meta` for its own format's writer. A user may have edited it, so it is checked on use."""

import re
from collections.abc import Mapping
from typing import Any

from storage.document import Document

_SPACE = re.compile(r"\s+")


def strings(meta: Mapping[str, Any], key: str) -> list[str]:
    """The lines of text under a key; none, if it holds anything else."""
    value = meta.get(key)
    sound = isinstance(value, list | tuple) and all(isinstance(x, str) and not {"\n", "\r"} & set(x) for x in value)
    return list(meta[key]) if sound else []


def own_names(document: Document, format: str, entities: Mapping[int, int], pattern: str) -> dict[int, str]:
    """The ids that the entities had in a file of this format; none, unless all still have one, and no two the same."""
    names = {(entity, str(document.mentions[index].meta.get("entity", ""))) for index, entity in entities.items()}
    intact = len(names) == len(dict(names)) == len({name for _, name in names})
    if document.meta.get("format") == format and intact and all(re.fullmatch(pattern, name) for _, name in names):
        return dict(names)
    return {}


def one_cell(text: str) -> str:
    """Text for a column that white space would end."""
    return _SPACE.sub("_", text) or "_"


def one_line(text: str) -> str:
    return _SPACE.sub(" ", text).strip() or "_"
