"""Find the instructions of a written recipe: join wrapped lines, and leave out the title, ingredients and notes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from features.language.plain import wording
from features.language.plain.ingredient_list import ingredient_lines
from features.language.plain.lines import WRAPPED_CHARACTERS, Line, read_lines
from features.language.plain.markup import add_unescaped
from features.language.plain.serving import as_step, serving_lists
from features.language.plain.title import TITLE_WORDS
from storage.document import Range
from storage.formats.passage import Passage

_Item = list[Line]
"""A line, with those that it wraps onto."""

_REASONS = {
    "preface": "above the recipe's steps",
    "ingredients": "among the ingredients",
    "notes": "among the notes",
    "tip": "among the notes",
    "aside": "a remark on the recipe",
    "heading": "a heading",
}


def instructions(text: str) -> tuple[list[Passage], list[tuple[Range, str]], list[str]]:
    """The passages; each line that says anything, with what it is if it should give no word; and the ingredients."""
    lines = _with_serving_lists(read_lines(text))
    reasons = list(_reasons(lines))
    in_steps = [Line("blank") if reason else line for line, reason in zip(lines, reasons, strict=True)]
    passages, (items, unheaded) = [], _without_front_matter(list(_items(in_steps)), lines)
    for item in items:
        passages.append(Passage())
        for line, below in zip(item, [*item[1:], Line("blank")], strict=True):
            add_unescaped(passages[-1], line.text, line.start)
            end, joint = line.start + len(line.text), below.joint or " "
            is_written = "," in joint and text.startswith((",", ";", "."), end)
            passages[-1].add_for(joint, (end, end + is_written))
    said = [
        ((line.start, line.start + len(line.text)), reason or "taken for a title or an ingredient")
        for line, reason in zip(lines, reasons, strict=True)
        if line.text and line.kind != "steps"
    ]
    listed = [line if reason == _REASONS["ingredients"] else None for line, reason in zip(lines, reasons, strict=True)]
    return passages, said, ingredient_lines(text, listed, unheaded)


def _with_serving_lists(lines: list[Line]) -> list[Line]:
    """`Serve with:` takes its bullets into one step if it follows a step, and is a heading elsewhere."""
    if not (lists := dict(serving_lists(lines))):
        return lines
    headed = [replace(line, kind="heading") if at in lists else line for at, line in enumerate(lines)]
    reasons = list(_reasons(headed))
    steps = (at for at, line in enumerate(headed) if not reasons[at] and wording.holds_action(line.text))
    first_step, changed = next(steps, len(lines)), dict[int, Line | None]()
    for lead, items in lists.items():
        is_step = lines[lead].step or (not reasons[items[0]] and (first_step < lead or first_step == len(lines)))
        changed |= as_step(lines, lead, items) if is_step else {}
    return [kept for at, line in enumerate(headed) if (kept := changed.get(at, line))]


def _reasons(lines: Sequence[Line]) -> Iterator[str | None]:
    """Why each line is no step, if it is a heading or lies in a section without steps."""
    last_heading = max((index for index, line in enumerate(lines) if line.kind == "steps"), default=-1)
    section = "preface" if last_heading >= 0 or _steps_follow_ingredients(lines) else "steps"
    in_aside, count, listed = False, 0, 0
    for index, line in enumerate(lines):
        in_aside = line.kind == "aside" or (in_aside and not line.marked and _continues_aside(line))
        if line.kind in ("steps", "ingredients", "notes", "tip"):
            section, listed = line.kind, 0
        elif line.kind == "text":
            # The steps go on where their numbers do, unless the section has counted that far itself.
            goes_on = line.number in (None, count + 1) or (not listed and (line.number or 0) > count)
            resumes = line.step and count > 0 and goes_on and listed != count
            resumes |= section == "tip" and _follows_tip(lines, index)
            if resumes or _starts_steps(line, section, heading_follows=index < last_heading):
                section = "steps"
            if line.step and section == "steps":
                count = line.number or count + 1
            elif line.step:
                listed = line.number or count
        yield _REASONS.get("aside" if in_aside else "heading" if line.kind == "heading" else section)


def _follows_tip(lines: Sequence[Line], index: int) -> bool:
    """One tip is one paragraph, which a blank line or a list's next item ends."""
    above = lines[index - 1]
    is_item = lines[index].marked and above.kind == "text" and not above.marked
    is_after = is_item or (above.kind == "blank" and lines[index - 2].kind != "tip")
    return is_after and wording.is_kitchen_instruction(lines[index].text)


def _steps_follow_ingredients(lines: Sequence[Line]) -> bool:
    """Then what stands above the ingredients is a title or a story, unless it gives an instruction itself."""
    heading = next((index for index, line in enumerate(lines) if line.kind == "ingredients"), len(lines))
    above = [line for line in lines[:heading] if line.kind != "blank"]
    instructs = any(wording.is_instruction(each.text) for each in above if each is not above[0] or "." in each.text)
    return not instructs and any(_ends_ingredients(line) for line in lines[heading:] if line.kind == "text")


def _starts_steps(line: Line, section: str, *, heading_follows: bool) -> bool:
    if section == "preface":
        return line.step and wording.holds_action(line.text)
    return section == "ingredients" and not heading_follows and _ends_ingredients(line)


def _continues_aside(line: Line) -> bool:
    return line.text[:1].islower() and not wording.holds_action(line.text)


def _ends_ingredients(line: Line) -> bool:
    """Where the steps have no heading of their own."""
    if wording.starts_with_quantity(line.text):
        return False
    is_sentence = wording.is_closed(line.text) and len(line.text.split()) > 5
    is_dish = len(line.text.split()) < 3 and line.marked and not line.step and not wording.is_closed(line.text)
    return (
        is_sentence
        or (line.step and (not line.text or wording.is_closed(line.text)))
        or (wording.holds_action(line.text) and not is_dish)
    )


def _items(lines: Sequence[Line]) -> Iterator[_Item]:
    for is_text, group in groupby(lines, key=lambda line: line.kind == "text"):
        block = list(group) if is_text else []
        last_stop = max((at for at, line in enumerate(block) if _has_stop(line.text)), default=-1)
        item: _Item = []
        for at, line in enumerate(block):
            if item and not _continues(item, line, punctuated=at <= last_stop):
                yield item
                item = []
            item.append(line)
        if item:
            yield item


def _has_stop(text: str) -> bool:
    return wording.is_closed(text) or bool(re.search(r"\w{5}[.!?] ", text))


def _continues(item: _Item, line: Line, *, punctuated: bool) -> bool:
    before = item[-1].text
    if line.joint:
        return True
    if line.marked and any(each.joint for each in item):
        return False
    if line.marked:  # `Whisk together:` takes the list below it
        return item[0].text.endswith(":") and not line.step and not wording.holds_action(line.text)
    if not before or wording.dangles(before):
        return True
    if wording.is_closed(before):
        return before.endswith(".") and wording.ends_in_abbreviation(before[:-1])
    wraps = punctuated or item[0].marked
    long = len(before) >= WRAPPED_CHARACTERS
    if line.text[0].isupper():
        return wraps and long and item[0].text[:1].isupper() and not _is_new_sentence(line.text, item)
    if wording.holds_action(line.text):
        return wraps and (long or len(item) > 1) and item[0].text[:1].isupper()
    if wording.starts_with_quantity(line.text):
        return wraps and (long or len(item) > 1) and not wording.starts_with_quantity(item[0].text)
    return wraps or (long and item[0].text[:1].isupper())


def _is_new_sentence(text: str, item: _Item) -> bool:
    return wording.may_open_sentence(text) or (len(item) == 1 and item[0].text.istitle())


def _without_front_matter(items: list[_Item], lines: Sequence[Line]) -> tuple[list[_Item], list[str]]:
    """Drop a title, and set apart ingredients that have no heading. Only English is known well enough to tell those."""
    items = [item for item in items if any(line.text for line in item)]
    texts = [" ".join(line.text for line in item).strip() for item in items]
    if len(items) > 1 and _is_title(items, texts, lines):
        items, texts = items[1:], texts[1:]
    actions = list(map(wording.holds_action, texts))
    if not any(actions):
        return items, []
    first, steps, ingredients = actions.index(True), [], []
    for index, (item, text) in enumerate(zip(items, texts, strict=True)):
        if _is_ingredient(item, text, before_steps=index < first):
            ingredients.append(text)
        else:
            steps.append(item)
    return steps, ingredients


def _is_title(items: Sequence[_Item], texts: Sequence[str], lines: Sequence[Line]) -> bool:
    (line, *more), title = items[0], texts[0]
    top, below = next((at, each) for at, each in enumerate(lines) if each.kind != "blank")
    if below is not line or line.marked or title.endswith(".") or len(title.split()) > TITLE_WORDS or more:
        return False
    if wording.is_instruction(title) and re.search(r" (?:the|a|an|it|them|some|to|into) ", title):
        return False
    following = next(each for each in lines[top + 1 :] if each.kind != "blank")
    stands_out = _is_capitalised(title) and not all(map(_is_capitalised, texts[1:]))
    set_off = lines[top + 1].kind == "blank" and (len(items) > 2 and _are_adjacent(items[1], items[2], lines))
    unlike_the_rest = not wording.is_closed(title) and all(map(wording.is_closed, texts[1:]))
    above_ingredients = wording.starts_with_quantity(following.text) and any(map(wording.holds_action, texts[1:]))
    above_list = following.marked or following.kind != "text" or above_ingredients
    return above_list or stands_out or set_off or (unlike_the_rest and lines[top + 1].kind == "blank")


def _are_adjacent(item: _Item, following: _Item, lines: Sequence[Line]) -> bool:
    return lines[lines.index(item[-1]) + 1] is following[0]


def _is_capitalised(text: str) -> bool:
    long_words = [word for word in text.split() if len(word) > 4 or word == text.split()[-1]]
    return " " in text and text[0].isupper() and not any(word[0].islower() for word in long_words)


def _is_ingredient(item: _Item, text: str, *, before_steps: bool) -> bool:
    if item[0].step:
        return False
    if wording.starts_with_quantity(text):
        return not re.search(r"\b(?:later|before|after)\b", text) and (before_steps or not wording.is_closed(text))
    if before_steps and re.match(r"[^:]{1,30}: ", text) and not wording.is_closed(text):  # `flour: 200 g`
        return True
    is_sentence = wording.is_closed(text) or (wording.may_open_sentence(text) and len(text.split()) > 5)
    may_be_step = wording.starts_with_kitchen_word(text) and " " in text and not re.search(r" (?:and|for|to) ", text)
    return before_steps and not is_sentence and not (may_be_step and not item[0].marked) and len(text.split()) < 8
