"""What captions and recipe files take from WebVTT and SRT: the header, comments, cues and their time lines."""

import html
import re
from collections.abc import Iterable
from typing import NamedTuple

from storage.formats.textfile import TextFile

HEADER = re.compile(r"webvtt|(?:kind|language|document|video)\s*:|x-timestamp-map|\d+$", re.I)
COMMENT = re.compile(r"(NOTE|STYLE|REGION)(\s|$)", re.I)

NO_TIMES = "--:--:-- --> --:--:--"
"""The time line of a step that has no video segment."""

_CLOCK = r"(?:(\d{1,4}):)?([0-5]?\d):([0-5]?\d)(?!\d|:)(?: ?[.,](\d{1,9}))?"
_TIMES = re.compile(rf"{_CLOCK}\s*-->\s*{_CLOCK}")
_CLEAN_TIMES = re.compile(r"[\d:]+:\d\d([.,]\d+)?\s*-->\s*[\d:]+:\d\d([.,]\d+)?(\s+\w+:\S+)*")
_LATEST_S = 9999 * 3600


class TimedText(NamedTuple):
    start_s: float
    end_s: float
    text: str


def as_captions(cues: Iterable[TimedText], language: str | None) -> str:
    """The text of a WebVTT file, which the reader of captions then reads like any other."""
    blocks = [f"WEBVTT\nLanguage: {language}" if language else "WEBVTT"]
    for cue in cues:
        lines = [html.escape(line, quote=False) for line in cue.text.splitlines() if line.strip()]
        blocks.append("\n".join([time_line((cue.start_s, cue.end_s)), *lines]))
    return "\n\n".join(blocks) + "\n"


def parse_time(file: TextFile, number: int, line: str) -> tuple[float, float] | None:
    """The start and the end in seconds, or None if the line gives none."""
    if " ".join(line.split()).startswith(NO_TIMES):
        return None
    match = _TIMES.match(line)
    if not match:
        file.fault(number, f"'{line[:40]}' is not two times, so the step has no video segment")
        return None
    start_s = _seconds(*match.groups()[:4])
    end_s = _seconds(*match.groups()[4:])
    if not _CLEAN_TIMES.fullmatch(line):
        file.fault(number, f"the times '{line[:40]}' are malformed, and are read as {start_s:g} to {end_s:g} s")
    if end_s <= start_s:
        file.fault(number, "the segment ends before it starts" if end_s < start_s else "the segment has no length")
    return start_s, end_s


def _seconds(hours: str | None, minutes: str, seconds: str, fraction: str | None) -> float:
    whole = int(hours or 0) * 3600 + int(minutes) * 60 + int(seconds)
    return float(f"{whole}.{fraction or 0}")


def time_line(time: tuple[float, float] | None) -> str:
    """To the millisecond. Times that a clock cannot show are left out."""
    if time is None or not all(0 <= second <= _LATEST_S for second in time):
        return NO_TIMES
    return " --> ".join(_clock(round(second * 1000)) for second in time)


def _clock(milliseconds: int) -> str:
    seconds, milliseconds = divmod(milliseconds, 1000)
    minutes, seconds = divmod(seconds, 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours:02}:{minutes:02}:{seconds:02}.{milliseconds:03}"
