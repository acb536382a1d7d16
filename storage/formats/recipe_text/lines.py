"""The lines of a written recipe, each with its kind, and without its list mark, label and Markdown."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

from storage.formats.recipe_text.markup import without_markup
from storage.formats.wording import Wording, is_closed

Kind = Literal["blank", "text", "heading", "steps", "ingredients", "notes", "tip", "aside"]
"""`steps`, `ingredients` and `notes` open a section, and `tip` a paragraph. An `aside` is a line like `Serves 4`."""

SECTION_KINDS = ("steps", "ingredients", "notes", "tip")

WRAPPED_CHARACTERS = 25
"""A shorter line was ended by its writer, and not by the margin."""

_SUBHEADING_CHARACTERS = 40

_HASHES = re.compile(r"#+(?!\d)\s*")
_BULLET = re.compile(r"(?:(?:[-*+–—>](?=\s|[^\W\d])|[•·◦▪‣●○■□▢☐✓✔→]|\[[ xX]\])\s*)+")
_BARE_NUMBER = re.compile(r"\d{1,2}(?:\s+(?=[A-Z])|\t\s*|$)")
_BREAKS = r"\r\n\v\f\x85\u2028\u2029"
_CONTENT = re.compile(rf"\S[^{_BREAKS}]*")
_BLANK_LINE = re.compile(rf"(?>\r{{0,2}}\n|[{_BREAKS}])[^{_BREAKS}]*[{_BREAKS}]")
_RULE = re.compile(r"[-=_~*\s]*")


@dataclass(frozen=True)
class Line:
    """`text` stands at `start` in the file. A line of another kind than `text` has there all that it says.

    A line `is_marked` by a bullet or a number. `number` is that of its step, and a `joint` ties it to the line above.
    """

    kind: Kind
    text: str = ""
    start: int = 0
    is_marked: bool = False
    is_numbered: bool = False
    number: int | None = None
    joint: str = ""

    @property
    def end(self) -> int:
        return self.start + len(self.text)


@cache
def _opening_number(step_label: str) -> re.Pattern[str]:
    """The number that starts an item of a list."""
    return re.compile(
        rf"(?i:{step_label})\s*[-–—:.)]*\s*"  # Step 2:
        r"|(?:#|\()?(?P<number>\d{1,3})(?:\.?\)|[.:](?!\d)|\s[-–—](?=\s\D)|\ufe0f?\u20e3)\s*"  # 2. or (2) or 2 -
        r"|\(?[a-z]\)\s+|[a-z]\.\s+(?=[A-Z])"  # b) or b.
    )


@cache
def _inline_number(step_label: str) -> re.Pattern[str]:
    """The number of an item that starts within a line."""
    return re.compile(
        rf"(?<=[\s.!?)])(?i:{step_label})(?:\s*[-–—:.)]\s*|(?=[A-Z]))"  # leek. Step 2: Fry
        r"|(?<=\s)\(?(?P<number>\d{1,2})[.)]\s+"  # leek 2. Fry
        r"|(?:(?<=[^\d\s][.!?)])|(?<=[a-z\s])|(?P<after_digit>(?<=\d\.)))"  # leek.2.Fry or 350.2. Fry
        r"(?P<glued>\d{1,2})[.)]\s*(?=[^\W\da-z])"
        r"|(?<=[^\W\d][.!?])(?P<lower>\d{1,2})[.)]\s+"  # leek.2. fry
    )


def is_recipe_label(line: str, wording: Wording) -> bool:
    """Whether what comes before a line's colon belongs to a recipe, where a transcript would have a speaker."""
    line = " ".join(without_markup(line[:200]).split()).replace(" :", ":").lstrip("#-• ")
    labels = wording.labels
    if labels.section.match(line) or labels.aside.match(line) or labels.part.match(line):
        return True
    if re.match(rf"{labels.step}|\d+[.)]\s", line, re.I):
        return True
    label, _, rest = line.partition(":")
    if label.isdigit():
        return wording.holds_action(rest.strip())
    may_be_name = " " not in label.strip() or label.istitle() or label.isupper()
    return not may_be_name and wording.is_instruction(label)


def read_lines(text: str, wording: Wording) -> list[Line]:
    """A run of blank lines is one, and so is a rule."""
    text = without_markup(text)
    steps_share_a_line = not wording.labels.second_step.search(text)
    contents = [(found.start(), found[0].rstrip()) for found in _CONTENT.finditer(text)]
    numbers = [_written_number(content, wording) for _, content in contents]
    numbers_below = [number for number in reversed(numbers) if number is not None]
    lines: list[Line] = []
    step = 0
    previous_end = 0
    for (start, content), number in zip(contents, numbers, strict=True):
        is_rule = _RULE.fullmatch(content)
        if (is_rule or _BLANK_LINE.search(text, previous_end, start)) and lines and lines[-1].kind != "blank":
            lines.append(Line("blank"))
        previous_end = start + len(content)
        if is_rule:
            continue
        if number is not None:
            numbers_below.pop()
            is_in_turn = number in (0, 1, step, step + 1)
            next_number = numbers_below[-1] if numbers_below else None
            if not is_in_turn and _number_ends_sentence(lines, step, next_number, wording):
                lines.append(Line("text", content, start))
                continue
        for line in _classified(content, start, wording):
            if number is not None:
                step = number
            elif line.is_numbered:
                step += 1
            if line.is_numbered:
                lines += _split_at_numbers(line, step, steps_share_a_line, wording)
            else:
                lines.append(line)
            step = lines[-1].number or step
    return lines


def _written_number(content: str, wording: Wording) -> int | None:
    mark = _opening_number(wording.labels.step).match(content)
    return int(mark["number"]) if mark and mark["number"] else None


def _number_ends_sentence(lines: Sequence[Line], step: int, next_number: int | None, wording: Wording) -> bool:
    """Whether a number out of turn ends the sentence above, as in `bake at gas mark / 6. Then ...`, or is a slip."""
    if not lines or lines[-1].kind != "text":
        return False
    above = lines[-1].text
    if not above or is_closed(above):
        return False
    if step == 0 or wording.dangles(above) or wording.awaits_number(above):
        return True
    other_steps_are_closed = len(lines) > 1 and lines[-2].kind == "text" and is_closed(lines[-2].text)
    fits_the_list = next_number == step + 1 or (next_number is None and other_steps_are_closed)
    return len(above) >= WRAPPED_CHARACTERS and fits_the_list


def _classified(content: str, start: int, wording: Wording) -> Iterator[Line]:
    """One line of the file, which may be two: a heading or a remark, and the steps after it."""
    hashes = _HASHES.match(content)
    position = hashes.end() if hashes else 0
    bullet = _BULLET.match(content, position)
    position = bullet.end() if bullet else position
    number = _step_number(content, position, wording)
    position = number.end() if number else position

    if wording.labels.aside.match(content, position):
        has_steps = _has_later_action(content[position:], wording)
        if not has_steps:
            yield Line("aside", content, start)
            return
        if not number:
            yield from _aside_and_steps(content, start, position, wording, is_marked=bool(bullet))
            return

    section = wording.labels.section.match(content, position)
    if section and not (number and section.end() == len(content)):
        rest = content[section.end() :]
        if not wording.is_step_about_ingredients(section["ingredients"] or "", rest):
            yield from _section_lines(section, rest, start + section.end(), wording)
            return
        if rest:
            position = section.end()

    label = wording.labels.part.match(content, position)
    # A wrapped `to the bowl: flour, salt` is no label.
    if label and (label.end() == len(content) or not wording.starts_with_purpose(label[0])):
        position = label.end()
    rest = content[position:]
    is_subheading = rest.endswith(":") and len(rest) < _SUBHEADING_CHARACTERS and not wording.holds_action(rest)
    if not number and (hashes or not rest or is_subheading):
        yield Line("heading", content, start)
    else:
        yield Line("text", rest, start + position, is_marked=bool(bullet or number), is_numbered=bool(number))


def _step_number(content: str, position: int, wording: Wording) -> re.Match[str] | None:
    """A number with no mark after it is a step's in `2 Chop it`, but not in `2 Leeks`."""
    number = _opening_number(wording.labels.step).match(content, position)
    if number:
        return number
    bare = _BARE_NUMBER.match(content, position)
    return bare if bare and wording.may_open_sentence(content[bare.end() :]) else None


def _has_later_action(aside: str, wording: Wording) -> bool:
    """As `Makes 12. Bake them.`"""
    later_sentences = re.split(r"[.!;] ", aside[:500])[1:]
    return any(map(wording.holds_action, later_sentences))


def _aside_and_steps(content: str, start: int, position: int, wording: Wording, *, is_marked: bool) -> list[Line]:
    """Only a sentence about the yield, from `position` on, is parted from the steps that follow it."""
    remark = wording.labels.yield_sentence.match(content, position)
    if not remark:
        return [Line("aside", content, start)]
    end = remark.end()
    return [Line("aside", content[:end].rstrip(), start), Line("text", content[end:], start + end, is_marked=is_marked)]


def _section_lines(section: re.Match[str], rest: str, start: int, wording: Wording) -> Iterator[Line]:
    """A section's heading, with the `rest` of its line, which stands at `start`."""
    if section["steps"]:
        yield Line("steps", rest, start)
        if rest:
            yield from _classified(rest, start, wording)
    elif section["ingredients"]:
        yield Line("ingredients", rest, start)
    elif rest:
        yield Line("aside", rest, start)
    else:
        is_one_paragraph = wording.labels.single_note.fullmatch(section["notes"])
        yield Line("tip" if is_one_paragraph else "notes", rest, start)


def _split_at_numbers(line: Line, step: int, steps_share_a_line: bool, wording: Wording) -> Iterator[Line]:
    """A whole list on one line, `1. Chop the leek 2. Fry it`; or steps whose line break is lost, `leek.2. Fry it`."""
    marks = list(_inline_number(wording.labels.step).finditer(line.text))
    numbers = [int(mark["number"] or mark["glued"] or mark["lower"] or 0) for mark in marks]
    # The 2 of `heat it to 350.2. Add` is a step's, and that of `add 1.2. Stir` is not if another 2 follows.
    last_sure = {
        number: mark.start() for mark, number in zip(marks, numbers, strict=True) if mark["after_digit"] is None
    }
    start = 0
    for mark, number in zip(marks, numbers, strict=True):
        follows_digit = mark["after_digit"] is not None
        follows_stop = not follows_digit and line.text[mark.start() - 1] in ".!?"
        is_sure = not follows_digit or last_sure.get(number, 0) < mark.start()
        is_next = number in (0, max(step, 1) + 1)
        has_lost_break = follows_stop and (is_next or number == step + 2)
        goes_on_with_list = steps_share_a_line and is_next and is_sure
        if has_lost_break or goes_on_with_list:
            yield replace(line, text=line.text[start : mark.start()].rstrip(), start=line.start + start, number=step)
            start = mark.end()
            step = number or step + 1
    yield replace(line, text=line.text[start:], start=line.start + start, number=step)
