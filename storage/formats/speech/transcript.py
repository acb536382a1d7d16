"""A plain transcript of `Speaker: text` lines. A line with no speaker goes on with the turn above it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from storage.formats.passage import Passage, RawText
from storage.formats.reader import Reader
from storage.formats.recipe_text.lines import is_recipe_label
from storage.formats.textfile import TextFile
from storage.formats.tokenizer import masked
from storage.formats.wording import Wording, is_closed

_TIME = r"[\[(]?(?:[\d/.-]{6,10},? )?\d{1,2}:\d\d[\d:.,]*(?: ?[AaPp][Mm])?[\])]?"
_NAME = r"\w[\w.'’#/,-]{0,39}(?: [\w.'’#/,&-]{1,40}){0,3}"
_ASIDE = r"\s?[\[(][^\])]{1,40}[\])]"
_LABEL = re.compile(
    rf"(?:[-*] )?(?:{_TIME}(?: -)?\s+)?"  # a list mark and a time
    rf"[*\[]{{0,2}}(?P<speaker>{_NAME})[*\]]{{0,2}}(?:{_ASIDE})?\s*"  # the name, perhaps bold or in brackets
    r"[:：](?!(?<=\d:)\d\d|//)(?:\*\*)?\s*"  # a colon that is not that of a time or an address
)
_LONE_TIME = re.compile(_TIME)
_CUE = re.compile(r"\d\s*-->")
_AMOUNT_WORDS = 5


class _Turn(NamedTuple):
    speaker: str
    said: str


@dataclass
class TranscriptReader(Reader):
    wording: Wording

    name = "transcript"
    extensions = (".txt",)
    needs_extension = True
    one_document = True

    def recognises(self, start: str) -> bool:
        if "\0" in start or _CUE.search(start):
            return False
        lines = [line for line in map(str.strip, start.split("\n")) if line and not _LONE_TIME.fullmatch(line)]
        if not any(map(_turn, lines[:3])):
            return False
        labelled = [line for line in lines if _turn(line)]
        # Turns may be wrapped or stand below a title; the prose of a licence has a colon far less often.
        lines_per_turn = 4 if _turn(lines[0]) else 2
        if len(labelled) < len(lines) / lines_per_turn:
            return False
        recipe_labels = [line for line in labelled if is_recipe_label(line, self.wording)]
        return len(recipe_labels) < len(labelled) / 2 and not self._lists_ingredients(lines)

    def _lists_ingredients(self, lines: Sequence[str]) -> bool:
        """As `flour: 200 g`: each name comes once, what follows it is no sentence, and instructions stand alone."""
        turns = [turn for turn in map(_turn, lines) if turn and turn.said]
        names_differ = len({turn.speaker for turn in turns}) > 2 * len(turns) / 3
        terse = [turn for turn in turns if not is_closed(turn.said) and len(turn.said.split()) <= _AMOUNT_WORDS]
        unlabelled = (re.sub(r"\A[\W\d]+", "", line) for line in lines if not _turn(line))
        has_instructions = any(map(self.wording.is_kitchen_instruction, unlabelled))
        return names_differ and len(terse) > len(turns) / 2 and has_instructions

    def read(self, file: TextFile) -> Iterator[RawText]:
        rows = [(number, start, line) for number, start, line in file.stripped_rows() if not _LONE_TIME.fullmatch(line)]
        turns = [_turn(line) for _, _, line in rows]
        names = Counter(turn.speaker for turn in turns if turn)
        spellings: dict[str, str] = {}
        passages: list[Passage] = []
        for (number, start, line), turn in zip(rows, turns, strict=True):
            if turn and _is_header(turn.speaker, names, self.wording) and all(map(_is_title, passages)):
                file.skip(number, "a header of the transcript")
                continue
            said = line
            if turn and passages and _is_prose(turn.speaker, names):
                file.fault(number, f"'{turn.speaker}' is read as part of the turn above; capitalise a speaker")
            elif turn:
                passages.append(Passage(speaker=spellings.setdefault(turn.speaker.casefold(), turn.speaker)))
                said = turn.said
            elif line and not passages:
                passages.append(Passage())
            if said:
                passages[-1].add_line(Passage(said, start + len(line) - len(said)))
        yield RawText(id=file.stem, text=file.text, passages=passages, kind="dialogue")


def has_turns(text: str) -> bool:
    """Whether a text that does not start as a transcript holds one, as it may below a long introduction."""
    lines = [line for line in map(str.strip, text.split("\n")) if line]
    speakers = [turn.speaker for turn in map(_turn, lines) if turn]
    someone_comes_back = 1 < len(set(speakers)) < len(speakers)
    return someone_comes_back or (len(speakers) > 1 and len(speakers) >= len(lines) / 2)


def _turn(line: str) -> _Turn | None:
    label = _LABEL.match(masked(line))
    if not label:
        return None
    return _Turn(line[label.start("speaker") : label.end("speaker")], line[label.end() :])


def _is_header(label: str, names: Counter[str], wording: Wording) -> bool:
    """As `Date: 3 May`."""
    return names[label] == 1 and len(names) > 1 and bool(wording.labels.transcript_header.fullmatch(label))


def _is_title(passage: Passage) -> bool:
    return passage.speaker is None and passage.text[:1].isalnum()


def _is_prose(label: str, names: Counter[str]) -> bool:
    """A wrapped line may have an early colon too: several words in lower case, seen once, among capitalised names."""
    if names[label] > 1 or " " not in label or not label.islower():
        return False
    return sum(name.islower() for name in names) < len(names) / 2
