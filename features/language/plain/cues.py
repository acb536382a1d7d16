"""The cues of WebVTT and SRT captions: their times and what is said, without tags, sounds and repeated lines."""

import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from features.language.plain.lines import is_recipe_label
from features.language.plain.passage import Passage
from storage.formats.recipes.times import parse_time
from storage.formats.textfile import TextFile

TIME_LINE = re.compile(r"^[^\S\n]*\d[\d:]*:\d+[\d.,* ]{0,12}-->", re.M)

_TOUCHING_S = 0.5
_COMMENT = re.compile(r"(NOTE|STYLE|REGION)(\s|$)", re.I)
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s+([^<>]+)>", re.I)
_MARKUP = re.compile(
    r"(?P<tag></?[a-z\d][^<>]*>|\{\\[^{}]*\})|(?P<entity>&#?\w{1,10};)|\[[^\[\]]*\]|[♪♫]|\\[Nh]|^\([^()]*\)$", re.I
)
_LEAD = re.compile(r"\s*(?:>{2,}|[-–—](?=\s|[^\W\d]))?\s*(?:\.{3}|…)?\s*(?:(?P<speaker>[^\W\d][\w .'’-]{0,30}):\s+)?")


@dataclass
class Cue:
    """`start` is where its time line stands in the file. Each of its `lines` has a speaker, or none."""

    start: int
    time: tuple[float, float] | None
    lines: list[Passage] = field(default_factory=list)

    def touches(self, earlier: "Cue") -> bool:
        return not self.time or not earlier.time or self.time[0] - earlier.time[1] < _TOUCHING_S


def read_cues(file: TextFile) -> list[Cue]:
    """The cues that say something new."""
    cues: list[Cue] = []
    shown = Cue(0, None)
    for cue in _cues(file):
        repeated = _repeated_words(shown, cue) if cue.touches(shown) else 0
        new = Cue(cue.start, cue.time, list(_after_words(cue.lines, repeated)))
        if new.lines:
            cues.append(new)
        elif cue.lines and cues and cues[-1].time and cue.time:
            cues[-1].time = cues[-1].time[0], max(cues[-1].time[1], cue.time[1])
        if cue.lines:
            shown = cue
    return cues


def _cues(file: TextFile) -> Iterator[Cue]:
    raw = file.text.split("\n")
    lines = [*map(str.strip, raw), ""]
    cue, position, in_comment = None, 0, False
    for index, whole in enumerate(raw):
        line, start = lines[index], position + len(whole) - len(whole.lstrip())
        position += len(whole) + 1
        # After a blank line, a cue that has its text is over: what follows is a comment or the next cue's name.
        between = not lines[index - 1] and (cue is None or bool(cue.lines))
        if not line:
            in_comment = False
        elif TIME_LINE.match(line):
            if cue:
                yield cue
            cue, in_comment = Cue(start, parse_time(file, index + 1, line)), False
        elif in_comment or (between and _COMMENT.match(line)):
            in_comment = True
        elif cue and not _names_cue(lines, index, between):
            if re.match(r"[\d:.,]{5,}\s*[-–—=]+\s*>", line):
                file.fault(index + 1, f"'{line[:40]}' is not two times, so its text has no video segment")
                yield cue
                cue = Cue(start, None)
            else:
                cue.lines += _said(line, start, cue.lines[-1].speaker if cue.lines else None)
    if cue:
        yield cue


def _names_cue(lines: Sequence[str], index: int, between: bool) -> bool:
    above_times = bool(TIME_LINE.match(lines[index + 1]))
    if lines[index].isdigit():
        return above_times or between
    return above_times and not lines[index - 1]


def _said(line: str, start: int, speaker: str | None) -> Iterator[Passage]:
    plain, at = Passage(), 0
    for markup in _MARKUP.finditer(line):
        plain.add(line[at : markup.start()], start + at)
        if not markup["tag"] or markup[0].lower().startswith("<br"):
            stands_for = html.unescape(markup[0]) if markup["entity"] else " "
            plain.add_for(stands_for, (start + markup.start(), start + markup.end()))
        at = markup.end()
    plain.add(line[at:], start + at)
    lead = _LEAD.match(plain.text)
    assert lead
    named = bool(lead["speaker"]) and (lead["speaker"].isupper() or lead["speaker"].istitle())
    if voice := _VOICE.search(line):
        speaker = html.unescape(voice[1]).strip()
    said = Passage(lead["speaker"] if named and not is_recipe_label(plain.text) else speaker)
    said.add_line(
        plain, lead.end() if named or not lead["speaker"] else lead.start("speaker"), len(plain.text.rstrip())
    )
    if said.text:
        yield said


def _repeated_words(shown: Cue, cue: Cue) -> int:
    """Rolling captions show the last lines again above the new one, or let one line grow."""
    words = [word for line in cue.lines for word in line.text.split()]
    for first in range(max(0, len(shown.lines) - 4), len(shown.lines)):
        tail = [word for line in shown.lines[first:] for word in line.text.split()]
        if words[: len(tail)] == tail and shown.lines[first].speaker == cue.lines[0].speaker:
            return len(tail)
    return 0


def _after_words(lines: Sequence[Passage], count: int) -> Iterator[Passage]:
    for line in lines:
        words = list(re.finditer(r"\S+", line.text))
        if count < len(words):
            rest = Passage(line.speaker)
            rest.add_line(line, words[count].start())
            yield rest
        count = max(0, count - len(words))
