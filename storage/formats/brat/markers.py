"""Brat draws arrows only between spans of text, so a recipe's steps and nulls get signs to stand on.

Each step is a line such as `[2] fry in a pan ∅`. The number stands for the whole step, and `∅` for its unspoken
argument. Every line has both, so that an annotator can add either. They are no words of the document.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from storage.document import INGREDIENTS, TITLE, Document, Kind, Mention, Range, Sentence
from storage.formats.linking import mention_of, ranges

NULL_SIGN = "∅"
ENTITY_TYPES: dict[Kind, str] = {"step": "Step", "null": "Null"}

_MARKED_LINE = re.compile(rf"\[\d+\]\s(?P<words>.*\S.*)\s{NULL_SIGN}")
_MARKERS_IN_LINE = 2


def needs_markers(document: Document) -> bool:
    """Whether it has steps or nulls, or is a recipe to which an annotator will add them."""
    if any(mention.kind != "phrase" for mention in document.mentions):
        return True
    if document.clusters or any(sentence.speaker for sentence in document.sentences):
        return False
    return TITLE in document.meta or INGREDIENTS in document.meta or any(step.time for step in document.sentences)


def with_markers(document: Document) -> Document:
    """What brat shows of the document: its words and sentences, with the markers among them."""
    steps = []
    for number, step in enumerate(document.sentences, start=1):
        steps.append([f"[{number}]", *document.words[step.start : step.end], NULL_SIGN])
    return _of_steps(document.id, steps)


def without_markers(id: str, text: str) -> Document | None:
    """The words and steps of a text, if each of its lines has the markers."""
    steps = []
    for line in filter(None, map(str.strip, text.split("\n"))):
        marked = _MARKED_LINE.fullmatch(line)
        if not marked:
            return None
        steps.append(marked["words"].split())
    return _of_steps(id, steps)


def line_that_lacks_markers(text: str) -> int | None:
    """The number of the first such line, if other lines have them."""
    lines = {number: line.strip() for number, line in enumerate(text.split("\n"), start=1) if line.strip()}
    lacking = [number for number, line in lines.items() if not _MARKED_LINE.fullmatch(line)]
    return lacking[0] if 0 < len(lacking) < len(lines) else None


def ranges_among_markers(document: Document, mention: Mention) -> list[Range]:
    """Where a mention stands in `with_markers(document)`. A phrase over several steps has a range in each."""
    if mention.kind != "phrase":
        shift = _shift(document.sentence_index(mention.start))
        marker = mention.start + shift - 1 if mention.kind == "step" else mention.end + shift
        return [(marker, marker + 1)]
    spans = []
    for start, end in ranges(mention):
        for index in range(document.sentence_index(start), document.sentence_index(end - 1) + 1):
            step = document.sentences[index]
            spans.append((max(start, step.start) + _shift(index), min(end, step.end) + _shift(index)))
    return spans


def mention_among_markers(shown: Document, spans: Sequence[Range], entity_type: str) -> Mention:
    """What an entity at these ranges of `shown`, which has the markers, means in the document without them.

    On a marker alone it is that step or null. On words, its type may still say so.
    """
    word_ranges = []
    for start, end in spans:
        for index in range(shown.sentence_index(start), shown.sentence_index(end - 1) + 1):
            step = _step_in(shown, index)
            first, last = max(start - _shift(index), step.start), min(end - _shift(index), step.end)
            if first < last:
                word_ranges.append((first, last))

    first_token = min(start for start, _ in spans)
    index = shown.sentence_index(first_token)
    if not word_ranges:
        return replace(_step_in(shown, index), kind="step" if first_token == shown.sentences[index].start else "null")
    for kind, its_type in ENTITY_TYPES.items():
        if entity_type == its_type:
            return replace(_step_in(shown, index), kind=kind)
    return mention_of(merged(word_ranges))


def merged(spans: Sequence[Range]) -> list[Range]:
    """Ranges that touch are one, since brat parts a mention at each line end."""
    result: list[Range] = []
    for start, end in sorted(spans):
        if result and start <= result[-1][1]:
            result[-1] = result[-1][0], max(end, result[-1][1])
        else:
            result.append((start, end))
    return result


def _shift(step: int) -> int:
    """How many markers stand before the words of a step."""
    return _MARKERS_IN_LINE * step + 1


def _step_in(shown: Document, index: int) -> Mention:
    """A line of the marked document, as a step of the document without markers."""
    line = shown.sentences[index]
    return Mention(line.start + 1 - _shift(index), line.end - 1 - _shift(index), "step")


def _of_steps(id: str, steps: Sequence[Sequence[str]]) -> Document:
    words: list[str] = []
    sentences = []
    for step in steps:
        sentences.append(Sentence(len(words), len(words) + len(step)))
        words += step
    return Document(id, tuple(words), tuple(sentences))
