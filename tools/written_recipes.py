"""Read the recipes of labels/written, whose labels stand in their text. labels/README.md explains the marks."""

from bisect import bisect_left
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import pipeline
from pipeline import Document, Link, Mention, PipelineError, Sentence, Transfer
from tools.marks import NULL, MentionMark, StepMark, phrase, read_marked, slug, take_marks

_NO_RESULT = "none"


def read_written(folder: Path) -> list[Document]:
    """The recipes of all files in the folder."""
    return read_marked(folder, labelled_recipe)


def labelled_recipe(marked: str) -> Document:
    """The words are those that a user's file with this text would give. The steps are the marked ones."""
    text, step_marks, mention_marks = take_marks(marked)
    if any(mark.step < 0 for mark in mention_marks):
        raise PipelineError("A mention stands before the first step.")
    recipe = _read_as_a_file(text)
    steps = _steps(recipe, step_marks)
    mentions = [Mention(step.start, step.end, "step") for step in steps]
    mentions += [_mention(recipe, steps[mark.step], mark) for mark in mention_marks]
    recipe = replace(recipe, sentences=steps, mentions=tuple(mentions))

    links = []
    for anaphor, mark in enumerate(mention_marks, start=len(steps)):
        if mark.relation:
            antecedents = [_antecedent(recipe, name, anaphor_step=mark.step) for name in mark.antecedents]
            links += [Link(anaphor, antecedent, mark.relation) for antecedent in antecedents]

    name = f"written-{slug(marked)}"
    return replace(recipe, id=name, links=tuple(links), flow=_flow(step_marks), source={"labels": "model-labelled"})


def _read_as_a_file(text: str) -> Document:
    with TemporaryDirectory() as folder:
        path = Path(folder) / "recipe.md"
        path.write_text(text, "utf-8", newline="\n")
        [recipe] = pipeline.read(path, format="recipe", strict=True)
    return recipe


def _steps(recipe: Document, marks: list[StepMark]) -> tuple[Sentence, ...]:
    word_starts = [start for start, _ in recipe.offsets]
    first_words = [bisect_left(word_starts, mark.start) for mark in marks]
    if first_words[:1] != [0]:
        raise PipelineError(f"The instructions start at '{recipe.words[0]}', but {{1}} does not stand there.")
    return tuple(Sentence(start, end) for start, end in pairwise([*first_words, len(recipe.words)]))


def _mention(recipe: Document, step: Sentence, mark: MentionMark) -> Mention:
    return Mention(step.start, step.end, "null") if mark.is_null else phrase(recipe, mark)


def _antecedent(recipe: Document, name: str, *, anaphor_step: int) -> int:
    """The index of the mention that `4` (the step), `4._` (its unspoken argument) or `4.flour` names."""
    number, _, word = name.partition(".")
    if not number.isdecimal() or not 1 <= int(number) <= anaphor_step:
        raise PipelineError(f"Step {anaphor_step + 1} refers to {name}, which is in no earlier step.")
    fitting = []
    for index, mention in enumerate(recipe.mentions):
        names = {"step": [""], "null": [NULL], "phrase": recipe.words[mention.start : mention.end]}
        if recipe.sentence_index(mention.start) == int(number) - 1 and word in names[mention.kind]:
            fitting.append(index)
    if len(fitting) != 1:
        raise PipelineError(f"Step {anaphor_step + 1} refers to {name}, which fits {len(fitting)} mentions, not one.")
    return fitting[0]


def _flow(marks: list[StepMark]) -> tuple[Transfer, ...]:
    with_food = [step for step, mark in enumerate(marks) if mark.targets != [_NO_RESULT]]
    flow = []
    for position, step in enumerate(with_food):
        later = with_food[position + 1 :]
        if not marks[step].targets:
            flow.append(Transfer(step, later[0] if later else "dish"))
        flow += [_transfer(step, target, later) for target in marks[step].targets]
    return tuple(flow)


def _transfer(step: int, target: str, later_with_food: list[int]) -> Transfer:
    if target == "dish":
        return Transfer(step, "dish")
    if target == "discarded":
        return Transfer(step, "discarded")
    if not target.isdecimal() or int(target) - 1 not in later_with_food:
        raise PipelineError(f"Step {step + 1} goes to {target}, not to a later step with food, dish or discarded.")
    return Transfer(step, int(target) - 1)
