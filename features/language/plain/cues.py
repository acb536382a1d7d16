"""The cues of captions and timed transcripts: who says what and when, without tags, sounds and repeated lines."""

import html
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

from features.language.plain import wording
from features.language.plain.lines import is_recipe_label
from storage.formats.passage import Passage

_TOUCHING_S = 0.5
_ANOTHER = ">>"
"""The speaker of a line that says no more than that the speaker changes."""

_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s+([^<>]+)>", re.I)
_TAG = r"</?[a-z][^<>]*>|<\d[\d:.]*>|\{\\[^{}]*\}|[\u200e\u200f\u202a-\u202e]|&(?:lrm|rlm|#820[67]|#x200[ef]);"
_BRACKETED_NAME = r"\[[^\[\]]{1,40}\](?=:)|[\[(]speaker[ _]?\d+[\])]"
_MARKUP = re.compile(
    rf"(?P<tag>{_TAG})|(?P<entity>&#?\w{{1,10}};)|(?P<name>{_BRACKETED_NAME})"
    r"|(?P<remark>\[[^\[\]]*\]|^\([^()]*\)$)|[♪♫]|\\[Nh]",
    re.I,
)
_DASH = re.compile(r"\s*(?:[-–—](?=\s|[^\W\d]))?\s*(?:\.{3}|…)?\s*")
_LABEL = re.compile(rf"(?P<bracketed>{_BRACKETED_NAME}):?\s*|(?P<name>[\w+][^:!?]{{0,100}}):\s+", re.I)
_OPENING_BRACKET = re.compile(r"\[([^\[\]]{1,40})\] +(?=\S)")
_ASIDE = re.compile(r"\s*\([^()]*\)")
_PLAIN_NAME = re.compile(r"[^\W\d][\w .'’-]{0,30}")
_NAME_WORDS = 10
_FLASH_S = 0.1
"""Rolling captions show a finished line for a moment before the next one starts."""

_Labels = Literal["none", "capitalised", "any"]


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


def new_speech(shown: Sequence[Shown], *, may_roll: bool) -> tuple[list[Cue], dict[int, str]]:
    """The cues that say something new; and, by the start of each line that loses words, what they are."""
    cues: list[Cue] = []
    last, dropped, labelled, speaker = Cue(0, None), dict[int, str](), _is_labelled(shown), None
    for each in _with_bracketed_names(shown):
        # A `>>` with nothing after it belongs to the next cue.
        cue, speaker = Cue(each.start, each.time), each.speaker or (speaker if speaker == _ANOTHER else None)
        for start, line in each.lines:
            is_first, count = start == each.lines[0][0], len(cue.lines)
            labels: _Labels = "none" if each.speaker else "any" if labelled and is_first else "capitalised"
            for said in _turns(line, start, speaker, labels):
                speaker = None if said.text and said.speaker == _ANOTHER else said.speaker
                cue.lines += [said] * bool(said.text)
            if len(cue.lines) == count or any(markup["remark"] for markup in _MARKUP.finditer(line)):
                dropped[start] = "a sound, a remark in brackets or a name alone"
        says_again = labelled and len(each.lines) == 1 and [x.text for x in cue.lines] == [x.text for x in last.lines]
        repeated = _repeated_words(last, cue) if may_roll and cue.lines and cue.touches(last) and not says_again else 0
        if new := list(_after_words(cue.lines, repeated)):
            cues.append(Cue(cue.start, cue.time, new))
        elif cue.lines:
            if cues[-1].time and cue.time:
                cues[-1].time = cues[-1].time[0], max(cues[-1].time[1], cue.time[1])
            if not cue.time or cue.time[1] - cue.time[0] > _FLASH_S:
                dropped |= {start: "a repeat of the cue above" for start, _ in each.lines}
        last = cue if cue.lines else last
    _name_turns([line for cue in cues for line in cue.lines])
    return cues, dropped


def _with_bracketed_names(shown: Sequence[Shown]) -> Sequence[Shown]:
    """`[Ann] Hello` has a speaker, and no sound, if every cue starts so and they differ."""
    found = [_OPENING_BRACKET.match(cue.lines[0][1].strip()) if cue.lines else None for cue in shown]
    names = [each for each in found if each and each[1][0].isupper()]
    if len(names) < len(shown) or len({each[1] for each in names}) < 2:
        return shown
    return [
        Shown(cue.start, cue.time, [(start + cut, line[cut:]), *cue.lines[1:]], name[1])
        for cue, name in zip(shown, names, strict=True)
        for start, line in cue.lines[:1]
        for cut in [line.index(name[0]) + name.end()]
    ]


def _is_labelled(shown: Sequence[Shown]) -> bool:
    """Whether cues start with their speaker's name, as Zoom's do. Then a name may be spelt in any way."""
    firsts = [_plain(cue.lines[0][1], 0).text for cue in shown if cue.lines and not cue.speaker]
    labels = Counter(label[0] for line in firsts if (label := _LABEL.match(line)) and not is_recipe_label(line))
    names = [count for label, count in labels.items() if count > 1 or all(x[0].isupper() for x in label.split()[:2])]
    return sum(names) > 1 and labels.total() > len(firsts) / (3 if sum(names) > len(names) > 1 else 2)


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


def _turns(line: str, start: int, speaker: str | None, labels: _Labels) -> Iterator[Passage]:
    """One line may hold several voices, or `>>` between two speakers."""
    voices = {voice.start(): html.unescape(voice[1]).strip() for voice in _VOICE.finditer(line)}
    for first, last in pairwise(sorted({0, *voices, len(line)})):
        plain, speaker = _plain(line[first:last], start + first), voices.get(first, speaker)
        marks = [edge for mark in re.finditer(r">{2,}", plain.text) for edge in mark.span()]
        for begin, end in zip([0, *marks[1::2]], [*marks[::2], len(plain.text)], strict=True):
            is_voiced = first in voices
            speaker = _ANOTHER if begin and not is_voiced else speaker
            said = _said(plain, begin, end, speaker, "none" if is_voiced else labels)
            speaker = said.speaker
            yield said


def _said(plain: Passage, start: int, end: int, speaker: str | None, labels: _Labels) -> Passage:
    text = plain.text[start:end]
    at = dash.end() if (dash := _DASH.match(text)) else 0
    if label := _LABEL.match(text, at):
        name = _ASIDE.sub("", label["name"]).strip() if label["name"] else label["bracketed"][1:-1]
        name = " ".join(name.split())
        is_plain = _PLAIN_NAME.fullmatch(name) and (name.isupper() or name.istitle() or _is_capitalised(name))
        if labels == "none":  # The file has said who speaks, so `Sorry: I was late` is speech.
            at = label.end() if name == speaker else at
        elif is_recipe_label(text[at:]):
            at = label.end() if is_plain else at
        elif label["bracketed"] or is_plain or (labels == "any" and len(name.split()) <= _NAME_WORDS):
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
        speakers = {last.lines[first].speaker, cue.lines[0].speaker}
        if words[: len(tail)] == tail and (
            len(speakers) == 1 or (cue.lines[0].speaker is None and _ANOTHER in speakers)
        ):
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
