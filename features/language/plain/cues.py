"""The cues of captions and timed transcripts: who says what and when, without tags, sounds and repeated lines."""

import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from features.language.plain import wording
from features.language.plain.lines import is_recipe_label
from features.language.plain.passage import Passage

_TOUCHING_S = 0.5
_ANOTHER = ">>"
"""The speaker of a line that says no more than that the speaker changes."""

_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s+([^<>]+)>", re.I)
_TAG = r"</?[a-z\d][^<>]*>|\{\\[^{}]*\}|[\u200e\u200f\u202a-\u202e]|&(?:lrm|rlm|#820[67]|#x200[ef]);"
_BRACKETED_NAME = r"\[[^\[\]]{1,40}\](?=:)|[\[(]speaker[ _]?\d+[\])]"
_MARKUP = re.compile(
    rf"(?P<tag>{_TAG})|(?P<entity>&#?\w{{1,10}};)|(?P<name>{_BRACKETED_NAME})|\[[^\[\]]*\]|[♪♫]|\\[Nh]|^\([^()]*\)$",
    re.I,
)
_DASH = re.compile(r"\s*(?:[-–—](?=\s|[^\W\d]))?\s*(?:\.{3}|…)?\s*")
_LABEL = re.compile(
    rf"(?P<bracketed>{_BRACKETED_NAME}):?\s*|(?P<name>[\w+][^:!?()]{{0,60}}?)(?: ?\([^()]{{1,40}}\)){{0,2}}:\s+", re.I
)
_PLAIN_NAME = re.compile(r"[^\W\d][\w .'’-]{0,30}")
_NAME_WORDS = 6


@dataclass
class Shown:
    """A cue as its file has it. `start` is where it stands in the text, and each line comes with its own start."""

    start: int
    time: tuple[float, float] | None
    lines: list[tuple[int, str]] = field(default_factory=list)
    speaker: str | None = None


@dataclass
class Cue:
    """Each of its `lines` has a speaker, or none."""

    start: int
    time: tuple[float, float] | None
    lines: list[Passage] = field(default_factory=list)

    def touches(self, earlier: "Cue") -> bool:
        return not self.time or not earlier.time or self.time[0] - earlier.time[1] < _TOUCHING_S


def new_speech(shown: Sequence[Shown]) -> tuple[list[Cue], set[int]]:
    """The cues that say something new, and the starts of the lines that say anything, new or not."""
    cues: list[Cue] = []
    last, spoken, labelled = Cue(0, None), set[int](), _is_labelled(shown)
    for each in shown:
        cue, speaker = Cue(each.start, each.time), each.speaker
        for start, line in each.lines:
            for said in _turns(line, start, speaker, labelled=labelled and start == each.lines[0][0]):
                speaker = None if said.speaker == _ANOTHER else said.speaker
                cue.lines += [said] * bool(said.text)
                spoken.update([start] if said.text else ())
        repeated = _repeated_words(last, cue) if cue.lines and cue.touches(last) else 0
        if new := list(_after_words(cue.lines, repeated)):
            cues.append(Cue(cue.start, cue.time, new))
        elif cue.lines and cues and cues[-1].time and cue.time:
            cues[-1].time = cues[-1].time[0], max(cues[-1].time[1], cue.time[1])
        last = cue if cue.lines else last
    _name_turns([line for cue in cues for line in cue.lines])
    return cues, spoken


def _is_labelled(shown: Sequence[Shown]) -> bool:
    """Whether cues start with their speaker's name, as Zoom's do. Then a name may be spelt in any way."""
    firsts = [_plain(cue.lines[0][1], 0).text for cue in shown if cue.lines and not cue.speaker]
    labelled = [line for line in firsts if _LABEL.match(line) and not is_recipe_label(line)]
    return len(labelled) > max(1, len(firsts) / 2)


def _plain(line: str, start: int) -> Passage:
    plain, at = Passage(), 0
    for markup in _MARKUP.finditer(line):
        if not markup["name"]:
            plain.add(line[at : markup.start()], start + at)
            if not markup["tag"] or markup[0].lower().startswith("<br"):
                stands_for = html.unescape(markup[0]) if markup["entity"] else " "
                plain.add_for(stands_for, (start + markup.start(), start + markup.end()))
            at = markup.end()
    plain.add(line[at:], start + at)
    return plain


def _turns(line: str, start: int, speaker: str | None, *, labelled: bool) -> Iterator[Passage]:
    """One line may hold several voices, or `>>` between two speakers."""
    voices = {voice.start(): html.unescape(voice[1]).strip() for voice in _VOICE.finditer(line)}
    for first, last in pairwise(sorted({0, *voices, len(line)})):
        plain, speaker = _plain(line[first:last], start + first), voices.get(first, speaker)
        marks = [edge for mark in re.finditer(r">{2,}", plain.text) for edge in mark.span()]
        for begin, end in zip([0, *marks[1::2]], [*marks[::2], len(plain.text)], strict=True):
            said = _said(plain, begin, end, _ANOTHER if begin and first not in voices else speaker, labelled=labelled)
            speaker = said.speaker
            yield said


def _said(plain: Passage, start: int, end: int, speaker: str | None, *, labelled: bool) -> Passage:
    text = plain.text[start:end]
    at = dash.end() if (dash := _DASH.match(text)) else 0
    if label := _LABEL.match(text, at):
        name = label["name"].strip() if label["name"] else label["bracketed"][1:-1]
        is_plain = _PLAIN_NAME.fullmatch(name) and (name.isupper() or name.istitle() or _is_capitalised(name))
        if is_recipe_label(text[at:]):
            at = label.end() if is_plain else at
        elif label["bracketed"] or is_plain or (labelled and len(name.split()) <= _NAME_WORDS):
            speaker, at = name, label.end()
    said = Passage(speaker)
    said.add_line(plain, start + at, start + len(text.rstrip()))
    return said


def _is_capitalised(name: str) -> bool:
    return all(word[0].isupper() for word in name.split()) and not wording.may_open_sentence(name)


def _name_turns(lines: Sequence[Passage]) -> None:
    """Nothing tells who takes a turn that has no name, so two speakers are taken to alternate."""
    changes = any(line.speaker == _ANOTHER for line in lines[1:])
    speaker = None
    for line in lines:
        if line.speaker == _ANOTHER or (changes and not speaker and not line.speaker):
            line.speaker = None if not changes else "Speaker 2" if speaker == "Speaker 1" else "Speaker 1"
        speaker = line.speaker or speaker


def _repeated_words(last: Cue, cue: Cue) -> int:
    """Rolling captions show the last lines again above the new one, or let one line grow."""
    words = [word for line in cue.lines for word in line.text.split()]
    for first in range(max(0, len(last.lines) - 4), len(last.lines)):
        tail = [word for line in last.lines[first:] for word in line.text.split()]
        if words[: len(tail)] == tail and cue.lines[0].speaker in (last.lines[first].speaker, None):
            return len(tail)
    return 0


def _after_words(lines: Sequence[Passage], count: int) -> Iterator[Passage]:
    for line in lines:
        words = list(re.finditer(r"\S+", line.text))
        if count < len(words):
            rest = Passage(None if count and line.speaker == _ANOTHER else line.speaker)
            rest.add_line(line, words[count].start())
            yield rest
        count = max(0, count - len(words))
