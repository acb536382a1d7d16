"""Results go to standard output, all else to standard error. Nothing is read as markup or as an escape code."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from storage.errors import PipelineWarning

stdout = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
stderr = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)

_WARNINGS_SHOWN = 20
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str, style: str = "") -> Text:
    """Text with its control characters spelt out, since a corpus or a file name may hold escape codes."""
    escaped = _CONTROL.sub(lambda match: ascii(match[0]).strip("'"), text)
    return Text(escaped, style=style)


def result(text: str) -> None:
    stdout.print(plain(text))


def result_json(value: object) -> None:
    stdout.file.write(json.dumps(value) + "\n")


def report(report: Any, show: Callable[[Any], None], *, as_json: bool, **more_json: object) -> None:
    """Print a job's report with `show`, or as JSON with any further keys."""
    if as_json:
        result_json(report.to_json() | more_json)
    else:
        show(report)


def result_table(header: Sequence[str], rows: Iterable[Sequence[str]], *, text_columns: int = 1) -> None:
    """A table whose first `text_columns` are set left, and whose figures are set right."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, title in enumerate(header):
        table.add_column(plain(title), justify="left" if index < text_columns else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    console = stdout if stdout.is_terminal else Console(width=1000)  # A pipe or a file has no edge to fold at.
    console.print(table)


def note(text: str) -> None:
    stderr.print(plain(text))


def warning(text: str) -> None:
    stderr.print(Text("warning: ", style="yellow") + plain(text))


def warn_of_some(lines: Sequence[str]) -> int:
    """Warn of the first few, and return how many were not shown."""
    for line in lines[:_WARNINGS_SHOWN]:
        warning(line)
    return len(lines[_WARNINGS_SHOWN:])


def error(text: str) -> None:
    stderr.print(Text("error: ", style="red") + plain(text))


def show_warning(message: Warning | str, category: type[Warning], *where: object, **more: object) -> None:
    """Stands in for `warnings.showwarning`: our warnings get one line, and those of libraries none."""
    if issubclass(category, PipelineWarning):
        warning(str(message))
