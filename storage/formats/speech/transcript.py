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
from storage.lexicon import word_set

_TIME = r"[\[(]?(?:[\d/.-]{6,10},? )?\d{1,2}:\d\d[\d:.,]*(?:\s?[AaPp][Mm])?[\])]?"
_NAME_WORD = r"[\w+][\w.'’#/,@-]{0,39}"
_LATER_NAME_WORD = r" [\w.'’#/,&|-]{1,40}"
_NAME = rf"{_NAME_WORD}(?:{_LATER_NAME_WORD}){{0,7}}"
_ASIDE = r"\s?[\[(][^\])]{1,40}[\])]"
_LABEL = re.compile(
    rf"(?:[-*] )?(?:{_TIME}(?: -)?\s+)?"  # a list mark and a time
    rf"[*\[]{{0,2}}(?P<speaker>{_NAME})[*\]]{{0,2}}(?:{_ASIDE})?\s*"  # the name, perhaps bold or in brackets
    r"[:：](?!(?<=\d:)\d\d|//)(?:\*\*)?\s*"  # a colon that is not that of a time or an address
)
_ZOOM_CHAT_LABEL = re.compile(rf"{_TIME}\s+From\s+(?P<speaker>[^:]{{1,80}}?)(?:\s+[Tt]o\s[^:]{{1,80}})?\s*:\s*")
_IRC_LABEL = re.compile(rf"{_TIME}\s+<[ @+]?(?P<speaker>[^<>\s]{{1,40}})>\s*")
_SLACK_LABEL = re.compile(rf"(?P<speaker>{_NAME})\s+\[?\d\d?:\d\d ?[AP]M\]?\Z")  # Teams copies a chat so too.
_DISCORD_LABEL = re.compile(rf"(?P<speaker>{_NAME}) — (?:(?:Today|Yesterday) at )?{_TIME}\Z")
_UNUSUAL_SPACE = re.compile(r"[\xa0\u2007\u202f]")
_LONE_NAME = re.compile(r"[^\W\d][\w'’-]*(?: [\w'’-]+){0,2}")
_LONE_TIME = re.compile(_TIME)
_CUE = re.compile(r"\d\s*-->")
_AMOUNT_WORDS = 5
_SHORT_NAME_WORDS = 4
_NAME_PARTICLES = word_set("al bin da de del della den der di dos du el la las los van von y")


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
        turns = _turns(lines)
        if not any(turns[:3]) or not _speakers(turns, self.wording):
            return False
        labelled = [line for line, turn in zip(lines, turns, strict=True) if turn]
        # Turns may be wrapped or stand below a title; the prose of a licence has a colon far less often.
        lines_per_turn = 4 if turns[0] else 2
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
        turns = _turns([line for _, _, line in rows])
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


def has_turns(text: str, wording: Wording) -> bool:
    """Whether a text that does not start as a transcript holds one, as it may below a long introduction."""
    lines = [line for line in map(str.strip, text.split("\n")) if line]
    speakers = _speakers(_turns(lines), wording)
    someone_comes_back = 1 < len(set(speakers)) < len(speakers)
    return someone_comes_back or (len(speakers) > 1 and len(speakers) >= len(lines) / 2)


def _speakers(turns: Sequence[_Turn | None], wording: Wording) -> list[str]:
    """The label of each turn, but for those that an article or a letter has too."""
    names = [turn.speaker for turn in turns if turn]
    other_labels = wording.labels.prose_label, wording.labels.transcript_header
    return [name for name in names if not any(label.fullmatch(name) for label in other_labels)]


def _turns(lines: Sequence[str]) -> list[_Turn | None]:
    """The turn that each line starts. A name alone on its line is a speaker only where all turns start so."""
    labelled = [_turn(line) for line in lines]
    names = [line for line in lines if _is_lone_name(line)]
    counts = Counter(names)
    # Headings and ingredients stand alone too, but they seldom come back, and may have nothing said below them.
    names_recur = len(counts) > 1 and sum(count for count in counts.values() if count > 1) > len(names) / 2
    all_speak = len(names) <= sum(map(bool, lines)) / 2
    has_few_colons = sum(map(bool, labelled)) < len(names) / 2
    if names_recur and all_speak and has_few_colons:
        return [_Turn(line, "") if line in counts else None for line in lines]
    return labelled


def _is_lone_name(line: str) -> bool:
    return bool(_LONE_NAME.fullmatch(line)) and not any(word[0].islower() for word in line.split())


def _turn(line: str) -> _Turn | None:
    spaced = _UNUSUAL_SPACE.sub(" ", line)
    label = _label(masked(spaced))
    if not label:
        return None
    return _Turn(spaced[label.start("speaker") : label.end("speaker")], line[label.end() :])


def _label(line: str) -> re.Match[str] | None:
    """What names the speaker at the start of a line."""
    of_slack = _SLACK_LABEL.match(line)
    if of_slack and _is_lone_name(of_slack["speaker"]):  # `We meet at 10:30 AM` names nobody.
        return of_slack
    of_other_chat = _DISCORD_LABEL.match(line) or _IRC_LABEL.match(line) or _ZOOM_CHAT_LABEL.match(line)
    if of_other_chat:
        return of_other_chat
    before_colon = _LABEL.match(line)
    return before_colon if before_colon and _may_be_name(before_colon["speaker"]) else None


def _may_be_name(label: str) -> bool:
    """A long one must be written as `Maria del Carmen de la Vega` is, since a clause may stand before a colon too."""
    words = label.split()
    if len(words) <= _SHORT_NAME_WORDS:
        return True
    lower_words = [word for word in words if word[0].islower()]
    return all(word in _NAME_PARTICLES for word in lower_words)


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
