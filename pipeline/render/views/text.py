"""A document as plain text: its steps with their references spelled out, or the history of each ingredient."""

from collections import defaultdict

from features.language.ingredients import have_same_head
from pipeline.render.entities import Entities
from storage.document import Document
from storage.spelling import Spelling, one_line
from workflows.flow.graph import trace_flow
from workflows.flow.histories import State
from workflows.flow.links import is_identity
from workflows.flow.references import References
from workflows.flow.sources import find_sources

_LONG_RECIPE_STEPS = 300
_SHORT_HISTORY_STEPS = 20
"""Each ingredient may pass through every later step, so a longer recipe shows only the start of each history."""


def resolved_text(document: Document) -> str:
    """A line for each step or sentence, with what an anaphor stands for in brackets: `fry it [the leek]`."""
    spelling = Spelling(document)
    glosses = _glosses(References(document)) if document.links else _entity_glosses(document)
    lines = []
    for index, number in document.step_numbers.items():
        step = document.sentences[index]
        line = f"{number}. {step.speaker}: " if step.speaker else f"{number}. "
        for word in range(step.start, step.end):
            line += spelling.before(word) + spelling.word(word) + glosses[word]
        lines.append(one_line(line + spelling.after(step.end - 1)) + "\n")
    return "".join(lines)


def _entity_glosses(document: Document) -> defaultdict[int, str]:
    """For each word, the brackets that follow it. Those of an inner mention come first."""
    entities = Entities(document)
    glosses: defaultdict[int, str] = defaultdict(str)
    for index, mention in sorted(enumerate(document.mentions), key=lambda pair: -pair[1].start):
        names = entities.names(index)
        gloss = f" [{', '.join(names)}]"
        if names and gloss not in glosses[mention.end - 1]:  # `both of them` may mean what its `them` does.
            glosses[mention.end - 1] += gloss
    return glosses


def _glosses(references: References) -> defaultdict[int, str]:
    """For each word, the brackets that follow it. An anaphor that brings in a line of the list is that line."""
    fresh = {index for source in find_sources(references) for index in source.mentions}
    glosses: defaultdict[int, str] = defaultdict(str)
    for index in references.in_order:
        names = references.names(references.meant(index))
        if not names or _says_nothing_new(references, index, names):
            continue
        names = [name for name in names if name != references.texts[index]]  # `for the icing`, and then `the icing`
        lead = _lead(references, index)
        mention = references.document.mentions[index]
        word = mention.end - 1 if mention.kind == "phrase" else references.place_of_null(references.steps[index])
        if word is not None and (lead or index not in fresh):
            glosses[word] += f" [{lead}{', '.join(names)}]"
    return glosses


def _lead(references: References, index: int) -> str:
    """What stands before the names if the anaphor is not they: `from`, or else the label of its relation."""
    labels = [link.relation for link in references.links[index] if not is_identity(link)]
    unknown = [label for label in dict.fromkeys(labels) if "bridging" not in label.lower()]
    if unknown:
        return f"{'/'.join(unknown)}: "
    is_product = references.is_spoken(index) and (bool(labels) or not references.links[index])
    is_piece = references.is_spoken(index) and references.types[index] == "part"
    return "from " if is_product or is_piece or references.is_part(index) else ""


def _says_nothing_new(references: References, index: int, names: list[str]) -> bool:
    """As in `the leek [a leek]`, and in `the pasta [the pasta, the water]`, which is not both."""
    if not references.is_spoken(index):
        return False
    is_same = [have_same_head(references.texts[index], name) for name in names]
    return all(is_same) or (any(is_same) and references.types[index] == "food")


def histories_text(document: Document) -> str:
    """Each ingredient, and below it the steps that handle it, with what it is called there."""
    step_count = len(document.step_numbers)
    shown = _SHORT_HISTORY_STEPS if step_count > _LONG_RECIPE_STEPS else step_count
    lines = []
    for ingredient in trace_flow(document, longest_history=shown + 1).ingredients:
        lines.append(ingredient.label if ingredient.history else f"{ingredient.label}  (found in no step)")
        for state in ingredient.history[:shown]:
            lines.append(f"  {state.step + 1:3}. {state.action}{_remarks(state)}")
        if len(ingredient.history) > shown:
            lines.append(f"       … and more, from step {ingredient.history[shown].step + 1} on")
    return "".join(f"{one_line(line)}\n" for line in lines)


def _remarks(state: State) -> str:
    remarks = []
    if state.called:
        remarks.append(f"as {state.called}")
    if state.part:
        remarks.append(f"a part of it: {state.part}")
    if state.discarded:
        remarks.append("discarded")
    if state.uncertain:
        remarks.append("uncertain")
    return f"  ({'; '.join(remarks)})" if remarks else ""
