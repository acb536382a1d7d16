"""The lines of a written recipe, each with its kind, and without its list mark, label and Markdown."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from storage.formats.recipe_text.markup import without_markup
from storage.formats.wording import Wording, is_closed

Kind = Literal["blank", "text", "heading", "steps", "ingredients", "notes", "tip", "aside"]
"""`steps`, `ingredients` and `notes` open a section, and `tip` a paragraph. An `aside` is a line like `Serves 4`."""

SECTION_KINDS = ("steps", "ingredients", "notes", "tip")

WRAPPED_CHARACTERS = 25
"""A shorter line was ended by its writer, and not by the margin."""

_STEP = (
    r"(?:step|schritt|adım|étape|paso)\s*#?(?:\d{1,3}|one|two|three|four|five|six|seven|eight|nine|ten)"
    r"(?-i:\b|(?=[A-Z][a-z]))"
)
_SECTIONS: dict[Kind, str] = {
    "steps": r"(?:cooking |recipe )?(?:method|directions?|instructions?|steps)|preparation|procedure"
    r"|how to (?:make|cook|prepare)(?: \w+){0,4}|what to do|zubereitung|anleitung|yapılışı|hazırlanışı|préparation",
    "ingredients": r"(?:\w+ )?ingredients?(?: list| for(?: \w+){1,4})?|(?:what )?you(?:['’]ll| will)? need"
    r"|equipment|tools|utensils|shopping list|zutaten(?: für(?: \w+){1,4})?|malzemeler|ingrédients|ingredientes",
    "notes": r"(?:recipe |cook['’]s |chef['’]s )?(?:notes?|tips?)|variations?|nutrition(?:al)?(?: facts| info\w*)?",
}
_SECTION_NAMES = "|".join(f"(?P<{kind}>{names})" for kind, names in _SECTIONS.items())
_SECTION = re.compile(rf"(?:{_SECTION_NAMES})\s*(?:\([^()]*\)\s*)?(?::\s*|$|(?=1[.)]))", re.I)
_ASIDE = re.compile(
    r"(?:serves|servings?|makes|yields?|portions?|calories|ready in)\s*:?\s*(?:about )?\d"
    r"|(?:(?:prep|preparation|cook|cooking|bake|baking|total|active|rest|resting)\s+)?time\s*(?::|\d)"
    r"|(?:prep|preparation|cook|total)\s*:\s*\d+\s*(?:m|h)"
    r"|(?:author|by|category|course|cuisine|difficulty|recipe|serves|servings|source|title|yield)\s*:"
    r"|(?:(?:originally )?(?:published|adapted|taken) (?:at|on|from):?\s+)?(?:https?://|www\.)\S+$",
    re.I,
)
_YIELD_SENTENCE = re.compile(r"(?:serves|makes|yields?|ready in)\b.{1,100}?[.!;] +(?=[^\W\d])", re.I)
_PART_LABEL = re.compile(
    r"(?:(?:for|to) \w[^:.,]{0,30}|assembly|base|batter|crust|dough|dressing|filling|frosting|glaze|icing|marinade"
    r"|salad|sauce|topping|first|second|third|next|then|finally|lastly)\s*:\s*",
    re.I,
)
_HASHES = re.compile(r"#+(?!\d)\s*")
_BULLET = re.compile(r"(?:(?:[-*+–—>](?=\s|[^\W\d])|[•·◦▪‣●○■□▢☐✓✔→]|\[[ xX]\])\s*)+")
_NUMBER = re.compile(
    rf"(?i:{_STEP})\s*[-–—:.)]*\s*"  # Step 2:
    r"|(?:#|\()?(?P<number>\d{1,3})(?:\.?\)|[.:](?!\d)|\s[-–—](?=\s\D)|\ufe0f?\u20e3)\s*"  # 2. or (2) or 2 -
    r"|\(?[a-z]\)\s+|[a-z]\.\s+(?=[A-Z])"  # b) or b.
)
_BARE_NUMBER = re.compile(r"\d{1,2}(?:\s+(?=[A-Z])|\t\s*|$)")
_INLINE_NUMBER = re.compile(
    rf"(?<=[\s.!?)])(?i:{_STEP})(?:\s*[-–—:.)]\s*|(?=[A-Z]))"  # leek. Step 2: Fry
    r"|(?<=\s)\(?(?P<number>\d{1,2})[.)]\s+"  # leek 2. Fry
    r"|(?:(?<=[^\d\s][.!?)])|(?<=[a-z\s])|(?P<after_digit>(?<=\d\.)))(?P<glued>\d{1,2})[.)]\s*(?=[^\W\da-z])"
    r"|(?<=[^\W\d][.!?])(?P<lower>\d{1,2})[.)]\s+"  # leek.2. fry
)
_SECOND_STEP_LINE = re.compile(r"(?im)^[^\w\n]*(?:step[^\S\n]*)?2[^\S\n]*[-.):]")
_BREAKS = r"\r\n\v\f\x85\u2028\u2029"
_CONTENT = re.compile(rf"\S[^{_BREAKS}]*")
_BLANK_LINE = re.compile(rf"(?>\r{{0,2}}\n|[{_BREAKS}])[^{_BREAKS}]*[{_BREAKS}]")
_RULE = re.compile(r"[-=_~*\s]*")
_BEFORE_NUMBER = re.compile(r"\b(?:mark|step|number|no|level|setting|speed)\Z", re.I)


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


def is_recipe_label(line: str, wording: Wording) -> bool:
    """Whether what comes before a line's colon belongs to a recipe, where a transcript would have a speaker."""
    line = " ".join(without_markup(line[:200]).split()).replace(" :", ":").lstrip("#-• ")
    if _SECTION.match(line) or _ASIDE.match(line) or _PART_LABEL.match(line):
        return True
    label, _, rest = line.partition(":")
    if re.match(rf"{_STEP}|\d+[.)]\s", line, re.I) or (label.isdigit() and wording.holds_action(rest.strip())):
        return True
    return " " in label.strip() and not label.istitle() and not label.isupper() and wording.is_instruction(label)


def read_lines(text: str, wording: Wording) -> list[Line]:
    """A run of blank lines is one, and so is a rule."""
    text = without_markup(text)
    steps_share_a_line = not _SECOND_STEP_LINE.search(text)
    contents = [(found.start(), found[0].rstrip()) for found in _CONTENT.finditer(text)]
    numbers = [_written_number(content) for _, content in contents]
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
                lines += _split_at_numbers(line, step, steps_share_a_line)
            else:
                lines.append(line)
            step = lines[-1].number or step
    return lines


def _written_number(content: str) -> int | None:
    mark = _NUMBER.match(content)
    return int(mark["number"]) if mark and mark["number"] else None


def _number_ends_sentence(lines: Sequence[Line], step: int, next_number: int | None, wording: Wording) -> bool:
    """Whether a number out of turn ends the sentence above, as in `bake at gas mark / 6. Then ...`, or is a slip."""
    if not lines or lines[-1].kind != "text":
        return False
    above = lines[-1].text
    if not above or is_closed(above):
        return False
    if step == 0 or wording.dangles(above) or _BEFORE_NUMBER.search(above[-12:]):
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

    if _ASIDE.match(content, position):
        has_steps = _has_later_action(content[position:], wording)
        if not (number and has_steps):
            remark = _YIELD_SENTENCE.match(content, position) if has_steps else None
            yield Line("aside", content[: remark.end()].rstrip() if remark else content, start)
            if remark:
                yield Line("text", content[remark.end() :], start + remark.end(), is_marked=bool(bullet))
            return

    section = _SECTION.match(content, position)
    if section and not (number and section.end() == len(content)):
        rest = content[section.end() :]
        if not _is_step_about_ingredients(section["ingredients"] or "", rest, wording):
            yield from _section_lines(section, rest, start + section.end(), wording)
            return
        if rest:
            position = section.end()

    label = _PART_LABEL.match(content, position)
    # A wrapped `to the bowl: flour, salt` is no label.
    if label and (label.end() == len(content) or not label[0].startswith(("to ", "for "))):
        position = label.end()
    rest = content[position:]
    is_subheading = rest.endswith(":") and len(rest) < 40 and not wording.holds_action(rest)
    if not number and (hashes or not rest or is_subheading):
        yield Line("heading", content, start)
    else:
        yield Line("text", rest, start + position, is_marked=bool(bullet or number), is_numbered=bool(number))


def _step_number(content: str, position: int, wording: Wording) -> re.Match[str] | None:
    """A number with no mark after it is a step's in `2 Chop it`, but not in `2 Leeks`."""
    number = _NUMBER.match(content, position)
    if number:
        return number
    bare = _BARE_NUMBER.match(content, position)
    return bare if bare and wording.may_open_sentence(content[bare.end() :]) else None


def _has_later_action(aside: str, wording: Wording) -> bool:
    """As `Makes 12. Bake them.`"""
    later_sentences = re.split(r"[.!;] ", aside[:500])[1:]
    return any(map(wording.holds_action, later_sentences))


def _is_step_about_ingredients(label: str, rest: str, wording: Wording) -> bool:
    """`Mix ingredients` is a step, and `Dry ingredients: whisk the flour ...` labels one."""
    first, _, others = label.lower().partition(" ")
    if others != "ingredients":
        return False
    return wording.holds_action(rest) if rest else wording.is_instruction(f"{first} sugar")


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
        is_one_paragraph = section["notes"].lower() in ("tip", "note")
        yield Line("tip" if is_one_paragraph else "notes", rest, start)


def _split_at_numbers(line: Line, step: int, steps_share_a_line: bool) -> Iterator[Line]:
    """A whole list on one line, `1. Chop the leek 2. Fry it`; or steps whose line break is lost, `leek.2. Fry it`."""
    marks = list(_INLINE_NUMBER.finditer(line.text))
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
        if (follows_stop and (is_next or number == step + 2)) or (steps_share_a_line and is_next and is_sure):
            yield replace(line, text=line.text[start : mark.start()].rstrip(), start=line.start + start, number=step)
            start = mark.end()
            step = number or step + 1
    yield replace(line, text=line.text[start:], start=line.start + start, number=step)
