"""A CSV with a recipe in each row, whose header names the columns."""

import ast
import csv
import io
import json
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from features.language.plain.fields import distinct, numbered, recipe_of
from features.language.plain.ingredient_list import split_entries
from storage.document import Document
from storage.errors import name_some
from storage.formats.format import Format
from storage.formats.naming import everyday_name
from storage.formats.textfile import TextFile

_COLUMNS = {
    "steps": ("instructions", "instruction", "directions", "steps", "method", "preparation", "text", "recipe"),
    "ingredients": ("ingredients", "ingredient", "ingredientlist", "ingredientparts"),
    "title": ("title", "name", "dish", "recipe"),
    "id": ("id",),
}
"""The names of each column, the likeliest first. One may also start with `recipe`."""
_ROWS_TO_HEADER = 10


def recognises(start: str) -> bool:
    with suppress(csv.Error):
        header = next(_rows(start, _delimiter(start)), (0, []))[1]
        columns = _columns(header)
        return len(columns) > 1 and "steps" in columns and all(len(cell) < 40 and ":" not in cell for cell in header)
    return False


def parse(file: TextFile) -> Iterator[Document]:
    name, taken, line = everyday_name(file.stem)._replace(video=None), set[str](), 1
    try:
        rows = _rows(file.text, _delimiter(file.text))
        top = list(islice(rows, _ROWS_TO_HEADER))
        place = max(range(len(top)), key=lambda at: _fit(top[at][1]), default=0)
        line, header = top[place] if top else (1, [])
        if "steps" not in (columns := _columns(header)) or {"start", "end"} <= set(map(str.lower, header)):
            wanted = "a table of recipes needs a column named instructions, directions, steps or method"
            return file.skip(None, f"{wanted}, and this one has {name_some(header, 6) or 'none'}")
        if others := [cell or "(no name)" for at, cell in enumerate(header) if at not in columns.values()]:
            file.skip(line, f"columns that are not read: {name_some(others, 12)}")
        for above, _ in top[:place]:
            file.skip(above, "above the header")
        body = top[place + 1 :]
        for line, row in rows:  # `line` tells where a broken file stopped
            body.append((line, row))
        width = max(len(header), min(len(row) for _, row in body) if len(body) > 1 else 0)
        for number, (line, row) in enumerate(body, 1):
            may_be_shifted = len(row) > width and any(map(str.strip, row[columns["steps"] + 1 :]))
            _check_cells(file, line, row, header, may_be_shifted=may_be_shifted)
            cells = {key: row[at].strip() for key, at in columns.items() if at < len(row)}
            title, steps = " ".join(cells.get("title", "").split()), cells.get("steps", "")
            yield from recipe_of(
                file,
                line,
                name._replace(id=distinct(cells.get("id") or title or f"{name.id}-{number}", taken)),
                title=title,
                ingredients=_ingredients(cells.get("ingredients", "")),
                steps=numbered(listed) if (listed := _listed(steps)) is not None else steps,
            )
    except csv.Error as error:
        raise file.error(line, f"the CSV is broken at or after this row ({error}). Check its quotes.") from None


def _check_cells(file: TextFile, line: int, row: list[str], header: list[str], *, may_be_shifted: bool) -> None:
    """A delimiter in text without quotes moves the later cells on, and the last of them may well be empty."""
    named = max(at for at, name in enumerate(header, 1) if name.strip())
    counts = f"the row has {len(row)} cells, and the header {len(header)}"
    cause = "Quote each cell whose text has the mark that parts the cells"
    if extra := "".join(row[len(header) :]).strip():
        raise file.error(line, f"{counts}, so {extra[:40]!r} has no column. {cause}.")
    if unnamed := "".join(row[named:]).strip():
        file.fault(line, f"{unnamed[:40]!r} lies beyond the last named column, and is not read. {cause}")
    elif may_be_shifted:
        file.fault(line, f"{counts}, so its text may be in the wrong columns. {cause}")


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not empty, with its first line."""
    reader, read = csv.reader(io.StringIO(text), delimiter=delimiter, strict=True, skipinitialspace=True), 0
    for row in reader:
        if any(map(str.strip, row)):
            yield read + 1, row
        read = reader.line_num


def _delimiter(text: str) -> str:
    """The one under which a line near the top names most columns."""
    lines = text.lstrip()[:20_000].split("\n")[: 2 * _ROWS_TO_HEADER]
    return max(",;\t|", key=lambda mark: (max(_fit(line.split(mark)) for line in lines), lines[0].count(mark)))


def _fit(header: list[str]) -> int:
    return len(columns) if "steps" in (columns := _columns(header[:200])) else 0


def _columns(header: list[str]) -> dict[str, int]:
    names = [re.sub(r"\Arecipe(?=.)", "", re.sub(r"[\W_]", "", cell.lower())) for cell in header]
    columns: dict[str, int] = {}
    for key, choices in _COLUMNS.items():
        places = [names.index(each) for each in choices if each in names and names.index(each) not in columns.values()]
        columns |= {key: places[0]} if places else {}
    return columns


def _listed(cell: str) -> list[str] | None:
    """The items of a list as JSON, Python or R writes it."""
    if cell.startswith('c("') and cell.endswith(")"):
        cell = f"[{cell[2:-1]}]"
    for read in (json.loads, ast.literal_eval) if cell.startswith("[") else ():
        with (
            suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
            warnings.catch_warnings(action="ignore"),
        ):
            if isinstance(items := read(cell), list) and all(isinstance(each, str) for each in items):
                return [each.encode().decode() for each in items]
    return None


def _ingredients(cell: str) -> list[str]:
    if (listed := _listed(cell)) is not None:
        return listed
    delimiter = next((each for each in "\n|;" if each in cell), None)
    return [each.lstrip("-*• ") for each in (cell.split(delimiter) if delimiter else split_entries(cell))]


FORMAT = Format(
    name="csv", extensions=(".csv",), parse=parse, recognises=recognises, owns_extension=True, rank=65, vague=True
)
