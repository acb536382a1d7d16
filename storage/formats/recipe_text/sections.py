"""Tell which lines of a written recipe are its steps, and which its preface, ingredients and notes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

from storage.formats.recipe_text.lines import SECTION_KINDS, Kind, Line
from storage.formats.wording import Wording, is_closed, starts_with_quantity

Section = Kind | Literal["preface"]

_SHORT_STEP_WORDS = 5
"""An ingredient's line may end in a full stop too, but then has no more words than this."""

_DISH_WORDS = 2
"""As `Roast potatoes`, which reads as an instruction."""

_SIDE_DISH_WORDS = 3


def sections_of(lines: Sequence[Line], wording: Wording) -> Iterator[Section]:
    """Each line's section, unless the line is an `aside` or a `heading`. Only those in `steps` give words."""
    last_steps_heading = max((index for index, line in enumerate(lines) if line.kind == "steps"), default=-1)
    has_preface = last_steps_heading >= 0 or _steps_follow_ingredients(lines, wording)
    section: Section = "preface" if has_preface else "steps"
    in_aside = False
    step = 0  # The number of the last step.
    item = 0  # The number of the last item of a list in another section.
    for index, line in enumerate(lines):
        in_aside = line.kind == "aside" or (in_aside and _is_wrapped_remark(line, wording))
        if line.kind in SECTION_KINDS:
            section = line.kind
            item = 0
        elif line.kind == "text":
            if section == "preface":
                starts_steps = line.is_numbered and wording.holds_action(line.text)
            elif section == "ingredients":
                starts_steps = index >= last_steps_heading and _ends_ingredients(line, wording)
            else:
                starts_steps = section == "tip" and _follows_tip(lines, index, wording)
            if starts_steps or _resumes_steps(line, step, item):
                section = "steps"
            if line.is_numbered and section == "steps":
                step = line.number or step + 1
            elif line.is_numbered:
                item = line.number or step
        if in_aside:
            yield "aside"
        elif line.kind == "heading":
            yield "heading"
        else:
            yield section


def _steps_follow_ingredients(lines: Sequence[Line], wording: Wording) -> bool:
    """Then what stands above the ingredients is a title or a story, unless it gives an instruction itself."""
    heading = next((index for index, line in enumerate(lines) if line.kind == "ingredients"), len(lines))
    above = [line.text for line in lines[:heading] if line.kind != "blank"]
    if above and "." not in above[0]:  # A title may read as an instruction.
        above = above[1:]
    if any(map(wording.is_instruction, above)):
        return False
    return any(_ends_ingredients(line, wording) for line in lines[heading:] if line.kind == "text")


def _is_wrapped_remark(line: Line, wording: Wording) -> bool:
    return not line.is_marked and line.text[:1].islower() and not wording.holds_action(line.text)


def _resumes_steps(line: Line, step: int, item: int) -> bool:
    """The steps go on where their numbers do, unless the section between has counted that far itself."""
    if not line.is_numbered or step == 0 or item == step:
        return False
    return line.number is None or line.number == step + 1 or (item == 0 and line.number > step)


def _follows_tip(lines: Sequence[Line], index: int, wording: Wording) -> bool:
    """One tip is one paragraph, which a blank line or a list's next item ends."""
    above = lines[index - 1]
    is_next_item = lines[index].is_marked and above.kind == "text" and not above.is_marked
    is_next_paragraph = above.kind == "blank" and lines[index - 2].kind != "tip"
    return (is_next_item or is_next_paragraph) and wording.is_kitchen_instruction(lines[index].text)


def _ends_ingredients(line: Line, wording: Wording) -> bool:
    """Whether this is the first step, where the steps have no heading of their own."""
    if starts_with_quantity(line.text):
        return False
    words = len(line.text.split())
    if is_closed(line.text) and (words > _SHORT_STEP_WORDS or line.is_numbered):
        return True
    if line.is_numbered and not line.text:
        return True
    is_dish = words <= _DISH_WORDS and line.is_marked and not line.is_numbered and not is_closed(line.text)
    return wording.holds_action(line.text) and not is_dish


def with_serving_lists(lines: list[Line], wording: Wording) -> list[Line]:
    """`Serve with:` takes its bullets into one step if it follows a step, and is a heading elsewhere."""
    lists = dict(_serving_lists(lines, wording))
    if not lists:
        return lines
    headed = [replace(line, kind="heading") if index in lists else line for index, line in enumerate(lines)]
    is_in_steps = [section == "steps" for section in sections_of(headed, wording)]
    steps = (index for index, line in enumerate(headed) if is_in_steps[index] and wording.holds_action(line.text))
    first_step = next(steps, None)
    blanks_within = set()
    for lead, bullets in lists.items():
        follows_steps = is_in_steps[bullets[0]] and (first_step is None or first_step < lead)
        if not (follows_steps or lines[lead].is_numbered):
            continue
        headed[lead] = replace(lines[lead], kind="text")
        for index in bullets:
            text = lines[index].text if index == bullets[-1] else lines[index].text.rstrip(".,; ")
            headed[index] = replace(lines[index], text=text, joint=" " if index == bullets[0] else ", ")
        blanks_within |= {index for index in range(lead, bullets[-1]) if lines[index].kind == "blank"}
    return [line for index, line in enumerate(headed) if index not in blanks_within]


def _serving_lists(lines: Sequence[Line], wording: Wording) -> Iterator[tuple[int, list[int]]]:
    """The index of each line such as `Serve with:`, and those of its bullets. A Markdown heading leads no list."""
    for index, line in enumerate(lines):
        may_lead = line.kind == "text" or (line.kind == "heading" and line.text[:1].isalpha())
        lead = _serving_lead(line, wording) if may_lead else None
        if not lead:
            continue
        # `Roast potatoes` is a side dish, unless the steps are bullets too, or the lead is a bare `To serve`.
        may_be_steps = bool(lead["bare"]) or (line.is_marked and not line.is_numbered)
        bullets = list(_bullets_below(lines, index, may_be_steps, wording))
        if bullets:
            yield index, bullets


def _serving_lead(line: Line, wording: Wording) -> re.Match[str] | None:
    return wording.labels.serving_lead.search(line.text[-100:])


def _bullets_below(lines: Sequence[Line], lead: int, may_be_steps: bool, wording: Wording) -> Iterator[int]:
    for index in range(lead + 1, len(lines)):
        line = lines[index]
        is_wrapped = line.kind == "text" and lines[index - 1].is_marked and _is_wrapped_remark(line, wording)
        if line.kind == "blank" or is_wrapped:
            continue
        is_bullet = line.kind == "text" and line.is_marked and not line.is_numbered and not _serving_lead(line, wording)
        may_be_step = may_be_steps or is_closed(line.text) or len(line.text.split()) > _SIDE_DISH_WORDS
        if not is_bullet or (may_be_step and wording.holds_action(line.text)):
            return
        yield index
