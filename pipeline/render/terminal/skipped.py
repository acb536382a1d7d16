"""The files and lines that reading did not use."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from pipeline.render.terminal import messages
from storage.errors import counted
from storage.formats.textfile import Skip

_MOST_LISTED = 8


def show_skipped(skipped: Sequence[Skip]) -> None:
    lines = list(list_skipped(sorted(skipped, key=lambda each: (not each.may_be_document, each.line is None))))
    if lines:
        more = [f"and {len(lines) - _MOST_LISTED} more, which `pipeline check` lists"] * (len(lines) > _MOST_LISTED)
        messages.note("\n  ".join([count_skipped(skipped), *lines[:_MOST_LISTED], *more]))


def count_skipped(skipped: Sequence[Skip]) -> str:
    files = Counter(each.reason for each in skipped if each.line is None)
    lines = Counter(each.reason for each in skipped if each.line is not None)
    parts = (
        f"{reasons.total()} {unit}{'s' * (reasons.total() > 1)}: {counted(reasons)}"
        for unit, reasons in (("file", files), ("line", lines))
        if reasons
    )
    return f"Skipped {'; '.join(parts)}."


def list_skipped(skipped: Sequence[Skip]) -> Iterator[str]:
    """Lines that follow one another, and have one reason, stand as a range."""
    runs = groupby(enumerate(skipped), key=lambda pair: (pair[1].file, pair[1].reason, (pair[1].line or 0) - pair[0]))
    for _, run in runs:
        first, *others = (skip for _, skip in run)
        place = "" if first.line is None else f":{first.line}" + (f"-{others[-1].line}" if others else "")
        yield f"{first.file}{place}: skipped: {first.reason}"
