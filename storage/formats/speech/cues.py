"""From the cues of captions to passages: who says what and when, without tags, sounds and repeated lines."""

import html
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

from storage.formats.naming import Name
from storage.formats.passage import Passage, RawText, Time, spare_lines
from storage.formats.recipe_text.lines import is_recipe_label
from storage.formats.textfile import TextFile
from storage.formats.wording import Wording, is_closed

_TOUCHING_S = 0.5
_FLASH_S = 0.1
"""Rolling captions show a finished line for a moment before the next one starts."""

_LONGEST_UNPUNCTUATED = 200
"""Characters after which speech without full stops is cut at the next cue."""

_ANOTHER = ">>"
"""The speaker of a line that says no more than that the speaker changes."""

_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s+([^<>]+)>", re.I)
_TAG = r"</?[a-z][^<>]*>|<\d[\d:.]*>|\{\\[^{}]*\}|[\u200e\u200f\u202a-\u202e]|&(?:lrm|rlm|#820[67]|#x200[ef]);"
_BRACKETED_NAME = r"\[[^\[\]]{1,40}\](?=:)|[\[(]speaker[ _]?\d+[\])]"
_MARKUP = re.compile(
    rf"(?P<tag>{_TAG})|(?P<entity>&#?\w{{1,10}};)|(?P<name>{_BRACKETED_NAME})"
    r"|(?P<remark>\[[^\[\]]*\]|^\([^()]*\)$)|[♪♫]|\\[Nh]",
    re.I | re.M,
)
_DASH_OR_DOTS = re.compile(r"\s*(?:[-–—](?=\s|[^\W\d]))?\s*(?:\.{3}|…)?\s*")
_LABEL = re.compile(rf"(?P<bracketed>{_BRACKETED_NAME}):?\s*|(?P<name>[\w+][^:!?]{{0,100}}):\s+", re.I)
_OPENING_BRACKET = re.compile(r"\[([^\[\]]{1,40})\] +(?=\S)")
_ASIDE = re.compile(r"\s*\([^()]*\)")
_PLAIN_NAME = re.compile(r"[^\W\d][\w .'’-]{0,30}")
_NAME_WORDS = 10
_ROLLING_LINES = 4
"""The most lines that a cue shows again."""

_Labels = Literal["none", "capitalised", "any"]
"""Which labels before a colon name a speaker."""


@dataclass
class Cue:
    """A cue as its file has it. Each of its `lines` comes with its start in the text."""

    time: Time | None
    lines: list[tuple[int, str]] = field(default_factory=list)
    speaker: str | None = None


@dataclass
class _Speech:
    """What a cue says. Each of its `lines` has one speaker, or none.

    `remarks` has the start of each line of the cue that holds something other than speech.
    """

    time: Time | None
    lines: list[Passage] = field(default_factory=list)
    remarks: list[int] = field(default_factory=list)

    def touches(self, earlier: "_Speech") -> bool:
        return not self.time or not earlier.time or self.time[0] - earlier.time[1] < _TOUCHING_S

    def prolong(self, time: Time | None) -> None:
        """Make it last to the end of a later cue that shows it again."""
        if self.time and time:
            self.time = self.time[0], max(self.time[1], time[1])

    def texts(self) -> list[str]:
        return [line.text for line in self.lines]


def spoken_text(
    file: TextFile, name: Name, text: str, cues: Sequence[Cue], wording: Wording, *, may_roll: bool = False
) -> RawText:
    """The cues point into `text`. If they `may_roll`, words that a cue repeats from the one before are read once."""
    is_labelled = _is_labelled(cues, wording)
    named_cues = _with_bracketed_names(cues)
    speeches = list(_speeches(named_cues, wording, is_labelled=is_labelled))
    new_speeches, repeats = _without_repeats(named_cues, speeches, may_roll=may_roll, is_labelled=is_labelled)

    reasons = {
        start: "a sound, a remark in brackets or a name alone" for speech in speeches for start in speech.remarks
    }
    reasons |= {start: "a repeat of the cue above" for cue in repeats for start, _ in cue.lines}
    _report_skips(file, text, cues, reasons)

    _name_turns([line for speech in new_speeches for line in speech.lines])
    passages = _joined(new_speeches, wording)
    return RawText(id=name.id, video=name.video, language=name.language, text=text, passages=passages, kind="speech")


def _report_skips(file: TextFile, text: str, cues: Sequence[Cue], reasons: Mapping[int, str]) -> None:
    """`reasons` says, by the start of each line that loses words, what those words are."""
    skipped = []
    for cue in cues:
        for start, line in cue.lines:
            if start in reasons:
                span = (start, start + len(line))
                skipped.append((span, reasons[start]))
    for spare in spare_lines(text, skipped):
        file.skip(spare.number, spare.reason)


def _speeches(cues: Sequence[Cue], wording: Wording, *, is_labelled: bool) -> Iterator[_Speech]:
    """What each cue says."""
    speaker = None
    for cue in cues:
        if cue.speaker:
            speaker = cue.speaker
        elif speaker != _ANOTHER:  # A `>>` with nothing after it belongs to the next cue.
            speaker = None
        speech = _Speech(cue.time)
        for index, (start, line) in enumerate(cue.lines):
            labels = _labels_of(cue, starts_with_name=is_labelled and index == 0)
            turns = list(_turns(line, start, speaker, labels, wording))
            if turns:
                speaker = _speaker_after(turns[-1])
            said = [turn for turn in turns if turn.text]
            speech.lines += said
            if not said or any(markup["remark"] for markup in _MARKUP.finditer(line)):
                speech.remarks.append(start)
        yield speech


def _labels_of(cue: Cue, *, starts_with_name: bool) -> _Labels:
    if cue.speaker:
        return "none"
    return "any" if starts_with_name else "capitalised"


def _speaker_after(turn: Passage) -> str | None:
    """A name holds for the next line too, but a `>>` only until something is said."""
    return None if turn.text and turn.speaker == _ANOTHER else turn.speaker


def _without_repeats(
    cues: Sequence[Cue], speeches: Sequence[_Speech], *, may_roll: bool, is_labelled: bool
) -> tuple[list[_Speech], list[Cue]]:
    """What is new in each cue's speech, and the cues that stay on the screen with nothing new."""
    new_speeches: list[_Speech] = []
    repeats = []
    previous = _Speech(None)
    for cue, speech in zip(cues, speeches, strict=True):
        if not speech.lines:
            continue
        # Where each cue names its speaker, the same words twice were said twice.
        is_said_again = is_labelled and len(cue.lines) == 1 and speech.texts() == previous.texts()
        rolls = may_roll and speech.touches(previous) and not is_said_again
        repeated_words = _repeated_words(previous, speech) if rolls else 0
        new_lines = _after_words(speech.lines, repeated_words)
        if new_lines:
            new_speeches.append(_Speech(cue.time, new_lines))
        else:
            new_speeches[-1].prolong(cue.time)
            if not _is_flash(cue):
                repeats.append(cue)
        previous = speech
    return new_speeches, repeats


def _is_flash(cue: Cue) -> bool:
    return cue.time is not None and cue.time[1] - cue.time[0] <= _FLASH_S


def _with_bracketed_names(cues: Sequence[Cue]) -> Sequence[Cue]:
    """`[Ann] Hello` has a speaker, and no sound, if every cue starts so and the names differ."""
    named = []
    for cue in cues:
        start, line = cue.lines[0] if cue.lines else (0, "")
        bracket = _OPENING_BRACKET.match(line.strip())
        if not bracket or not bracket[1][0].isupper():
            return cues
        end = line.index(bracket[0]) + bracket.end()
        named.append(Cue(cue.time, [(start + end, line[end:]), *cue.lines[1:]], speaker=bracket[1]))
    return named if len({cue.speaker for cue in named}) > 1 else cues


def _is_labelled(cues: Sequence[Cue], wording: Wording) -> bool:
    """Whether cues start with their speaker's name, as Zoom's do. Then a name may be spelt in any way."""
    first_lines = [_without_markup(cue.lines[0][1], 0).text for cue in cues if cue.lines and not cue.speaker]
    labels = Counter[str]()
    for line in first_lines:
        label = _LABEL.match(line)
        if label and not is_recipe_label(line, wording):
            labels[label[0]] += 1
    names = [label for label, count in labels.items() if count > 1 or _starts_capitalised(label)]
    if sum(labels[name] for name in names) < 2:
        return False
    # Speakers who come back are better evidence, so fewer of the cues need a name.
    speakers_come_back = len(names) > 1 and any(labels[name] > 1 for name in names)
    cues_per_label = 3 if speakers_come_back else 2
    return labels.total() > len(first_lines) / cues_per_label


def _starts_capitalised(label: str) -> bool:
    """As `Ann Lee (she/her):`, whose first two words are."""
    return all(word[0].isupper() for word in label.split()[:2])


def _without_markup(line: str, start: int) -> Passage:
    plain = Passage()
    position = 0
    for markup in _MARKUP.finditer(line):
        if markup["name"]:
            continue
        plain.add(line[position : markup.start()], start + position)
        if not markup["tag"] or markup[0].lower().startswith("<br"):
            stands_for = html.unescape(markup[0]) if markup["entity"] else " "
            plain.add_for(stands_for, (start + markup.start(), start + markup.end()))
        position = markup.end()
    plain.add(line[position:], start + position)
    return plain


def _turns(line: str, start: int, speaker: str | None, labels: _Labels, wording: Wording) -> Iterator[Passage]:
    """One line may hold several `<v Ann>` voices, or `>>` between two speakers."""
    voices = {voice.start(): html.unescape(voice[1]).strip() for voice in _VOICE.finditer(line)}
    for first, last in pairwise(sorted({0, *voices, len(line)})):
        plain = _without_markup(line[first:last], start + first)
        is_voiced = first in voices
        speaker = voices.get(first, speaker)
        changes = list(re.finditer(r">{2,}", plain.text))
        turn_starts = [0, *(change.end() for change in changes)]
        turn_ends = [*(change.start() for change in changes), len(plain.text)]
        for turn_start, turn_end in zip(turn_starts, turn_ends, strict=True):
            if turn_start > 0 and not is_voiced:
                speaker = _ANOTHER
            text = plain.text[turn_start:turn_end]
            speaker, speech_start = _take_label(text, speaker, "none" if is_voiced else labels, wording)
            turn = Passage(speaker=speaker)
            turn.add_line(plain, turn_start + speech_start, turn_start + len(text.rstrip()))
            yield turn


def _take_label(text: str, speaker: str | None, labels: _Labels, wording: Wording) -> tuple[str | None, int]:
    """Who says a text, and where the speech starts: after a dash, a speaker's name or a label such as `Step 1:`."""
    dash = _DASH_OR_DOTS.match(text)
    start = dash.end() if dash else 0
    label = _LABEL.match(text, start)
    if not label:
        return speaker, start
    written = _ASIDE.sub("", label["name"]) if label["name"] else label["bracketed"][1:-1]
    name = " ".join(written.split())
    if labels == "none":  # The file has said who speaks, so `Sorry: I was late` is speech.
        return speaker, label.end() if name == speaker else start
    is_name = _is_written_as_name(name, wording)
    if is_recipe_label(text[start:], wording):
        return speaker, label.end() if is_name else start
    if label["bracketed"] or is_name or (labels == "any" and len(name.split()) <= _NAME_WORDS):
        return name, label.end()
    return speaker, start


def _is_written_as_name(label: str, wording: Wording) -> bool:
    if not _PLAIN_NAME.fullmatch(label):
        return False
    if label.isupper() or label.istitle():
        return True
    return all(word[0].isupper() for word in label.split()) and not wording.may_open_sentence(label)


def _repeated_words(previous: _Speech, speech: _Speech) -> int:
    """Rolling captions show the last lines again above the new one, or let one line grow."""
    words = " ".join(speech.texts()).split()
    speaker = speech.lines[0].speaker
    for first in range(max(0, len(previous.lines) - _ROLLING_LINES), len(previous.lines)):
        tail = " ".join(previous.texts()[first:]).split()
        earlier_speaker = previous.lines[first].speaker
        is_same_speaker = speaker == earlier_speaker or (speaker is None and earlier_speaker == _ANOTHER)
        if is_same_speaker and words[: len(tail)] == tail:
            return len(tail)
    return 0


def _after_words(lines: Sequence[Passage], count: int) -> list[Passage]:
    """The lines without their first `count` words."""
    remaining = []
    for line in lines:
        words = list(re.finditer(r"\S+", line.text))
        if count < len(words):
            repeats_change = count > 0 and line.speaker == _ANOTHER
            rest = Passage(speaker=None if repeats_change else line.speaker)
            rest.add_line(line, words[count].start())
            remaining.append(rest)
        count = max(0, count - len(words))
    return remaining


def _name_turns(lines: Sequence[Passage]) -> None:
    """Nothing tells who takes a turn that has no name, so two speakers are taken to alternate."""
    changes = any(line.speaker == _ANOTHER for line in lines[1:])
    speaker = None
    for line in lines:
        is_first_turn = not speaker and not line.speaker
        if changes and (line.speaker == _ANOTHER or is_first_turn):
            line.speaker = "Speaker 2" if speaker == "Speaker 1" else "Speaker 1"
        elif line.speaker == _ANOTHER:
            line.speaker = None
        speaker = line.speaker or speaker


@dataclass(frozen=True)
class _Style:
    """How a file's speech is written, which decides what shows that a sentence runs on."""

    wording: Wording
    is_punctuated: bool
    has_actions: bool

    def runs_on_within_cue(self, line: str) -> bool:
        """A cue's lines belong together, unless one starts an instruction."""
        return not (self._opens_sentence(line) and self.wording.holds_action(line))

    def runs_on_across_cues(self, line: str, *, follows_closely: bool) -> bool:
        """Without punctuation, only what finishes an instruction is joined to the cue before it."""
        if self.is_punctuated:
            return not self._opens_sentence(line)
        may_start_step = self.wording.holds_action(line) or line[0].isupper()
        return self.has_actions and follows_closely and not may_start_step

    def _opens_sentence(self, line: str) -> bool:
        if self.is_punctuated and not line[0].isupper():
            return False
        return self.wording.may_open_sentence(line)


def _style_of(speeches: Sequence[_Speech], wording: Wording) -> _Style:
    closed = [speech for speech in speeches if any(map(is_closed, speech.texts()))]
    has_actions = any(wording.holds_action(text) for speech in speeches for text in speech.texts())
    return _Style(wording, is_punctuated=len(closed) > len(speeches) / 10, has_actions=has_actions)


def _joined(speeches: Sequence[_Speech], wording: Wording) -> list[Passage]:
    """The lines, joined where a sentence may run on."""
    style = _style_of(speeches, wording)
    passages: list[Passage] = []
    above = ""
    length = 0  # of the last passage
    for previous, speech in pairwise([_Speech(None), *speeches]):
        for line in speech.lines:
            if line is speech.lines[0]:
                follows_closely = speech.touches(previous) and length < _LONGEST_UNPUNCTUATED
                runs_on = style.runs_on_across_cues(line.text, follows_closely=follows_closely)
            else:
                runs_on = style.runs_on_within_cue(line.text)
            last_speaker = passages[-1].speaker if passages else None
            speaker = line.speaker or last_speaker
            goes_on = speaker == last_speaker and (runs_on or wording.dangles(above))
            if not passages or not goes_on:
                passages.append(Passage(speaker=speaker))
                length = 0
            passages[-1].set_time(speech.time)
            passages[-1].add_line(line)
            above = line.text
            length += len(line.text)
    return passages
