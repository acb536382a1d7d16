"""Transcripts with a line of a name and a time above each turn, as Otter, Zoom, Teams, Rev and YouTube give them."""

import re
from collections.abc import Iterator
from itertools import pairwise

from features.language.plain import transcript, wording
from features.language.plain.cues import Shown
from features.language.plain.lines import is_recipe_label
from features.language.plain.speech import timed_document
from storage.document import Document
from storage.formats.format import Format
from storage.formats.naming import caption_name
from storage.formats.textfile import TextFile

_HEADING = re.compile(
    r"(?:\[(?P<bracketed>[^\[\]]{1,60})\]\s*|(?P<name>[\w+][^:!?]{0,60}?)(?P<gap>\s+))?"
    r"[\[(]?(?P<time>\d{1,3}(?::[0-5]\d){1,2})[\])]?:?"
)
_FOOTER = re.compile(r"transcribed by https?://\S+|.{1,60} (?:started|stopped) transcription", re.I)
_PRONOUNS = re.compile(r"\s*\([^()]*\)\Z")
_PREFACE_LINES = 12


def recognises(start: str) -> bool:
    lines = [line for line in map(str.strip, start.split("\n")) if line]
    headings = {at: found for at, line in enumerate(lines[:-1]) if (found := _heading(line))}
    headings = {at: each for at, each in headings.items() if _speaker(each) or at - 1 not in headings}
    if "\0" in start or not headings or min(headings) > _PREFACE_LINES:
        return False
    if any(wording.is_closed(line) and wording.is_kitchen_instruction(line) for line in lines[: min(headings)]):
        return False
    # Without names, it must start as a video does, and not as a day's timetable.
    is_named, first_s = any(map(_speaker, headings.values())), _seconds(headings[min(headings)])
    if not is_named and (first_s >= 60 or transcript.recognises(start)):
        return False
    if len(headings) == 1:
        return 0 in headings and bool(headings[0]["bracketed"] or len(headings[0]["gap"] or "") > 1)
    in_order = [_seconds(a) <= _seconds(b) and i + 1 < j for (i, a), (j, b) in pairwise(headings.items())]
    return sum(in_order) > len(in_order) / 2


def parse(file: TextFile) -> Iterator[Document]:
    """A turn lasts until the next one starts. Nothing says when the last one ends, so it has no length."""
    turns: list[Shown] = []
    for number, position, whole in file.rows():
        line, start = whole.strip(), position + len(whole) - len(whole.lstrip())
        awaits_speech = turns and turns[-1].speaker and not turns[-1].lines
        if (heading := _heading(line)) and (_speaker(heading) or not awaits_speech):
            turns.append(Shown(start, (_seconds(heading),) * 2, speaker=_speaker(heading)))
        elif _FOOTER.fullmatch(line):
            file.skip(number, "a remark of the transcribing program")
        elif line and turns:
            turns[-1].lines.append((start, line))
        elif line:
            file.skip(number, "above the first turn")
    for turn, following in pairwise(turns):
        turn.time = turn.time and following.time and (turn.time[0], max(turn.time[0], following.time[0]))
    return timed_document(file, caption_name(file.stem), file.text, turns)


def _heading(line: str) -> re.Match[str] | None:
    """`We meet at 10:30` is speech."""
    heading = _HEADING.fullmatch(line) if len(line) < 100 else None
    if heading and (name := heading["name"]) and not (len(heading["gap"]) > 1 and len(name.split()) < 7):
        words = _PRONOUNS.sub("", name).split()
        is_name = 0 < len(words) < 6 and not words[0][0].islower() and not words[-1][0].islower()
        return heading if is_name and not is_recipe_label(line) and not wording.dangles(name) else None
    return None if heading and heading["name"] and is_recipe_label(line) else heading


def _speaker(heading: re.Match[str]) -> str | None:
    return _PRONOUNS.sub("", heading["bracketed"] or heading["name"] or "").strip() or None


def _seconds(heading: re.Match[str]) -> float:
    return float(sum(int(part) * 60**power for power, part in enumerate(reversed(heading["time"].split(":")))))


FORMAT = Format(
    name="turns", extensions=(".txt",), parse=parse, recognises=recognises, rank=85, single=True, vague=True
)
