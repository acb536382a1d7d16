"""Read the recipes of labels/written, whose labels stand in their text. labels/README.md explains the marks."""

import re
from bisect import bisect_left
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import pipeline
from pipeline import Document, Link, Mention, PipelineError, Sentence, Transfer
from storage.document import Range

_TITLE = re.compile(r"^(?=# )", re.MULTILINE)
_MARK = re.compile(
    r"\{(?P<number>\d+)(?:>(?P<targets>[\w,]+))?\}"
    r"|\[(?P<phrase>[^][{}|]*)(?:\|(?P<relation>[CNB]) (?P<antecedents>[^][{}|]+))?\]"
)
_SIGN_OF_A_MARK = re.compile(r"[][{}|]")
_RELATIONS = {"C": "coreference", "N": "near-identity", "B": "bridging"}
_NO_RESULT = "none"
_NULL = "_"


@dataclass(frozen=True)
class _StepMark:
    """`start` counts the characters of the text without its marks. No `targets` means the next step with food."""

    start: int
    targets: list[str]


@dataclass(frozen=True)
class _MentionMark:
    """An unspoken argument has no `characters`. `step` is an index, while `antecedents` count steps from 1."""

    step: int
    characters: Range | None
    relation: str | None
    antecedents: list[str]


def read_written(folder: Path) -> list[Document]:
    """The recipes of all files in the folder. Each starts at a title, `# ...`."""
    recipes = []
    for path in sorted(folder.glob("*.md")):
        for marked in filter(str.strip, _TITLE.split(path.read_text("utf-8"))):
            try:
                recipes.append(labelled_recipe(marked))
            except PipelineError as error:
                raise PipelineError(f"{path.name}, '{_title(marked)}': {error}") from error
    return recipes


def labelled_recipe(marked: str) -> Document:
    """The words are those that a user's file with this text would give. The steps are the marked ones."""
    text, step_marks, mention_marks = _take_marks(marked)
    recipe = _read_as_a_file(text)
    steps = _steps(recipe, step_marks)
    mentions = [Mention(step.start, step.end, "step") for step in steps]
    mentions += [_mention(recipe, steps[mark.step], mark) for mark in mention_marks]
    recipe = replace(recipe, sentences=steps, mentions=tuple(mentions))

    links = []
    for anaphor, mark in enumerate(mention_marks, start=len(steps)):
        if mark.relation:
            antecedents = [_antecedent(recipe, name, anaphor_step=mark.step) for name in mark.antecedents]
            links += [Link(anaphor, antecedent, _RELATIONS[mark.relation]) for antecedent in antecedents]

    slug = "-".join(re.findall(r"\w+", _title(marked).lower()))
    return replace(
        recipe, id=f"written-{slug}", links=tuple(links), flow=_flow(step_marks), source={"labels": "model-labelled"}
    )


def _title(marked: str) -> str:
    return marked.splitlines()[0].removeprefix("# ")


def _take_marks(marked: str) -> tuple[str, list[_StepMark], list[_MentionMark]]:
    """The text without its marks, and what they said."""
    text = ""
    steps: list[_StepMark] = []
    mentions: list[_MentionMark] = []
    copied_to = 0
    for mark in _MARK.finditer(marked):
        text += marked[copied_to : mark.start()]
        copied_to = mark.end()
        if mark["number"]:
            if int(mark["number"]) != len(steps) + 1:
                raise PipelineError(f"{mark[0]} stands where step {len(steps) + 1} is due.")
            steps.append(_StepMark(len(text), mark["targets"].split(",") if mark["targets"] else []))
        elif not steps:
            raise PipelineError(f"{mark[0]} stands before the first step.")
        else:
            characters = (len(text), len(text) + len(mark["phrase"])) if mark["phrase"] else None
            antecedents = (mark["antecedents"] or "").split()
            mentions.append(_MentionMark(len(steps) - 1, characters, mark["relation"], antecedents))
            text += mark["phrase"]
    text += marked[copied_to:]

    stray = _SIGN_OF_A_MARK.search(text)
    if stray:
        raise PipelineError(f"A mark is faulty in '{text[stray.start() :].splitlines()[0]}'.")
    return text, steps, mentions


def _read_as_a_file(text: str) -> Document:
    with TemporaryDirectory() as folder:
        path = Path(folder) / "recipe.md"
        path.write_text(text, "utf-8", newline="\n")
        [recipe] = pipeline.read(path, format="recipe", strict=True)
    return recipe


def _steps(recipe: Document, marks: list[_StepMark]) -> tuple[Sentence, ...]:
    word_starts = [start for start, _ in recipe.offsets]
    first_words = [bisect_left(word_starts, mark.start) for mark in marks]
    if first_words[:1] != [0]:
        raise PipelineError(f"The instructions start at '{recipe.words[0]}', but {{1}} does not stand there.")
    return tuple(Sentence(start, end) for start, end in pairwise([*first_words, len(recipe.words)]))


def _mention(recipe: Document, step: Sentence, mark: _MentionMark) -> Mention:
    if mark.characters is None:
        return Mention(step.start, step.end, "null")
    first, last = mark.characters
    words = [word for word, (start, end) in enumerate(recipe.offsets) if first <= start and end <= last]
    if not words or (recipe.offsets[words[0]][0], recipe.offsets[words[-1]][1]) != mark.characters:
        raise PipelineError(f"A mention in step {mark.step + 1} does not start and end with a word of that step.")
    return Mention(words[0], words[-1] + 1)


def _antecedent(recipe: Document, name: str, *, anaphor_step: int) -> int:
    """The index of the mention that `4` (the step), `4._` (its unspoken argument) or `4.flour` names."""
    number, _, word = name.partition(".")
    if not number.isdecimal() or not 1 <= int(number) <= anaphor_step:
        raise PipelineError(f"Step {anaphor_step + 1} refers to {name}, which is in no earlier step.")
    fitting = []
    for index, mention in enumerate(recipe.mentions):
        names = {"step": [""], "null": [_NULL], "phrase": recipe.words[mention.start : mention.end]}
        if recipe.sentence_index(mention.start) == int(number) - 1 and word in names[mention.kind]:
            fitting.append(index)
    if len(fitting) != 1:
        raise PipelineError(f"Step {anaphor_step + 1} refers to {name}, which fits {len(fitting)} mentions, not one.")
    return fitting[0]


def _flow(marks: list[_StepMark]) -> tuple[Transfer, ...]:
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
