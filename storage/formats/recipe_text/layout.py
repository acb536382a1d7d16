"""Find the instructions of a written recipe: join wrapped lines, and set apart the title and the ingredients."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, zip_longest

from storage.formats.passage import Passage, SpareLine, spare_lines
from storage.formats.recipe_text.ingredient_list import Entry, ingredient_entries, tidied_line
from storage.formats.recipe_text.lines import WRAPPED_CHARACTERS, Line, read_lines
from storage.formats.recipe_text.markup import add_unescaped
from storage.formats.recipe_text.sections import Section, sections_of, with_serving_lists
from storage.formats.recipe_text.subheadings import Subheading, find_subheadings, name_at, with_plain_subheadings
from storage.formats.wording import Wording, is_closed, starts_with_quantity

TITLE_WORDS = 10

_MINOR_WORD_LETTERS = 4
"""A title may have a word as short as `with` in lower case."""

_INGREDIENT_WORDS = 7
"""The most words of an ingredient that has no amount and stands under no heading."""

_SENTENCE_LIKE_WORDS = 5
"""The most words of such an ingredient if it starts as a sentence does: `a pinch of sea salt`."""

_INNER_STOP = re.compile(r"\w{5}[.!?] ")  # after a word that is too long for an abbreviation
_NAME_AND_AMOUNT = re.compile(r"[^:]{1,30}: ")  # flour: 200 g

_Item = list[Line]
"""A line, with those that it wraps onto."""

_REASONS: dict[Section, str] = {
    "preface": "above the recipe's steps",
    "ingredients": "among the ingredients",
    "notes": "among the notes",
    "tip": "among the notes",
    "aside": "a remark on the recipe",
    "heading": "a heading",
    "steps": "taken for a title or an ingredient",
}
"""Why a line gave no word, by its section."""


@dataclass(frozen=True)
class Layout:
    """A written recipe's `passages` of instructions and its list of `ingredients`, with their subheadings."""

    passages: list[Passage]
    ingredients: list[str]
    ingredient_subheadings: list[str]
    """One for each ingredient, which is empty where it has none."""
    step_subheadings: list[Subheading]
    spare_lines: list[SpareLine]


def layout_of(text: str, wording: Wording) -> Layout:
    lines = with_serving_lists(read_lines(text, wording), wording)
    sections = list(sections_of(lines, wording))
    placed = list(zip(lines, sections, strict=True))

    step_lines = [line if section == "steps" else Line("blank") for line, section in placed]
    items = [item for item in _items(step_lines, wording) if any(line.text for line in item)]
    if len(items) > 1 and _starts_with_title(items, lines, wording):
        items = items[1:]
    steps, unheaded = _set_ingredients_apart(items, wording)

    headed = with_plain_subheadings(text, lines, sections, wording)
    listed = [
        line if section == "ingredients" else Line("blank") for line, section in zip(headed, sections, strict=True)
    ]
    entries = [entry for entry in ingredient_entries(text, listed, wording) + unheaded if tidied_line(entry.text)]
    subheadings = list(find_subheadings(text, headed, wording))

    reasons = [
        ((line.start, line.end), _REASONS[section]) for line, section in placed if line.text and line.kind != "steps"
    ]
    return Layout(
        passages=[_passage(item, text) for item in steps],
        ingredients=[tidied_line(entry.text) for entry in entries],
        ingredient_subheadings=[name_at(subheadings, entry.start) for entry in entries],
        step_subheadings=_over_steps(subheadings, entries, steps),
        spare_lines=list(spare_lines(text, reasons)),
    )


def _over_steps(subheadings: list[Subheading], entries: Sequence[Entry], steps: Sequence[_Item]) -> list[Subheading]:
    """Those of the ingredient list do not hold for the steps, unless each part has its steps below its ingredients."""
    last_entry = max((entry.start for entry in entries), default=-1)
    if steps and steps[0][0].start < last_entry:
        return subheadings
    return [subheading for subheading in subheadings if subheading.start > last_entry]


def _passage(item: _Item, text: str) -> Passage:
    passage = Passage()
    for line, below in zip_longest(item, item[1:], fillvalue=Line("blank")):
        add_unescaped(passage, line.text, line.start)
        joint = below.joint or " "
        # The comma between two bullets stands for the mark that closes the first, or else for no character.
        is_written = "," in joint and text.startswith((",", ";", "."), line.end)
        passage.add_for(joint, (line.end, line.end + 1 if is_written else line.end))
    return passage


def _text_of(item: _Item) -> str:
    return " ".join(line.text for line in item).strip()


def _items(lines: Sequence[Line], wording: Wording) -> Iterator[_Item]:
    for kind, group in groupby(lines, key=lambda line: line.kind):
        if kind != "text":
            continue
        paragraph = list(group)
        last_stop = max((index for index, line in enumerate(paragraph) if _has_stop(line.text)), default=-1)
        item: _Item = []
        for index, line in enumerate(paragraph):
            if item and not _continues(item, line, wording, stop_follows=index <= last_stop):
                yield item
                item = []
            item.append(line)
        yield item


def _has_stop(text: str) -> bool:
    return is_closed(text) or bool(_INNER_STOP.search(text))


def _continues(item: _Item, line: Line, wording: Wording, *, stop_follows: bool) -> bool:
    """Whether an item wraps onto this line. `stop_follows` if a sentence ends in the rest of the paragraph."""
    above = item[-1].text
    if line.joint:
        return True
    if line.is_marked:
        return _takes_bullet(item, line, wording)
    if not above or wording.dangles(above):
        return True
    if is_closed(above):
        return above.endswith(".") and wording.ends_in_abbreviation(above[:-1])
    return _is_wrapped_by_margin(item, line.text, wording, may_wrap=stop_follows or item[0].is_marked)


def _takes_bullet(item: _Item, bullet: Line, wording: Wording) -> bool:
    """`Whisk together:` takes the list below it."""
    leads_list = item[0].text.endswith(":") and not any(line.joint for line in item)
    return leads_list and not bullet.is_numbered and not wording.holds_action(bullet.text)


def _is_wrapped_by_margin(item: _Item, text: str, wording: Wording, *, may_wrap: bool) -> bool:
    """Where no mark or stop decides: the more the text looks like a new item, the more must speak against that."""
    first = item[0].text
    is_sentence = first[:1].isupper()
    reaches_margin = len(item[-1].text) >= WRAPPED_CHARACTERS
    is_long = reaches_margin or len(item) > 1
    if text[0].isupper():
        is_below_title = len(item) == 1 and first.istitle()
        starts_anew = is_below_title or wording.may_open_sentence(text)
        return may_wrap and reaches_margin and is_sentence and not starts_anew
    if wording.holds_action(text):
        return may_wrap and is_long and is_sentence
    if starts_with_quantity(text):
        return may_wrap and is_long and not starts_with_quantity(first)
    return may_wrap or (reaches_margin and is_sentence)


def _starts_with_title(items: Sequence[_Item], lines: Sequence[Line], wording: Wording) -> bool:
    """Whether the first of several items is a title: a short first line that differs from what follows it."""
    top = next(index for index, line in enumerate(lines) if line.kind != "blank")
    title, *others = map(_text_of, items)
    is_first_line_alone = len(items[0]) == 1 and items[0][0] is lines[top]
    if not is_first_line_alone or lines[top].is_marked or not _reads_as_title(title, wording):
        return False

    following = next(line for line in lines[top + 1 :] if line.kind != "blank")
    heads_list_or_section = following.is_marked or following.kind != "text"
    heads_ingredients = starts_with_quantity(following.text) and any(map(wording.holds_action, others))
    differs_in_case = _is_capitalised(title) and not all(map(_is_capitalised, others))
    if heads_list_or_section or heads_ingredients or differs_in_case:
        return True

    has_gap_below = lines[top + 1].kind == "blank"
    differs_in_stop = not is_closed(title) and all(map(is_closed, others))
    return has_gap_below and (differs_in_stop or _next_items_touch(items, lines))


def _reads_as_title(text: str, wording: Wording) -> bool:
    is_short = len(text.split()) <= TITLE_WORDS
    return is_short and not text.endswith(".") and not wording.is_full_instruction(text)


def _next_items_touch(items: Sequence[_Item], lines: Sequence[Line]) -> bool:
    """Whether no line parts the second item from the third, so that a gap below the first sets it apart."""
    if len(items) < 3:
        return False
    second, third = items[1:3]
    below_second = lines[lines.index(second[-1]) + 1]
    return below_second is third[0]


def _is_capitalised(text: str) -> bool:
    """As `Leek and Potato Soup`, in which only short words before the last may be in lower case."""
    words = text.split()
    telling = [word for word in words if len(word) > _MINOR_WORD_LETTERS or word == words[-1]]
    return " " in text and text[0].isupper() and not any(word[0].islower() for word in telling)


def _set_ingredients_apart(items: list[_Item], wording: Wording) -> tuple[list[_Item], list[Entry]]:
    """The steps, and the ingredients that have no heading. Where no instruction is understood, all are steps."""
    first_step = next((index for index, item in enumerate(items) if wording.holds_action(_text_of(item))), None)
    if first_step is None:
        return items, []
    steps = []
    ingredients = []
    for index, item in enumerate(items):
        if _is_ingredient(item, wording, before_steps=index < first_step):
            ingredients.append(Entry(item[0].start, _text_of(item)))
        else:
            steps.append(item)
    return steps, ingredients


def _is_ingredient(item: _Item, wording: Wording, *, before_steps: bool) -> bool:
    text = _text_of(item)
    if item[0].is_numbered:
        return False
    if starts_with_quantity(text):
        return not wording.tells_when(text) and (before_steps or not is_closed(text))
    if not before_steps or is_closed(text):
        return False
    if _NAME_AND_AMOUNT.match(text):
        return True
    most_words = _SENTENCE_LIKE_WORDS if wording.may_open_sentence(text) else _INGREDIENT_WORDS
    if len(text.split()) > most_words:
        return False
    # `brown beef` may be a step, but `salt and pepper` is none.
    may_be_step = wording.starts_with_kitchen_word(text) and " " in text and not wording.is_compound(text)
    return item[0].is_marked or not may_be_step
