"""Captions whose cues start with two times: WebVTT, SRT, SBV, Teams' text and what Whisper prints.

They are parted here since a word needs its place in the file, and a fault its line, which no caption library gives.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

from storage.formats.naming import caption_name, read_name
from storage.formats.passage import RawText
from storage.formats.reader import Reader
from storage.formats.speech.cues import Cue, spoken_text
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
_NUMBER = re.compile(r"[0-9]{1,9}")
_CUE_ID = re.compile(r"[^\s\d]*+\d\S*")
_NAME = re.compile(r"[^\W\d][^:!?]{0,60}")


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
        cues = _cues(file, is_teams)
        is_bare = bool(_TIME_LINE.match(file.text.lstrip()))
        if _start_with_names(cues, self.wording, is_teams=is_teams, is_bare=is_bare):
            cues = [_with_first_line_as_speaker(cue) for cue in cues]
        first_times = _TIME_LINE.search(file.text)
        is_console = bool(first_times and first_times["inline"])
        name = read_name(file, caption_name(file.stem))
        yield spoken_text(file, name, file.text, cues, self.wording, may_roll=not is_teams and not is_console)


def _is_teams(file: TextFile) -> bool:
    """Teams pads no part of a time, so its `0:0:3.50` is 50 ms past the second."""
    times = "\n".join(line for _, line in file.lines() if "-->" in line)
    return bool(_UNPADDED.search(times) and re.search(r"\.\d{3}\b", times))


def _cues(file: TextFile, is_teams: bool) -> list[Cue]:
    cues: list[Cue] = []
    above = ""
    in_comment = False
    is_inline = False
    last_number: int | None = None
    for (number, start, line), (_, _, below) in pairwise(chain(file.stripped_rows(), [(0, 0, "")])):
        times = _TIME_LINE.match(line)
        is_above_times = bool(_TIME_LINE.match(below))
        # After a blank line, a cue that has its text is over: what follows is a comment or the next cue's name.
        is_between_cues = not above and (not cues or bool(cues[-1].lines))
        may_be_number = not cues or is_between_cues or (last_number is not None and is_above_times)
        if not line:
            in_comment = False
        elif times:
            cues.append(Cue(parse_time(file, number, _as_webvtt(times, line, is_teams))))
            in_comment = False
            is_inline = bool(times["inline"])
            if is_inline:
                cues[-1].lines.append((start + times.end(), line[times.end() :]))
        elif in_comment or (is_between_cues and COMMENT.match(line)):
            in_comment = True
            file.skip(number, "a comment")
        elif may_be_number and _NUMBER.fullmatch(line):
            if last_number is not None and int(line) != last_number + 1:
                file.skip(number, "taken for a cue's number, though it is out of turn")
            last_number = int(line)
        elif not cues or is_inline:
            if not HEADER.match(line) and not (is_above_times and _CUE_ID.fullmatch(line)):
                file.skip(number, "outside any cue")
        elif not above and is_above_times:
            if not _CUE_ID.fullmatch(line):
                file.skip(number, "taken for the name of the cue below it")
        elif _BROKEN_TIME_LINE.match(line):
            file.fault(number, f"'{line[:40]}' is not two times, so its text has no video segment")
            cues.append(Cue(None))
        else:
            cues[-1].lines.append((start, line))
        above = line
    return cues


def _as_webvtt(times: re.Match[str], line: str, is_teams: bool) -> str:
    """A time line as WebVTT has it."""
    start = times["sbv"] or times["inline"]
    end = times["sbv_end"] or times["inline_end"]
    if start and start.endswith("s") and end.endswith("s"):  # as faster-whisper prints them
        return time_line((float(start[:-1]), float(end[:-1])))
    if start:
        return f"{start} --> {end}"
    if is_teams:
        return re.sub(r"(\d+):(\d+):(\d+)\.(\d+)", lambda time: "{}:{:0>2}:{:0>2}.{:0>3}".format(*time.groups()), line)
    return line


def _start_with_names(cues: Sequence[Cue], wording: Wording, *, is_teams: bool, is_bare: bool) -> bool:
    """Whether cues have their speaker on a line of its own. A file that `is_bare` has no header or cue numbers."""
    names = [cue.lines[0][1] for cue in cues if len(cue.lines) > 1]
    if len(names) <= 0.7 * len(cues) or not all(_NAME.fullmatch(name) and len(name.split()) < 7 for name in names):
        return False
    uncapitalised = [name for name in names if not _is_capitalised(name)]
    if is_teams:  # A guest may type any name.
        return not any(wording.is_instruction(name) or is_closed(name) for name in uncapitalised)
    if uncapitalised or any(map(is_closed, names)):
        return False
    speakers = set(names)
    return len(speakers) > 1 and (is_bare or len(speakers) < len(names))


def _is_capitalised(name: str) -> bool:
    words = name.partition("(")[0].split()
    return words[0].istitle() and words[-1][0].isupper()


def _with_first_line_as_speaker(cue: Cue) -> Cue:
    if len(cue.lines) < 2:
        return cue
    (_, speaker), *speech = cue.lines
    return Cue(cue.time, speech, speaker)
