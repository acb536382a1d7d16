"""The lines of a written recipe, each without its list mark, label and Markdown."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from features.language.plain import wording

Kind = Literal["blank", "text", "heading", "steps", "ingredients", "notes", "aside"]
"""`steps`, `ingredients` and `notes` open a section; an `aside` is one remark, such as `Serves 4`."""

_STEP = r"(?:step|schritt|adım|étape|paso)\s*#?(?:\d{1,3}|one|two|three|four|five|six|seven|eight|nine|ten)\b"
_SECTIONS: dict[Kind, str] = {
    "steps": r"(?:cooking |recipe )?(?:method|directions?|instructions?|steps)|preparation|procedure"
    r"|how to (?:make|cook|prepare)(?: \w+){0,4}|what to do|zubereitung|anleitung|yapılışı|hazırlanışı|préparation",
    "ingredients": r"(?:\w+ )?ingredients?(?: list| for(?: \w+){1,4})?|(?:what )?you(?:['’]ll| will)? need"
    r"|equipment|tools|utensils|shopping list|zutaten(?: für(?: \w+){1,4})?|malzemeler|ingrédients|ingredientes",
    "notes": r"(?:recipe |cook['’]s |chef['’]s )?(?:notes?|tips?)|variations?|nutrition(?:al)?(?: facts| info\w*)?",
}
_SECTION = re.compile(
    "(?:" + "|".join(f"(?P<{kind}>{names})" for kind, names in _SECTIONS.items()) + r")\s*(?:\([^()]*\)\s*)?(?::\s*|$)",
    re.I,
)
_ASIDE = re.compile(
    r"(?:serves|servings?|makes|yields?|portions?|calories|ready in)\s*:?\s*(?:about )?\d"
    r"|(?:(?:prep|preparation|cook|cooking|bake|baking|total|active|rest|resting)\s+)?time\s*(?::|\d)"
    r"|(?:prep|preparation|cook|total)\s*:\s*\d+\s*(?:m|h)"
    r"|(?:author|by|category|course|cuisine|difficulty|recipe|serves|servings|source|title|yield)\s*:"
    r"|(?:https?://|www\.)\S+$",
    re.I,
)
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
_INLINE_NUMBER = re.compile(rf"(?<=\s)(?:(?i:{_STEP})\s*[-–—:.)]|\(?(?P<number>\d{{1,2}})[.)])\s+")
_LINE = re.compile(r"([^\r\n\v\f\x85\u2028\u2029]*)(?:\r*\n|[\r\v\f\x85\u2028\u2029]|\Z)")
_MARKUP = re.compile(
    r"\*{2,}|(?<=\S)\*|\*(?=\w)|`+|(?<!\w)_+|(?<!_)_+(?!\w)|\ufeff|!\[[^\[\]\n]*\]\([^()\s]*\)"
    r"|\[(?=[^\[\]\n]*\]\()|\]\([^()\s]*\)"
)


@dataclass(frozen=True)
class Line:
    """`text` stands at `start` in the file. A line is `marked` by a bullet, or by a number, which makes it a `step`."""

    kind: Kind
    text: str = ""
    start: int = 0
    marked: bool = False
    step: bool = False


def is_recipe_label(line: str) -> bool:
    """Whether what comes before a line's colon belongs to a recipe, where a transcript would have a speaker."""
    line = _MARKUP.sub("", line[:200]).strip().lstrip("#-• ")
    label, _, rest = line.partition(":")
    numbered = re.match(rf"{_STEP}|\d+[.)]\s", line, re.I) or (label.isdigit() and wording.holds_action(rest.strip()))
    commands = " " in label.strip() and not label.istitle() and not label.isupper() and wording.is_instruction(label)
    return bool(numbered or commands or _SECTION.match(line) or _ASIDE.match(line) or _PART.match(line))


def read_lines(text: str) -> list[Line]:
    lines: list[Line] = []
    text = _MARKUP.sub(lambda markup: " " * len(markup[0]), text)
    in_one_line = not re.search(r"(?im)^[^\w\n]*(?:step\s*)?2\s*[-.):]", text)
    count = 0
    for found in _LINE.finditer(text):
        content = found[1].strip()
        start = found.start() + len(found[1]) - len(found[1].lstrip())
        if re.fullmatch(r"[-=_~*\s]*", content):
            lines.append(Line("blank"))
            continue
        # A wrapped line may start with a number and a full stop too: `bake at gas mark / 6. Then ...`.
        number = _NUMBER.match(content)
        unfinished = lines and lines[-1].kind == "text" and lines[-1].text and not wording.is_closed(lines[-1].text)
        if unfinished and number and number["number"] and int(number["number"]) not in (0, 1, count, count + 1):
            lines.append(Line("text", content, start))
            continue
        for line in _classified(content, start):
            count = int(number["number"]) if number and number["number"] else count + line.step
            lines += _numbered_within(line) if line.step and in_one_line else [line]
    return lines


def _classified(content: str, start: int) -> Iterator[Line]:
    hashes = re.match(r"#+(?!\d)\s*", content)
    at = hashes.end() if hashes else 0
    bullet = _BULLET.match(content, at)
    at = bullet.end() if bullet else at
    number = _NUMBER.match(content, at)
    if not number and (bare := _BARE_NUMBER.match(content, at)) and wording.may_open_sentence(content[bare.end() :]):
        number = bare
    at = number.end() if number else at
    if _ASIDE.match(content, at):
        yield Line("aside")
        return
    if (section := _SECTION.match(content, at)) and not (number and section.end() == len(content)):
        kind = next(kind for kind in _SECTIONS if section[kind])
        at = section.end()
        yield Line("aside" if kind == "notes" and content[at:] else kind)
        if kind == "steps" and content[at:]:
            yield from _classified(content[at:], start + at)
        return
    if (part := _PART.match(content, at)) and (not content[part.end() :] or not _takes_list(part[0])):
        at = part.end()
    rest = content[at:]
    if not number and (
        hashes or not rest or (rest.endswith(":") and not wording.holds_action(rest) and len(rest) < 40)
    ):
        yield Line("heading")
    else:
        yield Line("text", rest, start + at, marked=bool(bullet or number), step=bool(number))


def _takes_list(label: str) -> bool:
    """A wrapped `to the bowl: flour, salt` is no label."""
    return label.startswith(("to ", "for "))


def _numbered_within(line: Line) -> Iterator[Line]:
    """A whole list on one line: `1. Chop the leek 2. Fry it`."""
    start, count = 0, 1
    for number in _INLINE_NUMBER.finditer(line.text):
        if not number["number"] or int(number["number"]) == count + 1:
            yield Line("text", line.text[start : number.start()].rstrip(), line.start + start, marked=True, step=True)
            start, count = number.end(), count + 1
    yield Line("text", line.text[start:], line.start + start, marked=True, step=True)
