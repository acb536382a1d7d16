"""The lines of a written recipe, each without its list mark, label and Markdown."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from features.language.plain import wording
from features.language.plain.markup import masked

Kind = Literal["blank", "text", "heading", "steps", "ingredients", "notes", "tip", "aside"]
"""`steps`, `ingredients` and `notes` open a section, and `tip` a paragraph. An `aside` is a line like `Serves 4`."""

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
_SECTION = re.compile(
    "(?:"
    + "|".join(f"(?P<{kind}>{names})" for kind, names in _SECTIONS.items())
    + r")\s*(?:\([^()]*\)\s*)?(?::\s*|$|(?=1[.)]))",
    re.I,
)
_ASIDE = re.compile(
    r"(?:serves|servings?|makes|yields?|portions?|calories|ready in)\s*:?\s*(?:about )?\d"
    r"|(?:(?:prep|preparation|cook|cooking|bake|baking|total|active|rest|resting)\s+)?time\s*(?::|\d)"
    r"|(?:prep|preparation|cook|total)\s*:\s*\d+\s*(?:m|h)"
    r"|(?:author|by|category|course|cuisine|difficulty|recipe|serves|servings|source|title|yield)\s*:"
    r"|(?:(?:originally )?(?:published|adapted|taken) (?:at|on|from):?\s+)?(?:https?://|www\.)\S+$",
    re.I,
)
_YIELD = re.compile(r"(?:serves|makes|yields?|ready in)\b.{1,100}?[.!;] +(?=[^\W\d])", re.I)
_PART = re.compile(
    r"(?:(?:for|to) \w[^:.,]{0,30}|assembly|base|batter|crust|dough|dressing|filling|frosting|glaze|icing|marinade"
    r"|salad|sauce|topping|first|second|third|next|then|finally|lastly)\s*:\s*",
    re.I,
)
_BULLET = re.compile(r"(?:(?:[-*+–—>](?=\s|[^\W\d])|[•·◦▪‣●○■□▢☐✓✔→]|\[[ xX]\])\s*)+")
_NUMBER = re.compile(
    rf"(?i:{_STEP})\s*[-–—:.)]*\s*|(?:#|\()?(?P<number>\d{{1,3}})(?:\.?\)|[.:](?!\d)|\s[-–—](?=\s\D)|\ufe0f?\u20e3)\s*"
    r"|\(?[a-z]\)\s+|[a-z]\.\s+(?=[A-Z])"
)
_BARE_NUMBER = re.compile(r"\d{1,2}(?:\s+(?=[A-Z])|\t\s*|$)")
_INLINE_NUMBER = re.compile(
    rf"(?<=[\s.!?)])(?i:{_STEP})(?:\s*[-–—:.)]\s*|(?=[A-Z]))|(?<=\s)\(?(?P<number>\d{{1,2}})[.)]\s+"
    r"|(?:(?<=[^\d\s][.!?)])|(?<=[a-z\s])|(?P<after_digit>(?<=\d\.)))(?P<glued>\d{1,2})[.)]\s*(?=[^\W\da-z])"
    r"|(?<=[^\W\d][.!?])(?P<lower>\d{1,2})[.)]\s+"
)
_BREAKS = r"\r\n\v\f\x85\u2028\u2029"
_CONTENT = re.compile(rf"\S[^{_BREAKS}]*")
_BLANK_LINE = re.compile(rf"(?>\r{{0,2}}\n|[{_BREAKS}])[^{_BREAKS}]*[{_BREAKS}]")
_BEFORE_NUMBER = re.compile(r"\b(?:mark|step|number|no|level|setting|speed)\Z", re.I)


@dataclass(frozen=True)
class Line:
    """`text` stands at `start` in the file. A line is `marked` by a bullet, or by a number, which makes it a `step`.

    A line that is no text has all that it says as its `text`. A `joint` ties it to the sentence above.
    """

    kind: Kind
    text: str = ""
    start: int = 0
    marked: bool = False
    step: bool = False
    number: int | None = None
    joint: str = ""


def is_recipe_label(line: str) -> bool:
    """Whether what comes before a line's colon belongs to a recipe, where a transcript would have a speaker."""
    line = " ".join(masked(line[:200]).split()).replace(" :", ":").lstrip("#-• ")
    label, _, rest = line.partition(":")
    numbered = re.match(rf"{_STEP}|\d+[.)]\s", line, re.I) or (label.isdigit() and wording.holds_action(rest.strip()))
    commands = " " in label.strip() and not label.istitle() and not label.isupper() and wording.is_instruction(label)
    return bool(numbered or commands or _SECTION.match(line) or _ASIDE.match(line) or _PART.match(line))


def read_lines(text: str) -> list[Line]:
    """A run of blank lines is one."""
    lines: list[Line] = []
    text = masked(text)
    in_one_line = not re.search(r"(?im)^[^\w\n]*(?:step[^\S\n]*)?2[^\S\n]*[-.):]", text)
    contents = [(found.start(), found[0].rstrip()) for found in _CONTENT.finditer(text)]
    numbers = [int(x["number"]) if (x := _NUMBER.match(each)) and x["number"] else None for _, each in contents]
    upcoming = [number for number in reversed(numbers) if number is not None]
    count, end = 0, 0
    for (start, content), number in zip(contents, numbers, strict=True):
        is_rule = re.fullmatch(r"[-=_~*\s]*", content)
        if (is_rule or _BLANK_LINE.search(text, end, start)) and lines and lines[-1].kind != "blank":
            lines.append(Line("blank"))
        end = start + len(content)
        if number is not None:
            upcoming.pop()
            if number not in (0, 1, count, count + 1) and lines and _wraps(lines, count, upcoming[-1:]):
                lines.append(Line("text", content, start))
                continue
        for line in () if is_rule else _classified(content, start):
            count = count + line.step if number is None else number
            lines += _numbered_within(line, count, in_one_line) if line.step else [line]
            count = lines[-1].number or count
    return lines


def _wraps(lines: list[Line], count: int, upcoming: list[int]) -> bool:
    """Whether a number out of turn ends the sentence above, as in `bake at gas mark / 6. Then ...`, or is a slip."""
    above = lines[-1].text
    if lines[-1].kind != "text" or not above or wording.is_closed(above):
        return False
    closes_steps = len(lines) > 1 and lines[-2].kind == "text" and wording.is_closed(lines[-2].text)
    needs_number = wording.dangles(above) or bool(_BEFORE_NUMBER.search(above[-12:]))
    is_full = len(above) >= WRAPPED_CHARACTERS
    return not count or needs_number or (is_full and (upcoming == [count + 1] or (closes_steps and not upcoming)))


def _classified(content: str, start: int) -> Iterator[Line]:
    hashes = re.match(r"#+(?!\d)\s*", content)
    at = hashes.end() if hashes else 0
    bullet = _BULLET.match(content, at)
    at = bullet.end() if bullet else at
    number = _NUMBER.match(content, at)
    if not number and (bare := _BARE_NUMBER.match(content, at)) and wording.may_open_sentence(content[bare.end() :]):
        number = bare
    at = number.end() if number else at
    if _ASIDE.match(content, at) and not (number and _goes_on(content[at:])):
        steps_start = _steps_after_yield(content, at)
        yield Line("aside", content[:steps_start].rstrip(), start)
        if steps_start is not None:
            yield Line("text", content[steps_start:], start + steps_start, marked=bool(bullet))
        return
    if (section := _SECTION.match(content, at)) and not (number and section.end() == len(content)):
        kind, rest = next(kind for kind in _SECTIONS if section[kind]), content[section.end() :]
        if kind == "ingredients" and _labels_step(section[kind], rest):
            at = section.end() if rest else at
        else:
            is_remark = kind == "notes" and (rest or section[kind].lower() in ("tip", "note"))
            yield Line("aside" if rest and is_remark else "tip" if is_remark else kind, rest, start + section.end())
            if kind == "steps" and rest:
                yield from _classified(rest, start + section.end())
            return
    if (part := _PART.match(content, at)) and (not content[part.end() :] or not _takes_list(part[0])):
        at = part.end()
    rest = content[at:]
    if not number and (
        hashes or not rest or (rest.endswith(":") and not wording.holds_action(rest) and len(rest) < 40)
    ):
        yield Line("heading", content, start)
    else:
        yield Line("text", rest, start + at, marked=bool(bullet or number), step=bool(number))


def _steps_after_yield(content: str, at: int) -> int | None:
    """Where the instructions start in `Makes 2 cups. Spoon it into a jar.`"""
    remark = _YIELD.match(content, at)
    return remark.end() if remark and _goes_on(content[at:]) else None


def _goes_on(aside: str) -> bool:
    """`Makes 12. Bake them.` is a step."""
    return any(map(wording.holds_action, re.split(r"[.!;] ", aside[:500])[1:]))


def _labels_step(label: str, rest: str) -> bool:
    """`Mix ingredients` is a step, and `Dry ingredients: whisk the flour ...` labels one."""
    first, _, more = label.lower().partition(" ")
    return more == "ingredients" and (wording.holds_action(rest) if rest else wording.is_instruction(f"{first} sugar"))


def _takes_list(label: str) -> bool:
    """A wrapped `to the bowl: flour, salt` is no label."""
    return label.startswith(("to ", "for "))


def _numbered_within(line: Line, count: int, in_one_line: bool) -> Iterator[Line]:
    """A whole list on one line, `1. Chop the leek 2. Fry it`; or steps whose line break is lost, `leek.2. Fry it`."""
    marks = [(x, int(x["number"] or x["glued"] or x["lower"] or 0)) for x in _INLINE_NUMBER.finditer(line.text)]
    # The 2 of `heat it to 350.2. Add` is a step's, and that of `add 1.2. Stir` is not if another 2 follows.
    last_sure = {number: mark.start() for mark, number in marks if mark["after_digit"] is None}
    start = 0
    for mark, number in marks:
        is_glued = mark["after_digit"] is None and line.text[mark.start() - 1] in ".!?"
        is_sure = mark["after_digit"] is None or last_sure.get(number, 0) < mark.start()
        is_next = number in (0, max(count, 1) + 1)
        if (is_glued and (is_next or number == count + 2)) or (in_one_line and is_next and is_sure):
            yield replace(line, text=line.text[start : mark.start()].rstrip(), start=line.start + start, number=count)
            start, count = mark.end(), number or count + 1
    yield replace(line, text=line.text[start:], start=line.start + start, number=count)
