"""Captions that show a sentence again for each of its words, with that word marked, as Whisper and WhisperX can."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from storage.formats.speech.cues import Cue

_MARK = re.compile(r"<(?:u|b|font\s[^<>]*)>", re.I)
_TAG = re.compile(r"</?[a-z][^<>]*>", re.I)
_PAUSE_S = 0.5


class _Shown(NamedTuple):
    """A cue's text without tags and spaces, and where in that text the last marked word starts."""

    text: str
    mark: int | None


def are_highlighted(cues: Sequence[Cue]) -> bool:
    """Whether a mark moves on through a text that stays."""
    marked = [shown for shown in map(_shown, cues) if shown.mark is not None]
    return any(earlier.text == later.text and earlier.mark != later.mark for earlier, later in pairwise(marked))


def shown_once(cues: Sequence[Cue]) -> list[Cue]:
    """One cue for each run that shows the same text. If the mark starts again, the words were said again."""
    merged: list[Cue] = []
    text = None
    last_mark = None
    for cue in cues:
        shown = _shown(cue)
        if not merged or shown.text != text or cue.speaker != merged[-1].speaker:
            goes_on = False
        elif shown.mark is None:  # It fills the pause between two words.
            goes_on = _follows_closely(merged[-1], cue)
        else:
            goes_on = last_mark is None or shown.mark > last_mark
        if not goes_on:
            merged.append(Cue(cue.time, cue.lines, cue.speaker))
        elif merged[-1].time and cue.time:
            merged[-1].time = merged[-1].time[0], max(merged[-1].time[1], cue.time[1])
        if not goes_on or shown.mark is not None:
            last_mark = shown.mark
        text = shown.text
    return merged


def _shown(cue: Cue) -> _Shown:
    written = " ".join(line for _, line in cue.lines)
    marks = list(_MARK.finditer(written))
    mark = len(_bare(written[: marks[-1].start()])) if marks else None
    return _Shown(_bare(written), mark)


def _bare(text: str) -> str:
    return "".join(_TAG.sub("", text).split())


def _follows_closely(earlier: Cue, later: Cue) -> bool:
    return not earlier.time or not later.time or later.time[0] - earlier.time[1] < _PAUSE_S
