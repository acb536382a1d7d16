"""The JSON objects of a file, whether it has one a line, indents them, or wraps them in one array."""

import json
import re
from collections.abc import Iterator
from typing import Any

from storage.corpus.textfile import TextFile

_BETWEEN_OBJECTS = re.compile(r"[\s,\[\]]*")


def json_objects(file: TextFile) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object with the line on which it starts."""
    decoder, text = json.JSONDecoder(), file.text
    line, start, end = 1, 0, 0
    while (gap := _BETWEEN_OBJECTS.match(text, end)) and gap.end() < len(text):
        line += text.count("\n", start, gap.end())
        start = gap.end()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            cause = f"{error.msg}: line {error.lineno}, column {error.colno}"
            raise file.error(line, f"the JSON is broken or cut short ({cause}). Correct it there.") from None
        except (RecursionError, ValueError):
            raise file.error(line, "the JSON is nested too deeply, or a number is too long. Correct it.") from None
        if not isinstance(value, dict):
            raise file.error(line, "a document must be a JSON object. Correct or remove this line.")
        yield line, value
