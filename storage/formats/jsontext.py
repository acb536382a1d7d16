"""The JSON objects of a file, whether it has one a line, indents them, or wraps them in one array."""

import json
import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any
from unicodedata import is_normalized, normalize

from storage.formats.textfile import TextFile

_NEXT_VALUE = re.compile(r"[^\s,\[\]]")


def json_objects(file: TextFile) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object with the line on which it starts."""
    text = file.raw
    line = 1
    start = 0
    end = 0
    while following := _NEXT_VALUE.search(text, end):
        line += text.count("\n", start, following.start())
        start = following.start()
        value, end = _value_at(file, line, start)
        if not isinstance(value, dict):
            raise file.error(line, "a document must be a JSON object. Correct or remove this line.")
        yield line, value


def _value_at(file: TextFile, line: int, start: int) -> tuple[Any, int]:
    """The JSON value that starts here, and its end."""
    try:
        value, end = json.JSONDecoder().raw_decode(file.raw, start)
        # Escapes can hide what decoding the file would have composed or refused.
        unescaped = json.dumps(value, ensure_ascii=False).encode().decode()
        return value if is_normalized("NFC", unescaped) else _composed(value), end
    except UnicodeEncodeError:
        raise file.error(line, "a \\u escape is half of a character. Correct or remove it.") from None
    except json.JSONDecodeError as error:
        cause = f"{error.msg}: line {error.lineno}, column {error.colno}"
        raise file.error(line, f"the JSON is broken or cut short ({cause}). Correct it there.") from None
    except (RecursionError, ValueError):
        raise file.error(line, "the JSON is nested too deeply, or a number is too long. Correct it.") from None


def is_table(value: object, kind: Any) -> bool:
    """Whether this is a list of lists of that kind."""
    if not isinstance(value, list) or not all(isinstance(row, list) for row in value):
        return False
    return all(isinstance(cell, kind) for row in value for cell in row)


def json_line(value: object, default: Callable[[Any], Any] | None = None) -> str:
    line = json.dumps(value, default=default, ensure_ascii=False)
    # JSON allows these raw, but many tools would take them for the end of the document's line.
    return line.replace("\u2028", "\\u2028").replace("\u2029", "\\u2029").replace("\x85", "\\u0085") + "\n"


def _composed(value: Any) -> Any:
    """A JSON value with its accents composed, and with any `offsets` into its `text` moved to match."""
    if isinstance(value, str):
        return normalize("NFC", value)
    if isinstance(value, list):
        return [_composed(entry) for entry in value]
    if not isinstance(value, dict):
        return value
    composed = {key: _composed(entry) for key, entry in value.items()}
    match value:
        case {"text": str(text), "offsets": list(offsets)} if all(_is_range(span, len(text)) for span in offsets):
            composed["offsets"] = _moved(offsets, text)
    return composed


def _moved(offsets: list[list[int]], text: str) -> list[list[int]]:
    """Where these ranges lie once the text is composed."""
    places = {0: 0}
    for start, end in pairwise(sorted({0, *(offset for span in offsets for offset in span)})):
        places[end] = places[start] + len(normalize("NFC", text[start:end]))
    return [[places[start], places[end]] for start, end in offsets]


def _is_range(value: Any, length: int) -> bool:
    is_pair = isinstance(value, list) and len(value) == 2
    return is_pair and all(type(offset) is int and 0 <= offset <= length for offset in value)
