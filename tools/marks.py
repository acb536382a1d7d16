"""The marks with which labels stand in the text of written recipes and narrations. labels/README.md explains them."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pipeline import Document, Mention, PipelineError

NULL = "_"
"""As an antecedent: an unspoken argument."""

_TITLE = re.compile(r"^(?=# )", re.MULTILINE)
_MARK = re.compile(
    r"\{(?P<number>\d+)(?:>(?P<targets>[\w,]+))?\}"
    r"|\[(?P<phrase>[^][{}|]*)(?:\|(?P<relation>[CNB]) (?P<antecedents>[^][{}|]+))?\]"
)
_SIGN_OF_A_MARK = re.compile(r"[][{}|]")
_RELATIONS = {"C": "coreference", "N": "near-identity", "B": "bridging"}


@dataclass(frozen=True)
class StepMark:
    """`start` counts the characters of the text without its marks. No `targets` means the next step with food."""

    start: int
    targets: list[str]


@dataclass(frozen=True)
class MentionMark:
    """`start` and `end` count characters too. `step` is the index of the last step mark before it, or -1."""

    step: int
    start: int
    end: int
    relation: str | None
    antecedents: list[str]

    @property
    def is_null(self) -> bool:
        return self.start == self.end


def read_marked(folder: Path, labelled: Callable[[str], Document]) -> list[Document]:
    """The documents that `labelled` makes of all texts in the folder's files. Each starts at a title, `# ...`."""
    documents = []
    for path in sorted(folder.glob("*.md")):
        for marked in filter(str.strip, _TITLE.split(path.read_text("utf-8"))):
            try:
                documents.append(labelled(marked))
            except PipelineError as error:
                raise PipelineError(f"{path.name}, '{_title(marked)}': {error}") from error
    return documents


def slug(marked: str) -> str:
    return "-".join(re.findall(r"\w+", _title(marked).lower()))


def _title(marked: str) -> str:
    return marked.splitlines()[0].removeprefix("# ")


def take_marks(marked: str) -> tuple[str, list[StepMark], list[MentionMark]]:
    """The text without its marks, and what they said."""
    text = ""
    steps: list[StepMark] = []
    mentions: list[MentionMark] = []
    copied_to = 0
    for mark in _MARK.finditer(marked):
        text += marked[copied_to : mark.start()]
        copied_to = mark.end()
        start = len(text)
        if mark["number"]:
            if int(mark["number"]) != len(steps) + 1:
                raise PipelineError(f"{mark[0]} stands where step {len(steps) + 1} is due.")
            steps.append(StepMark(start, mark["targets"].split(",") if mark["targets"] else []))
        else:
            text += mark["phrase"]
            antecedents = (mark["antecedents"] or "").split()
            mentions.append(
                MentionMark(len(steps) - 1, start, len(text), _RELATIONS.get(mark["relation"]), antecedents)
            )
    text += marked[copied_to:]

    stray = _SIGN_OF_A_MARK.search(text)
    if stray:
        raise PipelineError(f"A mark is faulty in '{text[stray.start() :].splitlines()[0]}'.")
    return text, steps, mentions


def phrase(document: Document, mark: MentionMark) -> Mention:
    """The mention of the words that a mark encloses."""
    offsets = document.offsets
    words = [word for word, (start, end) in enumerate(offsets) if mark.start <= start and end <= mark.end]
    if not words or (offsets[words[0]][0], offsets[words[-1]][1]) != (mark.start, mark.end):
        enclosed = (document.text or "")[mark.start : mark.end]
        raise PipelineError(f"The mention '{enclosed}' does not start and end with a word.")
    return Mention(words[0], words[-1] + 1)
