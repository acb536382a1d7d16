"""Where a document came from: its video, its language, and the model that predicted it.

Most formats have no place for these, and without them `score` cannot tell that a model saw a document in training.
So each writer keeps them as one JSON object, in a comment or under a key that other tools pass over.
"""

import json
import re
from dataclasses import replace
from typing import Any

from storage.document import Document
from storage.formats.textfile import TextFile

KEY = "pipeline_provenance"

_COMMENT = re.compile(rf"(?:#|NOTE)\s*{KEY}\s*=\s*(\{{.*)")
_KINDS = {"video": str, "language": str, "source": dict}


def record_of(document: Document) -> dict[str, Any]:
    """Empty if nothing is known."""
    record = {"video": document.video, "language": document.language, "source": dict(document.source)}
    return {key: value for key, value in record.items() if value}


def comment_lines(record: dict[str, Any], mark: str = "#") -> list[str]:
    """The comment that holds a record, or no line for an empty one."""
    if not record:
        return []
    written = json.dumps(record).replace(">", r"\u003e")  # An arrow would end a comment of WebVTT.
    return [f"{mark} {KEY} = {written}"]


def is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line.strip()))


def with_comment(document: Document, file: TextFile, number: int, comment: str) -> Document:
    """The document with what the comment on this line says of it."""
    try:
        record = json.loads(comment.partition("=")[2])
    except (ValueError, RecursionError):
        record = None
    return with_record(document, file, number, record)


def with_record(document: Document, file: TextFile, number: int, record: object) -> Document:
    if not isinstance(record, dict) or not all(isinstance(value, _KINDS.get(key, ())) for key, value in record.items()):
        # Passing over it would score a document that its model saw as one that it did not.
        raise file.error(
            number, f"the record {KEY} of '{document.id}' is damaged. Write the file again, or remove that."
        )
    return replace(document, **record)
