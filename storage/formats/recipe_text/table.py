"""A CSV with a recipe in each row, whose header names the columns."""

import ast
import csv
import io
import json
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from storage.errors import name_some
from storage.formats.naming import everyday_name
from storage.formats.passage import RawText
from storage.formats.reader import Reader
from storage.formats.recipe_text.fields import RecipeFields, as_numbered_list, take_id
from storage.formats.recipe_text.ingredient_list import split_entries
from storage.formats.textfile import TextFile
from storage.formats.wording import Wording

_COLUMNS = {
    "steps": ("instructions", "instruction", "directions", "steps", "method", "preparation", "text", "recipe"),
    "ingredients": ("ingredients", "ingredient", "ingredientlist", "ingredientparts"),
    "title": ("title", "name", "dish", "recipe"),
    "id": ("id",),
}
"""The names of each column, the likeliest first. One may also start with `recipe`."""

_ROWS_TO_HEADER = 10


class _CsvRow(NamedTuple):
    line: int
    cells: list[str]


@dataclass
class RecipeTableReader(Reader):
    wording: Wording

    name = "csv"
    extensions = (".csv",)
    owns_extension = True
    needs_extension = True

    def recognises(self, start: str) -> bool:
        try:
            header = next(_rows(start), _CsvRow(1, [])).cells
        except csv.Error:
            return False
        columns = _columns(header)
        return len(columns) > 1 and "steps" in columns and all(len(cell) < 40 and ":" not in cell for cell in header)

    def read(self, file: TextFile) -> Iterator[RawText]:
        rows = _all_rows(file)
        header = max(rows[:_ROWS_TO_HEADER], key=lambda row: _named_columns(row.cells), default=_CsvRow(1, []))
        columns = _columns(header.cells)
        is_timed_speech = {"start", "end"} <= {cell.lower() for cell in header.cells}
        if "steps" not in columns or is_timed_speech:
            wanted = "a table of recipes needs a column named instructions, directions, steps or method"
            file.skip(None, f"{wanted}, and this one has {name_some(header.cells, 6) or 'none'}")
            return
        others = [cell or "(no name)" for index, cell in enumerate(header.cells) if index not in columns.values()]
        if others:
            file.skip(header.line, f"columns that are not read: {name_some(others, 12)}")
        for row in rows[: rows.index(header)]:
            file.skip(row.line, "above the header")
        body = rows[rows.index(header) + 1 :]
        _check_cells(file, header.cells, body, columns["steps"])

        name = everyday_name(file.stem)
        taken: set[str] = set()
        for number, row in enumerate(body, 1):
            cells = {key: row.cells[index].strip() for key, index in columns.items() if index < len(row.cells)}
            title = " ".join(cells.get("title", "").split())
            fields = RecipeFields(
                id=take_id(cells.get("id") or title or f"{name.id}-{number}", taken),
                line=row.line,
                language=name.language,
                title=title,
                ingredients=_ingredients(cells.get("ingredients", ""), self.wording),
                instructions=_instructions(cells.get("steps", "")),
            )
            yield fields.as_raw_text(file, self.wording)


def _all_rows(file: TextFile) -> list[_CsvRow]:
    rows: list[_CsvRow] = []
    try:
        rows.extend(_rows(file.text))
    except csv.Error as error:
        line = rows[-1].line if rows else 1
        raise file.error(line, f"the CSV is broken at or after this row ({error}). Check its quotes.") from None
    return rows


def _rows(text: str) -> Iterator[_CsvRow]:
    """The rows that are not empty."""
    reader = csv.reader(io.StringIO(text), delimiter=_delimiter(text), strict=True, skipinitialspace=True)
    line = 1
    for cells in reader:
        if any(cell.strip() for cell in cells):
            yield _CsvRow(line, cells)
        line = reader.line_num + 1


def _delimiter(text: str) -> str:
    """The one under which a line near the top names most columns."""
    lines = text.lstrip()[:20_000].split("\n")[: 2 * _ROWS_TO_HEADER]

    def fit(mark: str) -> tuple[int, int]:
        return max(_named_columns(line.split(mark)) for line in lines), lines[0].count(mark)

    return max(",;\t|", key=fit)


def _named_columns(header: Sequence[str]) -> int:
    """Without one for the steps, none counts."""
    columns = _columns(header[:200])
    return len(columns) if "steps" in columns else 0


def _columns(header: Sequence[str]) -> dict[str, int]:
    """The index of each column that the header names."""
    names = [re.sub(r"\Arecipe(?=.)", "", re.sub(r"[\W_]", "", cell.lower())) for cell in header]
    columns: dict[str, int] = {}
    for key, choices in _COLUMNS.items():
        for choice in choices:
            if choice in names and names.index(choice) not in columns.values():
                columns[key] = names.index(choice)
                break
    return columns


def _check_cells(file: TextFile, header: Sequence[str], body: Sequence[_CsvRow], steps_column: int) -> None:
    """A delimiter in text without quotes moves the later cells on, and the last of them may well be empty."""
    named = max(count for count, name in enumerate(header, 1) if name.strip())
    usual_width = len(header)
    if len(body) > 1:  # Every row may end in a delimiter that the header lacks.
        usual_width = max(usual_width, min(len(row.cells) for row in body))
    advice = "Quote each cell whose text has the mark that parts the cells"
    for line, cells in body:
        counts = f"the row has {len(cells)} cells, and the header {len(header)}"
        beyond_header = "".join(cells[len(header) :]).strip()
        beyond_names = "".join(cells[named:]).strip()
        if beyond_header:
            raise file.error(line, f"{counts}, so {beyond_header[:40]!r} has no column. {advice}.")
        if beyond_names:
            file.fault(line, f"{beyond_names[:40]!r} lies beyond the last named column, and is not read. {advice}")
        elif len(cells) > usual_width and "".join(cells[steps_column + 1 :]).strip():
            file.fault(line, f"{counts}, so its text may be in the wrong columns. {advice}")


def _instructions(cell: str) -> str:
    steps = _as_list(cell)
    return cell if steps is None else as_numbered_list(steps)


def _ingredients(cell: str, wording: Wording) -> list[str]:
    listed = _as_list(cell)
    if listed is not None:
        return listed
    delimiter = next((mark for mark in "\n|;" if mark in cell), None)
    entries = cell.split(delimiter) if delimiter else split_entries(cell, wording)
    return [entry.lstrip("-*• ") for entry in entries]


def _as_list(cell: str) -> list[str] | None:
    """The items of a list as JSON, Python or R writes it, or None if the cell is no list."""
    if cell.startswith('c("') and cell.endswith(")"):
        cell = f"[{cell[2:-1]}]"
    if not cell.startswith("["):
        return None
    items = _strings(json.loads, cell)
    return _strings(ast.literal_eval, cell) if items is None else items


def _strings(parse: Callable[[str], object], cell: str) -> list[str] | None:
    try:
        with warnings.catch_warnings(action="ignore"):  # Python warns of an escape that it does not know.
            items = parse(cell)
        if not isinstance(items, list):
            return None
        "".join(items).encode()  # This fails for an item that is no string, or has half of a character.
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None
    return items
