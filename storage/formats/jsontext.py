"""The JSON objects of a file, whether it has one a line, indents them, or wraps them in one array."""

import json
import re
from collections.abc import Callable, Iterator
from itertools import accumulate, pairwise
from typing import Any
from unicodedata import is_normalized, normalize

from storage.formats.textfile import TextFile

_BETWEEN_OBJECTS = re.compile(r"[\s,\[\]]*")


def json_objects(file: TextFile) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object with the line on which it starts."""
    decoder, text = json.JSONDecoder(), file.raw
    line, start, end = 1, 0, 0
    while (gap := _BETWEEN_OBJECTS.match(text, end)) and gap.end() < len(text):
        line += text.count("\n", start, gap.end())
        start = gap.end()
        try:
            value, end = decoder.raw_decode(text, start)
            # Escapes can hide what decoding the file would have composed or refused.
            if not is_normalized("NFC", json.dumps(value, ensure_ascii=False).encode().decode()):
                value = _composed(value)
        except UnicodeEncodeError:
            raise file.error(line, "a \\u escape is half of a character. Correct or remove it.") from None
        except json.JSONDecodeError as error:
            cause = f"{error.msg}: line {error.lineno}, column {error.colno}"
            raise file.error(line, f"the JSON is broken or cut short ({cause}). Correct it there.") from None
        except (RecursionError, ValueError):
            raise file.error(line, "the JSON is nested too deeply, or a number is too long. Correct it.") from None
        if not isinstance(value, dict):
            raise file.error(line, "a document must be a JSON object. Correct or remove this line.")
        yield line, value


def is_table(value: object, kind: Any) -> bool:
    return isinstance(value, list) and all(
        isinstance(row, list) and all(isinstance(cell, kind) for cell in row) for row in value
    )


def json_line(value: object, default: Callable[[Any], Any] | None = None) -> str:
    line = json.dumps(value, default=default, ensure_ascii=False)
    # JSON allows these raw, but many tools would take them for the end of the document's line.
    return line.replace("\u2028", "\\u2028").replace("\u2029", "\\u2029").replace("\x85", "\\u0085") + "\n"


def _composed(value: Any) -> Any:
    """A JSON value with its accents composed, and with any `offsets` into its `text` moved to match."""
    match value:
        case str():
            return normalize("NFC", value)
        case list():
            return list(map(_composed, value))
        case {"text": str(text), "offsets": list(offsets)} if all(_is_range(each, len(text)) for each in offsets):
            cuts = sorted({0, *(cut for each in offsets for cut in each)})
            lengths = (len(normalize("NFC", text[start:end])) for start, end in pairwise(cuts))
            moved = dict(zip(cuts, accumulate(lengths, initial=0), strict=True))
            value = value | {"offsets": [[moved[start], moved[end]] for start, end in offsets]}
    return {key: _composed(item) for key, item in value.items()} if isinstance(value, dict) else value


def _is_range(value: Any, length: int) -> bool:
    return isinstance(value, list) and len(value) == 2 and all(type(x) is int and 0 <= x <= length for x in value)
