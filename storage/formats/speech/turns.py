"""Transcripts with a line of a name and a time above each turn, as Otter, Zoom, Teams, Rev and YouTube give them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from storage.formats.naming import caption_name
from storage.formats.passage import RawText
from storage.formats.reader import Reader
from storage.formats.recipe_text.lines import is_recipe_label
from storage.formats.speech.cues import Cue, spoken_text
from storage.formats.speech.transcript import TranscriptReader
from storage.formats.textfile import TextFile
from storage.formats.wording import Wording, is_closed

_HEADING = re.compile(
    r"(?:\[(?P<bracketed>[^\[\]]{1,60})\]\s*|(?P<name>[\w+][^:!?]{0,60}?)(?P<gap>\s+))?"
    r"[\[(]?(?P<time>\d{1,3}(?::[0-5]\d){1,2})[\])]?:?"
)
_FOOTER = re.compile(r"transcribed by https?://\S+|.{1,60} (?:started|stopped) transcription", re.I)
_PRONOUNS = re.compile(r"\s*\([^()]*\)\Z")
_PREFACE_LINES = 12


class _Heading(NamedTuple):
    """A name that `is_set_off` stands in brackets, or several spaces before the time, as no sentence would have it."""

    speaker: str | None
    start_s: float
    is_set_off: bool


@dataclass
class TurnReader(Reader):
    wording: Wording

    name = "turns"
    extensions = (".txt",)
    needs_extension = True
    one_document = True

    def recognises(self, start: str) -> bool:
        lines = [line.strip() for line in start.split("\n") if line.strip()]
        headings = self._headings(lines[:-1])
        if "\0" in start or not headings:
            return False
        first = min(headings)
        has_steps_above = any(is_closed(line) and self.wording.is_kitchen_instruction(line) for line in lines[:first])
        if first > _PREFACE_LINES or has_steps_above:
            return False
        # Without names, it must start as a video does, and not as a day's timetable.
        is_named = any(heading.speaker for heading in headings.values())
        if not is_named and (headings[first].start_s >= 60 or TranscriptReader(self.wording).recognises(start)):
            return False
        if len(headings) == 1:
            return first == 0 and headings[0].is_set_off
        in_order = [
            headings[earlier].start_s <= headings[later].start_s and later > earlier + 1
            for earlier, later in pairwise(headings)
        ]
        return sum(in_order) > len(in_order) / 2

    def read(self, file: TextFile) -> Iterator[RawText]:
        """A turn lasts until the next one starts. Nothing says when the last one ends, so it has no length."""
        turns: list[Cue] = []
        for number, start, line in file.stripped_rows():
            heading = self._heading(line)
            awaits_speech = turns and turns[-1].speaker and not turns[-1].lines
            if heading and (heading.speaker or not awaits_speech):
                turns.append(Cue((heading.start_s, heading.start_s), speaker=heading.speaker))
            elif _FOOTER.fullmatch(line):
                file.skip(number, "a remark of the transcribing program")
            elif line and turns:
                turns[-1].lines.append((start, line))
            elif line:
                file.skip(number, "above the first turn")
        for turn, following in pairwise(turns):
            assert turn.time and following.time
            turn.time = turn.time[0], max(turn.time[0], following.time[0])
        yield spoken_text(file, caption_name(file.stem), file.text, turns, self.wording)

    def _headings(self, lines: Sequence[str]) -> dict[int, _Heading]:
        """By the index of their line. A time alone, just below a heading, is what that speaker says."""
        found = [self._heading(line) for line in lines]
        headings = {}
        for index, heading in enumerate(found):
            follows_heading = index > 0 and found[index - 1] is not None
            if heading and (heading.speaker or not follows_heading):
                headings[index] = heading
        return headings

    def _heading(self, line: str) -> _Heading | None:
        match = _HEADING.fullmatch(line) if len(line) < 100 else None
        if not match:
            return None
        name = match["name"]
        has_wide_gap = len(match["gap"] or "") > 1
        if name:
            is_name = (has_wide_gap and len(name.split()) < 7) or self._is_name(name)
            if not is_name or is_recipe_label(line, self.wording):
                return None
        speaker = _PRONOUNS.sub("", match["bracketed"] or name or "").strip()
        start_s = 0.0
        for part in match["time"].split(":"):
            start_s = 60 * start_s + int(part)
        return _Heading(speaker or None, start_s, is_set_off=has_wide_gap or bool(match["bracketed"]))

    def _is_name(self, text: str) -> bool:
        """What comes before the time in `We meet at 10:30` is none."""
        words = _PRONOUNS.sub("", text).split()
        is_capitalised = 0 < len(words) < 6 and not words[0][0].islower() and not words[-1][0].islower()
        return is_capitalised and not self.wording.dangles(text)
