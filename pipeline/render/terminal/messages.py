"""Results go to standard output, all else to standard error. Nothing is read as markup or as an escape code."""

import json
import re
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from storage.errors import PipelineWarning

stdout = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
stderr = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)

_COLUMN_GAP = 3
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str, style: str = "") -> Text:
    """Text with its control characters spelt out, since a corpus or a file name may hold escape codes."""
    return Text(_CONTROL.sub(lambda match: ascii(match[0])[1:-1], text), style=style)


def result(text: str) -> None:
    stdout.print(plain(text))


def result_json(value: object) -> None:
    stdout.file.write(json.dumps(value) + "\n")


def result_table(header: Sequence[str], rows: Iterable[Sequence[str]], *, text_columns: int = 1) -> None:
    """A table whose first `text_columns` are set left, and whose figures are set right.

    One that is too wide comes in parts that each repeat the names, since figures that wrap cannot be read.
    """
    console = stdout if stdout.is_terminal else Console(width=1000)  # A pipe or a file has no edge to fold at.
    lines = [[plain(cell) for cell in row] for row in (header, *rows)]
    widths = [max(cell.cell_len for cell in column) + _COLUMN_GAP for column in zip(*lines, strict=True)]
    room = console.width + _COLUMN_GAP - sum(widths[:text_columns])
    parts: list[list[int]] = [[]]
    for index in range(text_columns, len(widths)):
        # Where the names alone fill the line, splitting would not help.
        if parts[-1] and widths[index] <= room < sum(widths[each] for each in (*parts[-1], index)):
            parts.append([])
        parts[-1].append(index)
    for part in parts:
        columns = [*range(text_columns), *part]
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for index in columns:
            table.add_column(lines[0][index], justify="left" if index < text_columns else "right", overflow="fold")
        for line in lines[1:]:
            table.add_row(*(line[index] for index in columns))
        console.print(table, new_line_start=part is not parts[0])


def note(text: str) -> None:
    stderr.print(plain(text))


def warning(text: str) -> None:
    stderr.print(Text("warning: ", style="yellow") + plain(text))


def error(text: str) -> None:
    stderr.print(Text("error: ", style="red") + plain(text))


def show_warning(message: Warning | str, category: type[Warning], *where: object, **more: object) -> None:
    """Stands in for `warnings.showwarning`: our warnings get one line, and those of libraries none."""
    if issubclass(category, PipelineWarning):
        warning(str(message))
