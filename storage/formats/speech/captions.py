"""Captions whose cues start with two times: WebVTT, SRT, SBV, Teams' text and what Whisper prints.

They are parted here since a word needs its place in the file, and a fault its line, which no caption library gives.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from storage.formats.naming import caption_name, read_name
from storage.formats.passage import RawText
from storage.formats.reader import Reader
from storage.formats.speech.cues import Cue, spoken_text
from storage.formats.speech.highlights import are_highlighted, shown_once
from storage.formats.speech.speaker_lines import (
    have_bracketed_speakers,
    parted_by_speaker,
    speakers_in_ids,
    with_labels_joined,
)
from storage.formats.textfile import TextFile
from storage.formats.webvtt import COMMENT, HEADER, parse_time, time_line
from storage.formats.wording import Wording, is_closed

_CLOCK = r"\d{1,4}(?::\d\d?){1,2}[.,]\d{1,3}"
_SECONDS = r"\d{1,6}\.\d{1,3}s"
_TIME_LINE = re.compile(
    r"^[^\S\n]*(?:"
    r"(?=\d)[\d:]{1,20}:\d[\d.,* ]{0,14}-->"  # WebVTT and SRT
    rf"|(?P<sbv>{_CLOCK}),(?P<sbv_end>{_CLOCK})[^\S\n]*$"
    rf"|\[(?P<inline>{_CLOCK}|{_SECONDS}) +--?> +(?P<inline_end>{_CLOCK}|{_SECONDS})\]"  # Whisper's console
    r")",
    re.M,
)
_BROKEN_TIME_LINE = re.compile(r"[\d:.,]{5,}\s*[-–—=]+\s*>")
_UNPADDED = re.compile(r"(?<![\d:])\d+:(?:\d:\d\d?|\d\d?:\d)\.\d|(?<![\d:])\d:\d\d:\d\d\.\d\d?(?!\d)")
_TEAMS_TIME = re.compile(r"(\d+):(\d+):(\d+)\.(\d+)")
_NUMBER = re.compile(r"[0-9]{1,9}")
_CUE_ID = re.compile(r"[^\s\d]*+\d\S*")
_NAME = re.compile(r"[^\W\d][^:!?]{0,60}")
_NAME_WORDS = 6
_NAMED_SHARE = 0.7
"""If more of the cues than this have several lines, the first of each may be its speaker."""


@dataclass
class CaptionReader(Reader):
    wording: Wording

    name = "captions"
    extensions = (".srt", ".vtt", ".sbv")
    one_document = True

    def recognises(self, start: str) -> bool:
        return "\0" not in start and bool(_TIME_LINE.search(start))

    def read(self, file: TextFile) -> Iterator[RawText]:
        is_teams = _is_teams(file)
        parser = _CueParser(file, is_teams=is_teams)
        for line in _lines(file):
            parser.add(line)
        cues = parser.cues
        has_speaker_ids = self._take_ids(file, parser)
        is_highlighted = are_highlighted(cues)
        if is_highlighted:
            cues = shown_once(cues)
        has_brackets = not has_speaker_ids and have_bracketed_speakers(cues, self.wording)
        is_bare = bool(_TIME_LINE.match(file.text.lstrip()))
        if has_brackets:
            cues = [part for cue in cues for part in parted_by_speaker(cue, self.wording)]
        elif not has_speaker_ids and _start_with_names(cues, self.wording, is_teams=is_teams, is_bare=is_bare):
            cues = [_with_first_line_as_speaker(cue) for cue in cues]
        else:
            cues = with_labels_joined(cues, file.text, self.wording)
        first_times = _TIME_LINE.search(file.text)
        is_console = bool(first_times and first_times["inline"])
        name = read_name(file, caption_name(file.stem))
        never_rolls = is_teams or is_console or is_highlighted or has_brackets or has_speaker_ids
        yield spoken_text(file, name, file.text, cues, self.wording, may_roll=not never_rolls)

    def _take_ids(self, file: TextFile, parser: "_CueParser") -> bool:
        """Give the cues the speakers that their ids name, and say whether they do. Other ids in words are reported."""
        speakers = speakers_in_ids([line.text if line else "" for line in parser.ids], self.wording)
        for index, line in enumerate(parser.ids):
            if speakers and speakers[index]:
                parser.cues[index].speaker = speakers[index]
            elif line and not _CUE_ID.fullmatch(line.text):
                file.skip(line.number, "taken for the name of the cue below it")
        return speakers is not None


def _is_teams(file: TextFile) -> bool:
    """Teams pads no part of a time, so its `0:0:3.50` is 50 ms past the second."""
    times = "\n".join(line for _, line in file.lines() if "-->" in line)
    return bool(_UNPADDED.search(times) and re.search(r"\.\d{3}\b", times))


class _Line(NamedTuple):
    """A line that is not blank, with what stands around it. `start` is its place in the text."""

    number: int
    start: int
    text: str
    follows_blank: bool
    is_above_times: bool


def _lines(file: TextFile) -> Iterator[_Line]:
    rows = list(file.stripped_rows())
    texts = [text for _, _, text in rows]
    for index, (number, start, text) in enumerate(rows):
        above = texts[index - 1] if index > 0 else ""
        below = texts[index + 1] if index + 1 < len(texts) else ""
        if text:
            yield _Line(number, start, text, follows_blank=not above, is_above_times=bool(_TIME_LINE.match(below)))


class _CueParser:
    """Gathers `cues` from the lines of a file, which are added in order, and reports the lines that belong to none."""

    def __init__(self, file: TextFile, *, is_teams: bool) -> None:
        self.cues: list[Cue] = []
        self.ids: list[_Line | None] = []  # For each cue, the line above its times that names it.
        self._next_id: _Line | None = None
        self._file = file
        self._is_teams = is_teams
        self._in_comment = False
        self._is_inline = False  # Whether the last cue had its text on the line of its times.
        self._last_number: int | None = None
        self._last_number_line: int | None = None

    def add(self, line: _Line) -> None:
        times = _TIME_LINE.match(line.text)
        if times or line.follows_blank:
            self._in_comment = False
        if times:
            self._start_cue(line, times)
        elif self._is_comment(line):
            self._in_comment = True
            self._file.skip(line.number, "a comment")
        elif self._is_cue_number(line):
            self._count_cue(line)
        elif self._is_cue_id(line):
            self._next_id = line
        elif not self.cues or self._is_inline:
            self._skip_outside_cues(line)
        else:
            self._add_below_times(line)

    def _start_cue(self, line: _Line, times: re.Match[str]) -> None:
        cue = Cue(parse_time(self._file, line.number, _as_webvtt(times, line.text, self._is_teams)))
        self._is_inline = bool(times["inline"])
        if self._is_inline:
            cue.lines.append((line.start + times.end(), line.text[times.end() :]))
        self._add_cue(cue)

    def _add_cue(self, cue: Cue) -> None:
        self.cues.append(cue)
        self.ids.append(self._next_id)
        self._next_id = None

    def _is_between_cues(self, line: _Line) -> bool:
        """After a blank line, a cue that has its text is over."""
        return line.follows_blank and (not self.cues or bool(self.cues[-1].lines))

    def _is_comment(self, line: _Line) -> bool:
        return self._in_comment or (self._is_between_cues(line) and bool(COMMENT.match(line.text)))

    def _is_cue_number(self, line: _Line) -> bool:
        """A number within a cue is speech, unless cues are numbered and the next one's times follow."""
        if not _NUMBER.fullmatch(line.text):
            return False
        are_numbered = self._last_number is not None
        return not self.cues or self._is_between_cues(line) or (are_numbered and line.is_above_times)

    def _count_cue(self, line: _Line) -> None:
        number = int(line.text)
        if self._last_number is not None and number != self._last_number + 1:
            self._file.skip(line.number, "taken for a cue's number, though it is out of turn")
        self._last_number = number
        self._last_number_line = line.number

    def _is_cue_id(self, line: _Line) -> bool:
        """It stands just above the times, and below a blank line or the cue's number."""
        if not line.is_above_times or self._is_inline or (not self.cues and HEADER.match(line.text)):
            return False
        return not self.cues or line.follows_blank or self._last_number_line == line.number - 1

    def _skip_outside_cues(self, line: _Line) -> None:
        if not HEADER.match(line.text):
            self._file.skip(line.number, "outside any cue")

    def _add_below_times(self, line: _Line) -> None:
        """The text of the last cue, unless the line is a broken line of times."""
        if _BROKEN_TIME_LINE.match(line.text):
            self._file.fault(line.number, f"'{line.text[:40]}' is not two times, so its text has no video segment")
            self._add_cue(Cue(None))
        else:
            self.cues[-1].lines.append((line.start, line.text))


def _as_webvtt(times: re.Match[str], line: str, is_teams: bool) -> str:
    """A time line as WebVTT has it."""
    start = times["sbv"] or times["inline"]
    end = times["sbv_end"] or times["inline_end"]
    if start and start.endswith("s") and end.endswith("s"):  # as faster-whisper prints them
        return time_line((float(start[:-1]), float(end[:-1])))
    if start:
        return f"{start} --> {end}"
    if is_teams:
        return _TEAMS_TIME.sub(_padded, line)
    return line


def _padded(time: re.Match[str]) -> str:
    hours, minutes, seconds, milliseconds = time.groups()
    return f"{hours}:{minutes:0>2}:{seconds:0>2}.{milliseconds:0>3}"


def _start_with_names(cues: Sequence[Cue], wording: Wording, *, is_teams: bool, is_bare: bool) -> bool:
    """Whether cues have their speaker on a line of its own. A file that `is_bare` has no header or cue numbers."""
    names = [cue.lines[0][1] for cue in cues if len(cue.lines) > 1]
    if len(names) <= _NAMED_SHARE * len(cues) or not all(map(_may_be_name, names)):
        return False
    if all(map(wording.labels.numbered_speaker.fullmatch, names)):
        return True
    # A name in capitals stands out only where the speech is not in capitals too.
    speech_is_in_capitals = all(cue.lines[-1][1].isupper() for cue in cues if cue.lines)
    in_capitals = set() if speech_is_in_capitals else {name for name in names if name.isupper()}
    uncapitalised = [name for name in names if not _is_capitalised(name) and name not in in_capitals]
    if is_teams:  # A guest may type any name.
        return not any(wording.is_instruction(name) or is_closed(name) for name in uncapitalised)
    if uncapitalised or any(map(is_closed, names)):
        return False
    speakers = set(names)
    return len(speakers) > 1 and (is_bare or len(speakers) < len(names))


def _may_be_name(line: str) -> bool:
    return bool(_NAME.fullmatch(line)) and len(line.split()) <= _NAME_WORDS


def _is_capitalised(name: str) -> bool:
    words = name.partition("(")[0].split()
    return words[0].istitle() and words[-1][0].isupper()


def _with_first_line_as_speaker(cue: Cue) -> Cue:
    if len(cue.lines) < 2:
        return cue
    (_, speaker), *speech = cue.lines
    return Cue(cue.time, speech, speaker)
