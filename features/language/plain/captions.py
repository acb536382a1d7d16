"""Captions whose cues start with two times: WebVTT, SRT, SBV, Teams' text and what Whisper prints.

They are parted here since a word needs its place in the file, and a fault its line, which no caption library gives.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice, tee

from features.language.plain import wording
from features.language.plain.cues import Shown
from features.language.plain.speech import timed_document
from storage.document import Document
from storage.formats.format import Format
from storage.formats.naming import caption_name, read_name
from storage.formats.recipes.cues import COMMENT, HEADER
from storage.formats.recipes.times import parse_time, time_line
from storage.formats.textfile import TextFile

_CLOCK = r"\d{1,4}(?::\d\d?){1,2}[.,]\d{1,3}"
_SECONDS = r"\d{1,6}\.\d{1,3}s"
_TIME_LINE = re.compile(
    r"^[^\S\n]*(?:(?=\d)[\d:]{1,20}:\d[\d.,* ]{0,14}-->"
    rf"|(?P<sbv>{_CLOCK}),(?P<sbv_end>{_CLOCK})[^\S\n]*$|\[(?P<inline>{_CLOCK}|{_SECONDS})"
    rf" +--?> +(?P<inline_end>{_CLOCK}|{_SECONDS})\])",
    re.M,
)
_UNPADDED = re.compile(r"(?<![\d:])\d+:(?:\d:\d\d?|\d\d?:\d)\.\d|(?<![\d:])\d:\d\d:\d\d\.\d\d?(?!\d)")
_NUMBER = re.compile(r"[0-9]{1,9}")
_CUE_ID = re.compile(r"[^\s\d]*+\d\S*")
_NAME = re.compile(r"[^\W\d][^:!?]{0,60}")


def recognises(start: str) -> bool:
    return "\0" not in start and bool(_TIME_LINE.search(start))


def parse(file: TextFile) -> Iterator[Document]:
    # Teams pads no part of a time, so `0:0:3.50` is 50 ms past the second.
    times = "\n".join(line for _, line in file.lines() if "-->" in line)
    is_teams = bool(_UNPADDED.search(times) and re.search(r"\.\d{3}\b", times))
    first = _TIME_LINE.search(file.text)
    cues = list(_cues(file, is_teams))
    if _start_with_names(cues, is_teams, is_bare=bool(_TIME_LINE.match(file.text.lstrip()))):
        cues = [Shown(x.start, x.time, x.lines[1:], x.lines[0][1]) if len(x.lines) > 1 else x for x in cues]
    name, may_roll = read_name(file, caption_name(file.stem)), not is_teams and not (first and first["inline"])
    return timed_document(file, name, file.text, cues, may_roll=may_roll)


def _cues(file: TextFile, is_teams: bool) -> Iterator[Shown]:
    rows, ahead = tee(file.rows())
    following = chain((line for _, _, line in islice(ahead, 1, None)), [""])
    cue, previous, in_comment, is_inline = None, "", False, False
    last_number: int | None = None
    for (number, position, whole), below in zip(rows, following, strict=True):
        line, start = whole.strip(), position + len(whole) - len(whole.lstrip())
        # After a blank line, a cue that has its text is over: what follows is a comment or the next cue's name.
        between = not previous and (cue is None or bool(cue.lines))
        if not line:
            in_comment = False
        elif times := _TIME_LINE.match(line):
            yield from [cue] if cue else ()
            cue, in_comment = Shown(start, parse_time(file, number, _usual(times, line, is_teams))), False
            if is_inline := bool(times["inline"]):
                cue.lines.append((start + times.end(), line[times.end() :]))
        elif in_comment or (between and COMMENT.match(line)):
            in_comment = True
            file.skip(number, "a comment")
        elif _NUMBER.fullmatch(line) and (not cue or between or (last_number is not None and _TIME_LINE.match(below))):
            if last_number is not None and int(line) != last_number + 1:
                file.skip(number, "taken for a cue's number, though it is out of turn")
            last_number = int(line)
        elif not cue or is_inline:
            if not HEADER.match(line) and not (_CUE_ID.fullmatch(line) and _TIME_LINE.match(below)):
                file.skip(number, "outside any cue")
        elif not previous and _TIME_LINE.match(below):
            if not _CUE_ID.fullmatch(line):
                file.skip(number, "taken for the name of the cue below it")
        elif re.match(r"[\d:.,]{5,}\s*[-–—=]+\s*>", line):
            file.fault(number, f"'{line[:40]}' is not two times, so its text has no video segment")
            yield cue
            cue = Shown(start, None)
        else:
            cue.lines.append((start, line))
        previous = line
    yield from [cue] if cue else ()


def _usual(times: re.Match[str], line: str, is_teams: bool) -> str:
    """A time line as WebVTT has it."""
    if pair := [each for each in times.groups() if each]:
        in_seconds = all(each.endswith("s") for each in pair)  # as faster-whisper prints them
        return time_line((float(pair[0][:-1]), float(pair[1][:-1]))) if in_seconds else " --> ".join(pair)
    if is_teams:
        return re.sub(r"(\d+):(\d+):(\d+)\.(\d+)", lambda x: "{}:{:0>2}:{:0>2}.{:0>3}".format(*x.groups()), line)
    return line


def _start_with_names(cues: Sequence[Shown], is_teams: bool, *, is_bare: bool) -> bool:
    """Whether cues have their speaker on a line of its own. A file that `is_bare` has no header or cue numbers."""
    names = [cue.lines[0][1] for cue in cues if len(cue.lines) > 1]
    if len(names) <= 0.7 * len(cues) or not all(_NAME.fullmatch(name) and len(name.split()) < 7 for name in names):
        return False
    words = [name.partition("(")[0].split() for name in names]
    are_capitalised = [each[0].istitle() and each[-1][0].isupper() for each in words]
    if is_teams:  # A guest may type any name.
        others = (name for name, is_name in zip(names, are_capitalised, strict=True) if not is_name)
        return not any(wording.is_instruction(name) or wording.is_closed(name) for name in others)
    are_names = all(are_capitalised) and not any(map(wording.is_closed, names))
    return are_names and len(set(names)) > 1 and (is_bare or len(set(names)) < len(names))


FORMAT = Format(
    name="captions", extensions=(".srt", ".vtt", ".sbv"), parse=parse, recognises=recognises, rank=80, single=True
)
