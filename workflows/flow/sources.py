"""Where each ingredient enters a recipe."""

from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice

from features.language import ingredients
from storage.document import INGREDIENTS
from workflows.flow.references import References


@dataclass(eq=False)
class Source:
    """An ingredient, with the `mentions` that bring it in, and the `steps` that do so without a mention."""

    name: str
    listed: bool
    mentions: list[int] = field(default_factory=list)
    steps: list[int] = field(default_factory=list)


def find_sources(references: References) -> list[Source]:
    """The lines of the ingredient list, and then the foods that it lacks."""
    written = references.document.meta.get(INGREDIENTS)
    lines = list(map(str, written)) if isinstance(written, list | tuple) else []
    lines = [line for line in lines if not ingredients.is_equipment(line)]
    listed, others = [Source(line, listed=True) for line in lines], dict[tuple[str, ...], Source]()
    used: set[int] = set()
    for index in (index for step in references.in_step for index in step if references.is_spoken(index)):
        text = references.texts[index]
        line = ingredients.matching_line(text, lines, used)
        if references.links[index] and (line is None or line in used or not _is_new(references, index)):
            continue
        if line is not None:
            listed[line].mentions.append(index)
            used.add(line)
        elif ingredients.may_be_ingredient(text) and not ingredients.is_result(references.before(index), text):
            others.setdefault(tuple(ingredients.food_words(text)), Source(text, listed=False)).mentions.append(index)
    _place_unmentioned([each for each in listed if not each.mentions], references)
    placed = {step for each in listed for step in each.steps}
    classes = [each for each in others.values() if ingredients.may_include(each.name, "a pinch")]
    explained = [each for each in classes if placed.issuperset(references.steps[at] for at in each.mentions)]
    return [*listed, *(each for each in others.values() if each not in explained)]


def _is_new(references: References, index: int) -> bool:
    """Whether an anaphor shares no word with what it stands for, as `the rice` does after `rinse`."""
    earlier = (ingredients.food_words(references.texts[at]) for at in references.meant(index))
    return set(ingredients.food_words(references.texts[index])).isdisjoint(word for each in earlier for word in each)


def _place_unmentioned(waiting: list[Source], references: References) -> None:
    """In the first step that has its word, or else that takes `the spices`, or else `the ingredients`."""
    document, first = references.document, dict[str, int]()
    covered = {at for each in document.mentions if each.kind == "phrase" for at in range(each.start, each.end)}
    for at, word in enumerate(document.words):
        for stem in () if at in covered else ingredients.stems(word):
            first.setdefault(stem, document.sentence_index(at))
    mentions = [index for step in references.in_step for index in step]
    for source in waiting:
        head = "".join(ingredients.food_words(source.name)[-1:])
        within = (index for index in mentions if head in ingredients.stems(references.texts[index]))
        spices = (at for at in mentions if ingredients.may_season(ingredients.stems(references.texts[at]), source.name))
        general = (index for index in mentions if ingredients.may_include(references.texts[index], source.name))
        if head in first:
            source.steps.append(first[head])
        else:
            loose = (step for stem, step in first.items() if ingredients.may_season([stem], source.name))
            step_of = partial(map, references.steps.__getitem__)
            source.steps += islice(chain(step_of(within), step_of(spices), loose, step_of(general)), 1)
