"""Where each ingredient enters a recipe."""

from dataclasses import dataclass, field

from features.language import ingredients
from storage.document import INGREDIENTS, Document
from workflows.flow.references import References


@dataclass(eq=False)
class Source:
    """An ingredient, with the `mentions` that bring it in, and the `steps` that do so without a mention."""

    name: str
    listed: bool
    mentions: list[int] = field(default_factory=list)
    steps: list[int] = field(default_factory=list)

    def entering_steps(self, references: References) -> set[int]:
        return {*self.steps, *(references.steps[index] for index in self.mentions)}


def find_sources(references: References) -> list[Source]:
    """The lines of the ingredient list, and then the foods that it lacks."""
    lines = _ingredient_lines(references.document)
    listed = [Source(line, listed=True) for line in lines]
    unlisted: dict[tuple[str, ...], Source] = {}
    used_lines: set[int] = set()

    for index in filter(references.is_spoken, references.in_order):
        text = references.texts[index]
        line = ingredients.matching_line(text, lines, used_lines)
        if references.links[index]:
            # An anaphor brings an ingredient in only if it is the first to name a line of the list.
            names_unused_line = line is not None and line not in used_lines
            if not (names_unused_line and _is_new(references, index)):
                continue
        if line is not None:
            listed[line].mentions.append(index)
            used_lines.add(line)
        elif ingredients.may_be_ingredient(text) and not ingredients.is_result(references.words_before(index), text):
            food = tuple(ingredients.food_words(text))
            unlisted.setdefault(food, Source(text, listed=False)).mentions.append(index)

    _place_unmentioned([source for source in listed if not source.mentions], references)
    placed_steps = {step for source in listed for step in source.steps}
    return listed + [source for source in unlisted.values() if not _stands_for_lines(source, placed_steps, references)]


def _ingredient_lines(document: Document) -> list[str]:
    written = document.meta.get(INGREDIENTS)
    if not isinstance(written, list | tuple):
        return []
    return [line for line in map(str, written) if not ingredients.is_equipment(line)]


def _is_new(references: References, index: int) -> bool:
    """Whether an anaphor shares no word with what it stands for, as `the rice` does after `rinse`."""
    own_words = set(ingredients.food_words(references.texts[index]))
    earlier_texts = [references.texts[earlier] for earlier in references.meant(index)]
    return all(own_words.isdisjoint(ingredients.food_words(text)) for text in earlier_texts)


def _stands_for_lines(source: Source, placed_steps: set[int], references: References) -> bool:
    """`the spices` is no ingredient of its own where spices of the list were placed in its steps."""
    is_general = ingredients.may_include(source.name, "a pinch")
    return is_general and source.entering_steps(references) <= placed_steps


def _place_unmentioned(sources: list[Source], references: References) -> None:
    loose_words = _words_outside_mentions(references.document)
    for source in sources:
        step = _likeliest_step(source.name, loose_words, references)
        if step is not None:
            source.steps.append(step)


def _words_outside_mentions(document: Document) -> dict[str, int]:
    """The stem of each such word, with the first step that has it."""
    in_mentions: set[int] = set()
    for mention in document.mentions:
        if mention.kind == "phrase":
            in_mentions.update(range(mention.start, mention.end))
    first_steps: dict[str, int] = {}
    for position, word in enumerate(document.words):
        if position not in in_mentions:
            for stem in ingredients.stems(word):
                first_steps.setdefault(stem, document.sentence_index(position))
    return first_steps


def _likeliest_step(line: str, loose_words: dict[str, int], references: References) -> int | None:
    """The first step that has the line's word, or else that takes `the spices`, or else `the ingredients`."""
    food_words = ingredients.food_words(line)
    head = food_words[-1] if food_words else ""
    if head in loose_words:
        return loose_words[head]

    mentions = [(references.texts[index], references.steps[index]) for index in references.in_order]
    for text, step in mentions:
        if head in ingredients.stems(text):
            return step
    for text, step in mentions:
        if ingredients.may_season(ingredients.stems(text), line):
            return step
    for stem, step in loose_words.items():
        if ingredients.may_season([stem], line):
            return step
    for text, step in mentions:
        if ingredients.may_include(text, line):
            return step
    return None
