"""The files and lines that reading did not use."""

from collections import Counter
from collections.abc import Iterator, Sequence

from pipeline.render.terminal import messages
from storage.errors import counted, plural
from storage.formats.textfile import Skip

_MOST_LISTED = 8


def show_skipped(skipped: Sequence[Skip]) -> None:
    """Lists a few: first the files that may be documents, then lines, then other files."""
    if not skipped:
        return
    in_order = sorted(skipped, key=lambda skip: (not skip.may_be_document, skip.line is None))
    lines = list(list_skipped(in_order))
    shown = [count_skipped(skipped), *lines[:_MOST_LISTED]]
    if len(lines) > _MOST_LISTED:
        shown.append(f"and {len(lines) - _MOST_LISTED} more, which `pipeline check` lists")
    messages.note("\n  ".join(shown))


def count_skipped(skipped: Sequence[Skip]) -> str:
    files = Counter(skip.reason for skip in skipped if skip.line is None)
    lines = Counter(skip.reason for skip in skipped if skip.line is not None)
    parts = []
    if files:
        parts.append(f"{plural(files.total(), 'file')}: {counted(files)}")
    if lines:
        parts.append(f"{plural(lines.total(), 'line')}: {counted(lines)}")
    return f"Skipped {'; '.join(parts)}."


def list_skipped(skipped: Sequence[Skip]) -> Iterator[str]:
    """Lines that follow one another, and have one reason, stand as a range."""
    runs: list[list[Skip]] = []
    for skip in skipped:
        if runs and _continues(runs[-1][-1], skip):
            runs[-1].append(skip)
        else:
            runs.append([skip])
    for run in runs:
        first = run[0]
        place = first.file
        if first.line is not None:
            place += f":{first.line}"
        if len(run) > 1:
            place += f"-{run[-1].line}"
        yield f"{place}: skipped: {first.reason}"


def _continues(earlier: Skip, later: Skip) -> bool:
    if earlier.line is None or later.line != earlier.line + 1:
        return False
    return earlier.file == later.file and earlier.reason == later.reason
