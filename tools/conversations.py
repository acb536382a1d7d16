"""The model-written conversations of labels/conversations as documents: python -m tools.conversations --out FILE.

labels/conversation-guideline.md describes their marks.
"""

import argparse
import re
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pipeline
from pipeline import Document, Mention, PipelineError
from storage.errors import name_some
from storage.lexicon import word_set
from tools.labels import LABELS

CONVERSATIONS = LABELS / "conversations"

_BRACKET = re.compile(r"\[|(?:\|(?P<entity>\w+)(?:=(?P<members>\w+(?:\+\w+)+))?)?\]")
_SPEAKER_WORDS = word_set("i me my myself")
_GROUP_WORDS = word_set("we us our ourselves")
_GROUP = "we"


class _Mark(NamedTuple):
    """A mention, as a range of characters in the text without marks. One that has no entity stands alone."""

    start: int
    end: int
    entity: str | None
    members: tuple[str, ...] = ()


def conversations() -> list[Document]:
    return [read_marked(path) for path in sorted(CONVERSATIONS.glob("*.txt"))]


def read_marked(path: Path) -> Document:
    """One marked text, with the words, sentences and speakers that it is read into without its marks."""
    try:
        text, marks = _take_marks(path.read_text("utf-8"))
        document = _read_unmarked(text, path.name)
        marks += _first_person_marks(document, marks)
        marks.sort(key=lambda mark: (mark.start, mark.end))
        _check_entities(marks)
        return _with_marks(document, marks)
    except ValueError as slip:
        raise PipelineError(f"{path}: {slip}. See labels/conversation-guideline.md.") from slip


def _take_marks(marked: str) -> tuple[str, list[_Mark]]:
    text = ""
    marks = []
    for number, line in enumerate(marked.splitlines(keepends=True), start=1):
        open_starts = []
        position = 0
        for bracket in _BRACKET.finditer(line):
            text += line[position : bracket.start()]
            position = bracket.end()
            if bracket[0] == "[":
                open_starts.append(len(text))
            elif open_starts:
                members = bracket["members"].split("+") if bracket["members"] else []
                marks.append(_Mark(open_starts.pop(), len(text), bracket["entity"], tuple(members)))
            else:
                raise ValueError(f"line {number} closes a bracket that is not open")
        text += line[position:]
        if open_starts:
            raise ValueError(f"line {number} leaves a bracket open")
        if "|" in text:
            raise ValueError(f"line {number} has a bar that is not followed by a name and a bracket")
    return text, marks


def _read_unmarked(text: str, name: str) -> Document:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        path.write_text(text, "utf-8", newline="\n")
        [document] = pipeline.read(path, format="transcript")
    return document


def _first_person_marks(document: Document, marks: list[_Mark]) -> list[_Mark]:
    """An `I` without brackets is its speaker, who goes by their first name, and such a `we` is the entity `we`."""
    marked_ranges = {(mark.start, mark.end) for mark in marks}
    implied = []
    for sentence in document.sentences:
        for index in range(sentence.start, sentence.end):
            word = document.words[index].lower()
            start, end = document.offsets[index]
            if (start, end) in marked_ranges:
                continue
            if word in _SPEAKER_WORDS and sentence.speaker:
                implied.append(_Mark(start, end, sentence.speaker.split()[0].lower()))
            elif word in _GROUP_WORDS:
                implied.append(_Mark(start, end, _GROUP))
    return implied


def _check_entities(marks: list[_Mark]) -> None:
    entities = {mark.entity for mark in marks}
    members = {member for mark in marks for member in mark.members}
    unknown = sorted(member for member in members if member not in entities)
    if unknown:
        raise ValueError(f"no mention is of the member {name_some(unknown)}")


def _with_marks(document: Document, marks: list[_Mark]) -> Document:
    mentions = [_mention(document, mark) for mark in marks]
    if len(set(mentions)) < len(mentions):
        raise ValueError("a phrase is in two pairs of brackets")

    clusters: dict[str | int, list[int]] = defaultdict(list)
    for index, mark in enumerate(marks):
        clusters[mark.entity or index].append(index)
    numbers = {entity: number for number, entity in enumerate(clusters)}
    plurals = {(numbers[mark.entity], numbers[member]) for mark in marks if mark.entity for member in mark.members}
    return replace(
        document,
        mentions=tuple(mentions),
        clusters=tuple(map(tuple, clusters.values())),
        split_antecedents=tuple(sorted(plurals)),
        source={"labels": "model-labelled"},
    )


def _mention(document: Document, mark: _Mark) -> Mention:
    phrase = (document.text or "")[mark.start : mark.end]
    words = [index for index, (start, end) in enumerate(document.offsets) if start < mark.end and mark.start < end]
    if not words or (document.offsets[words[0]][0], document.offsets[words[-1]][1]) != (mark.start, mark.end):
        raise ValueError(f"'{phrase}' does not start and end where words do")
    if document.sentence_index(words[0]) != document.sentence_index(words[-1]):
        raise ValueError(f"'{phrase}' runs over the end of a sentence")
    return Mention(words[0], words[-1] + 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, help="the labelled corpus, such as conversations.jsonl")
    options = parser.parse_args()
    try:
        pipeline.write(conversations(), options.out)
    except PipelineError as error:
        parser.exit(1, f"error: {error}\n")


if __name__ == "__main__":
    main()
