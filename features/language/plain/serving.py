"""A list of what a dish is served with: one step after the others, and a part of the ingredients before them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from features.language.plain import wording
from features.language.plain.lines import Line

_LEAD = re.compile(
    r"\b(?:serve[ds]?|garnish(?:ed)?|top(?:ped)?|goes|pairs?)\b[^.:]{0,30}\b(?:with|alongside)(?:[^.:]{0,25}:|\s*)\Z"
    r"|\A(?P<bare>to serve|for serving|serving suggestions?)\s*:?\Z",
    re.I,
)


def serving_lists(lines: Sequence[Line]) -> Iterator[tuple[int, list[int]]]:
    """The index of each line such as `Serve with:`, and those of its bullets. A Markdown heading leads no list."""
    for lead, line in enumerate(lines):
        may_lead = line.kind == "text" or (line.kind == "heading" and line.text[:1].isalpha())
        if may_lead and (said := _lead(line)) and (items := list(_bullets(lines, lead, is_bare=bool(said["bare"])))):
            yield lead, items


def as_step(lines: Sequence[Line], lead: int, items: Sequence[int]) -> dict[int, Line | None]:
    """What becomes of the lines of a list that is one sentence. Its blank lines go."""
    changed: dict[int, Line | None] = {at: None for at in range(lead, items[-1]) if lines[at].kind == "blank"}
    changed[lead] = replace(lines[lead], kind="text")
    for at in items:
        text = lines[at].text if at == items[-1] else lines[at].text.rstrip(".,; ")
        changed[at] = replace(lines[at], text=text, joint=" " if at == items[0] else ", ")
    return changed


def _lead(line: Line) -> re.Match[str] | None:
    return _LEAD.search(line.text[-100:])


def _bullets(lines: Sequence[Line], lead: int, *, is_bare: bool) -> Iterator[int]:
    among_bullets = lines[lead].marked and not lines[lead].step
    for at in range(lead + 1, len(lines)):
        line = lines[at]
        if line.kind == "blank" or (line.kind == "text" and not line.marked and _wraps(lines[at - 1], line)):
            continue
        # `Roast potatoes` is a side dish, unless the steps are bullets too, or the lead is a bare `To serve`.
        may_be_step = among_bullets or is_bare or wording.is_closed(line.text) or len(line.text.split()) > 3
        is_bullet = line.kind == "text" and line.marked and not line.step and not _lead(line)
        if not is_bullet or (may_be_step and wording.holds_action(line.text)):
            return
        yield at


def _wraps(above: Line, line: Line) -> bool:
    return above.marked and line.text[:1].islower() and not wording.holds_action(line.text)
