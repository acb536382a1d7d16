"""Where each ingredient enters a recipe."""

from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass, field

from features.language import ingredients
from storage.document import TITLE, Document
from workflows.flow.groups import IngredientList, groups_of_steps, ingredient_list
from workflows.flow.references import References


@dataclass(eq=False)
class Source:
    """An ingredient, with the `mentions` that bring it in, and the `steps` that are guessed to do so without one."""

    name: str
    listed: bool
    subheading: str = ""
    mentions: list[int] = field(default_factory=list)
    steps: list[int] = field(default_factory=list)

    def entering_steps(self, references: References) -> set[int]:
        return {*self.steps, *(references.steps[index] for index in self.mentions)}

    def discarded_in(self, references: References) -> int | None:
        """The step that throws away the last of it, if none is left."""
        gone_after = references.waste.gone_after
        if not self.mentions or any(index not in gone_after for index in self.mentions):
            return None
        return max(gone_after[index] for index in self.mentions)

    def is_named_by(self, text: str) -> bool:
        return ingredients.have_same_head(text, self.name)


def find_sources(references: References) -> list[Source]:
    """The lines of the ingredient list, and then the foods that it lacks."""
    written = ingredient_list(references.document)
    groups = groups_of_steps(references, written)
    lines_with_subheadings = zip(written.lines, written.subheadings, strict=True)
    listed = [Source(line, listed=True, subheading=subheading) for line, subheading in lines_with_subheadings]
    unlisted: defaultdict[tuple[str, ...], list[Source]] = defaultdict(list)
    used_lines: set[int] = set()

    for index in filter(references.is_spoken, references.in_order):
        if index in references.waste.named:
            continue
        text = references.texts[index]
        own_lines = written.lines_under(groups[references.steps[index]])
        line = ingredients.matching_line(text, written.lines, used_lines, own_lines)
        if references.links[index]:
            # An anaphor brings an ingredient in only if it is the first to name a line of the list.
            if line is None or line in used_lines:
                continue
            if not (_is_new(references, index) or (line in own_lines and _is_listed_twice(line, written))):
                continue
        if line is not None:
            listed[line].mentions.append(index)
            used_lines.add(line)
        elif _is_bought(references, index, written):
            is_known = tuple(ingredients.food_words(text)) in unlisted
            if is_known or index not in references.anaphors:  # The flow may have left an anaphor without its links.
                _unlisted_source(text, unlisted).mentions.append(index)

    _place_unmentioned(listed, written, groups, references)
    placed_steps = {step for source in listed for step in source.steps}
    found = [source for same_food in unlisted.values() for source in same_food]
    return listed + [source for source in found if not _stands_for_lines(source, placed_steps, references)]


def _is_bought(references: References, index: int, written: IngredientList) -> bool:
    """Of a mention that the list lacks. If there is a list, `the ricotta` of a recipe for ricotta is made."""
    text = references.texts[index]
    is_ready_made = references.types[index] == "preparation" and ingredients.is_measured(text)
    is_food = references.types[index] == "food" or is_ready_made
    if not is_food or ingredients.is_result(references.words_before(index), text):
        return False
    made = {str(references.document.meta.get(TITLE, "")), *written.subheadings} if written.lines else set()
    words = ingredients.food_words(text)
    return not (text.lower().startswith("the ") and any(ingredients.food_words(name) == words for name in made))


def _unlisted_source(text: str, unlisted: defaultdict[tuple[str, ...], list[Source]]) -> Source:
    """The source of a food's earlier mention, unless this one has an amount of its own."""
    same_food = unlisted[tuple(ingredients.food_words(text))]
    amount = ingredients.amount_of(text)
    if not same_food or (amount and amount != ingredients.amount_of(same_food[-1].name)):
        same_food.append(Source(text, listed=False))
    return same_food[-1]


def _is_listed_twice(line: int, written: IngredientList) -> bool:
    """Then the filling's `the butter` is butter of its own, though a model links it to that of the crust."""
    return sum(ingredients.have_same_head(written.lines[line], other) for other in written.lines) > 1


def _is_new(references: References, index: int) -> bool:
    """Whether an anaphor shares no word with what it stands for, as `the rice` does after `rinse`."""
    own_words = set(ingredients.food_words(references.texts[index]))
    earlier_texts = [references.texts[earlier] for earlier in references.meant(index)]
    return all(own_words.isdisjoint(ingredients.food_words(text)) for text in earlier_texts)


def _stands_for_lines(source: Source, placed_steps: set[int], references: References) -> bool:
    """`the spices` is no ingredient of its own where spices of the list were placed in its steps."""
    is_general = ingredients.may_include(source.name, "a pinch")
    return is_general and source.entering_steps(references) <= placed_steps


def _place_unmentioned(
    listed: Sequence[Source], written: IngredientList, groups: Sequence[str | None], references: References
) -> None:
    """A line goes to a step of its own subheading if one fits, and else to any step that is not its namesake's."""
    unmentioned = [source for source in listed if not source.mentions]
    for subheading in dict.fromkeys(source.subheading for source in unmentioned):
        own_steps = {step for step, group in enumerate(groups) if group == subheading}
        _place_among(own_steps, [source for source in unmentioned if source.subheading == subheading], references)

    left = [(line, source) for line, source in enumerate(listed) if not source.entering_steps(references)]
    free_steps = {step for step, group in enumerate(groups) if group is None}
    _place_among(free_steps, [source for line, source in left if _is_listed_twice(line, written)], references)
    everywhere = range(len(groups))
    _place_among(everywhere, [source for line, source in left if not _is_listed_twice(line, written)], references)


def _place_among(steps: Container[int], sources: Sequence[Source], references: References) -> None:
    loose_words = _words_outside_mentions(references.document, steps) if sources and steps else {}
    for source in sources:
        step = _likeliest_step(source.name, loose_words, steps, references)
        if step is not None:
            source.steps.append(step)


def _words_outside_mentions(document: Document, steps: Container[int]) -> dict[str, int]:
    """The stem of each such word of these steps, with the first step that has it."""
    in_mentions: set[int] = set()
    for mention in document.mentions:
        if mention.kind == "phrase":
            in_mentions.update(range(mention.start, mention.end))
    first_steps: dict[str, int] = {}
    for position, word in enumerate(document.words):
        step = document.sentence_index(position)
        if position not in in_mentions and step in steps:
            for stem in ingredients.stems(word):
                first_steps.setdefault(stem, step)
    return first_steps


def _likeliest_step(
    line: str, loose_words: dict[str, int], steps: Container[int], references: References
) -> int | None:
    """The first of `steps` that has the line's word, or else that takes `the spices`, or else `the ingredients`."""
    food_words = ingredients.food_words(line)
    head = food_words[-1] if food_words else ""
    if head in loose_words:
        return loose_words[head]

    within = [index for index in references.in_order if references.steps[index] in steps]
    mentions = [(references.texts[index], references.steps[index]) for index in within]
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
