"""Speech that a file holds as data, in segments with their times and speakers.

The document's `text` has a line for each segment, so a skipped line has its segment's number.
"""

from collections.abc import Iterable
from statistics import median
from typing import NamedTuple

from storage.formats.naming import Name
from storage.formats.passage import RawText, Time
from storage.formats.speech.cues import Cue, spoken_text
from storage.formats.textfile import TextFile
from storage.formats.wording import Wording

FASTEST_WORD_S = 0.02
SLOWEST_WORD_S = 50
"""A pace outside these two shows that times were read in the wrong unit."""


class Utterance(NamedTuple):
    time: Time | None
    speaker: str | None
    text: str


def seconds_per_word(utterances: Iterable[Utterance]) -> float | None:
    """The usual pace of the speech, or None if no utterance has words and a length."""
    paces = []
    for time, _, text in utterances:
        if time and time[1] > time[0] and text.strip():
            words = max(len(text.split()), len(text) / 6)  # A script without spaces has a word every few characters.
            paces.append((time[1] - time[0]) / words)
    return median(paces) if paces else None


def as_raw_text(file: TextFile, name: Name, utterances: Iterable[Utterance], wording: Wording) -> RawText:
    lines = []
    cues = []
    start = 0
    for utterance in utterances:
        line = " ".join(utterance.text.split())
        lines.append(f"{line}\n")
        cues.append(Cue(utterance.time, [(start, line)], utterance.speaker))
        start += len(line) + 1
    file.require_short(name.id, sum(line.count(" ") + 1 for line in lines))
    return spoken_text(file, name, "".join(lines), cues, wording)
