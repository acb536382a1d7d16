"""Google Meet's transcript, as text or Markdown: a title, `Speaker: text` lines, now and then a time, and a footer."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from storage.formats.passage import Passage, RawText
from storage.formats.reader import Reader
from storage.formats.textfile import TextFile

_CLOCK = r"(?P<hours>\d\d?):(?P<minutes>[0-5]\d):(?P<seconds>[0-5]\d)"
_TIME = re.compile(_CLOCK)
_END = re.compile(rf"(?:Transcription|Meeting) ended after {_CLOCK}\W*")
_NOTICE = re.compile(r"This editable transcript was computer generated")
_TITLE = re.compile(r"(?:.* [-–] )?Transcript")
_TURN = re.compile(r"(?:\*\*)?(?P<name>[\w+][^:!?*]{0,80})(?:\*\*)?:(?:\*\*)?(?:\s+|$)")
_ASIDE = re.compile(r"\([^()]*\)")
_ANCHOR = re.compile(r"\{#[^{}]*\}$")
_ESCAPE = re.compile(r"\\(?=[^\w\s]|_)")
_NAME_WORDS = 8
_PREFACE_LINES = 12


class MeetReader(Reader):
    """It is one form of the format `transcript`, and shares that name."""

    name = "transcript"
    extensions = (".txt", ".md")
    needs_extension = True
    one_document = True

    def recognises(self, start: str) -> bool:
        lines = [line.strip() for line in start.split("\n") if line.strip()]
        plain = [_plain(line) for line in lines]
        first = _preface_length(lines)
        has_own_words = any(_END.fullmatch(line) or _NOTICE.match(line) for line in plain)
        if "\0" in start or "-->" in start or not (has_own_words or _starts_below_title(plain, first)):
            return False
        spoken = [line for line in lines[first:] if not _is_programs(line)]
        turns = [line for line in spoken if _speaker(line)]
        if has_own_words:
            return bool(turns)
        return bool(spoken) and bool(_speaker(spoken[0])) and len(turns) > len(spoken) / 2

    def read(self, file: TextFile) -> Iterator[RawText]:
        """A turn lasts from the time above it to the time below it, as nothing says more."""
        rows = [(number, start, line) for number, start, line in file.stripped_rows() if line]
        first = _preface_length([line for _, _, line in rows])
        for number, _, _ in rows[:first]:
            file.skip(number, "a header of the transcript")
        body = rows[first:]
        names = Counter(_speaker(line) for _, _, line in body)
        times_s = [0.0]
        said: list[tuple[str | None, int, Passage]] = []  # each line's new speaker, index in `times_s`, and speech
        for number, start, line in body:
            plain = _plain(line)
            clock = _TIME.fullmatch(plain) or _END.fullmatch(plain)
            if clock:
                times_s.append(3600.0 * int(clock["hours"]) + 60 * int(clock["minutes"]) + int(clock["seconds"]))
            if _END.fullmatch(plain) or _NOTICE.match(plain):
                file.skip(number, "a remark of the transcribing program")
            elif not clock:
                speaker, speech = _parted(line, start, names)
                said.append((speaker, len(times_s) - 1, speech))
        times_s.append(times_s[-1])

        passages: list[Passage] = []
        for speaker, index, speech in said:
            if speaker or not passages:
                passages.append(Passage(speaker=speaker))
            passages[-1].set_time((times_s[index], max(times_s[index], times_s[index + 1])))
            passages[-1].add_line(speech)
        yield RawText(id=file.stem, text=file.text, passages=passages, kind="dialogue")


def _plain(line: str) -> str:
    """Without the Markdown of a heading or an emphasis, and with single plain spaces."""
    return " ".join(_ESCAPE.sub("", _ANCHOR.sub("", line)).split()).strip("#*_ ")


def _is_programs(line: str) -> bool:
    plain = _plain(line)
    return bool(_TIME.fullmatch(plain) or _END.fullmatch(plain) or _NOTICE.match(plain))


def _starts_below_title(plain: Sequence[str], first: int) -> bool:
    """Whether the line `first` is a time below Meet's title, or the time zero below a title in any language."""
    if first == 0 or not _TIME.fullmatch(plain[first]):
        return False
    return plain[first] == "00:00:00" or bool(_TITLE.fullmatch(plain[first - 1]))


def _preface_length(lines: Sequence[str]) -> int:
    """How many lines hold the date, the title, the attendees and any notes, above the first time or turn."""
    for index, (above, line) in enumerate(pairwise(map(_plain, lines)), 1):
        if _TIME.fullmatch(line):
            if _TITLE.fullmatch(above):
                return index
            break
    for index, line in enumerate(lines[:_PREFACE_LINES]):
        plain = _plain(line)
        if _TIME.fullmatch(plain) or (_speaker(line) and not _TITLE.fullmatch(plain)):
            return index
    return 0


def _speaker(line: str) -> str | None:
    turn = _TURN.match(line)
    words = _ASIDE.sub("", _ESCAPE.sub("", turn["name"])).split() if turn else []
    return " ".join(words) if 0 < len(words) <= _NAME_WORDS else None


def _parted(line: str, start: int, names: Counter[str | None]) -> tuple[str | None, Passage]:
    """A line's speaker and speech. Words in lower case that stand before a colon only once are a wrapped line."""
    speaker = _speaker(line)
    turn = _TURN.match(line)
    if not speaker or not turn:
        return None, _without_escapes(line, start)
    is_prose = names[speaker] == 1 and len(speaker.split()) > 2 and speaker.split()[-1].islower()
    if is_prose and not line.startswith("**"):
        return None, _without_escapes(line, start)
    return speaker, _without_escapes(line[turn.end() :], start + turn.end())


def _without_escapes(text: str, start: int) -> Passage:
    """Markdown puts a backslash before a mark that is meant as it is."""
    speech = Passage()
    position = 0
    for escape in _ESCAPE.finditer(text):
        speech.add(text[position : escape.start()], start + position)
        position = escape.end()
    speech.add(text[position:], start + position)
    return speech
