"""A plain transcript of `Speaker: text` lines. A line with no speaker goes on with the turn above it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from features.language.plain import wording
from features.language.plain.lines import is_recipe_label
from storage.document import Document, Range, Sentence
from storage.formats.format import Format
from storage.formats.passage import Passage
from storage.formats.textfile import TextFile
from storage.formats.tokenizer import masked, word_offsets

_TIME = r"[\[(]?(?:[\d/.-]{6,10},? )?\d{1,2}:\d\d[\d:.,]*(?: ?[AaPp][Mm])?[\])]?"
_NAME = r"\w[\w.'’#/,-]{0,39}(?: [\w.'’#/,&-]{1,40}){0,3}"
_ASIDE = r"\s?[\[(][^\])]{1,40}[\])]"
_TURN = re.compile(
    rf"(?:[-*] )?(?:{_TIME}(?: -)?\s+)?[*\[]{{0,2}}(?P<speaker>{_NAME})[*\]]{{0,2}}(?:{_ASIDE})?\s*"
    r"[:：](?!(?<=\d:)\d\d|//)(?:\*\*)?\s*"
)
_HEADER = re.compile(
    r"(?:meeting )?(?:attendees|date|duration|location|participants|present|speakers|subject|time|title|topic)", re.I
)
_LONE_TIME = re.compile(_TIME)
_CUE = re.compile(r"\d\s*-->")

# CODI-CRAC, which dialogue models learn from, writes `do nt`, `I m`, `gon na` and `non - profit`.
_CONTRACTION = re.compile(
    r"(.+)(n['’]t)|(.+)['’](s|m|d|re|ve|ll)|(can)(not)|(gon)(na)|(got)(ta)"
    r"|(do|does|did|is|are|was|were|has|have|had|ca|wo|could|would|should)(nt)",
    re.I,
)
_SENTENCE_END = re.compile(r"[.!?。！？]")
_TRAILING = re.compile(r"[.!?。！？)\]\"'”’]")
_TITLES = frozenset(("mr", "mrs", "ms", "dr", "prof", "st", "vs"))


class _Turn(NamedTuple):
    speaker: str
    said: str


def recognises(start: str) -> bool:
    lines = [line for line in map(str.strip, start.split("\n")) if line and not _LONE_TIME.fullmatch(line)]
    turns = [bool(_turn(line)) for line in lines]
    # Turns may be wrapped or stand below a title; the prose of a licence has a colon far less often.
    is_prose = "\0" in start or _CUE.search(start)
    labels = [is_recipe_label(line) for line, turn in zip(lines, turns, strict=True) if turn]
    is_recipe = 2 * sum(labels) >= len(labels)  # `Step 1:` and `Ingredients:` are no speakers
    is_talk = any(turns[:3]) and sum(turns) >= len(lines) / (4 if turns[0] else 2)
    return is_talk and not is_prose and not is_recipe and not _lists_ingredients(lines)


def _lists_ingredients(lines: Sequence[str]) -> bool:
    """As `flour: 200 g`: each name comes once, what follows it is no sentence, and instructions stand by themselves."""
    turns = [turn for line in lines if (turn := _turn(line)) and turn.said]
    is_list = len({turn.speaker for turn in turns}) > 2 * len(turns) / 3
    is_terse = 2 * sum(not wording.is_closed(turn.said) and len(turn.said.split()) < 6 for turn in turns) > len(turns)
    steps = (re.sub(r"\A[\W\d]+", "", line) for line in lines if not _turn(line))
    return is_list and is_terse and any(map(wording.is_kitchen_instruction, steps))


def parse(file: TextFile) -> Iterator[Document]:
    words: list[str] = []
    offsets: list[Range] = []
    sentences = []
    for turn in _turns(file):
        for sentence in spoken_sentences(turn.text):
            sentences.append(Sentence(len(words), len(words) + len(sentence), speaker=turn.speaker))
            words += (word for word, _ in sentence)
            offsets += (turn.place(span) for _, span in sentence)
    if words:
        yield Document(file.stem, tuple(words), tuple(sentences), text=file.text, offsets=tuple(offsets))


def spoken_sentences(said: str) -> Iterator[list[tuple[str, Range]]]:
    """The words of each sentence of a turn, with their characters in it."""
    spans = [piece for span in word_offsets(said) for piece in _pieces(said, *span)]
    for first, last in _sentences(said, spans):
        yield [(re.sub(r"(?i)^(n)['’](t)$", r"\1\2", said[slice(*span)]), span) for span in spans[first:last]]


def _turn(line: str) -> _Turn | None:
    match = _TURN.match(masked(line))
    return _Turn(line[slice(*match.span("speaker"))], line[match.end() :]) if match else None


def _turns(file: TextFile) -> list[Passage]:
    turns: list[Passage] = []
    spellings: dict[str, str] = {}
    rows = [(number, start + len(row.rstrip()), row.strip()) for number, start, row in file.rows()]
    lines = [(number, end, line, _turn(line)) for number, end, line in rows if not _LONE_TIME.fullmatch(line)]
    names = Counter(turn.speaker for *_, turn in lines if turn)
    for number, end, line, turn in lines:
        if turn and _is_header(turn.speaker, names) and all(map(_is_title, turns)):
            file.skip(number, "a header of the transcript")
            continue
        if turn and turns and _is_prose(turn.speaker, names):
            file.fault(number, f"'{turn.speaker}' is read as part of the turn above; capitalise a speaker")
            turn = None
        if turn:
            turns.append(Passage(spellings.setdefault(turn.speaker.casefold(), turn.speaker)))
        elif line and not turns:
            turns.append(Passage())
        if said := turn.said if turn else line:
            written = Passage()
            written.add(said, end - len(said))
            turns[-1].add_line(written)
    return turns


def _is_title(passage: Passage) -> bool:
    return passage.speaker is None and passage.text[:1].isalnum()


def _is_header(label: str, names: Counter[str]) -> bool:
    return names[label] == 1 and len(names) > 1 and bool(_HEADER.fullmatch(label))


def _is_prose(name: str, names: Counter[str]) -> bool:
    """A wrapped line may have an early colon too: several words in lower case, seen once, among capitalised names."""
    return names[name] == 1 and " " in name and name.islower() and sum(map(str.islower, names)) < len(names) / 2


def _pieces(text: str, start: int, end: int) -> Iterator[Range]:
    for piece in re.finditer(r"-+|[^-]+", text[start:end]):
        first, last = start + piece.start(), start + piece.end()
        endings: list[Range] = []
        while len(endings) < 2 and (match := _CONTRACTION.fullmatch(text, first, last)) and match.lastindex:
            endings.append(match.span(match.lastindex))
            last = match.end(match.lastindex - 1)
        yield from [(first, last), *reversed(endings)]


def _sentences(text: str, spans: Sequence[Range]) -> Iterator[Range]:
    """Ranges of `spans`. A sentence ends after its last mark and any closing quotes, where a space follows."""
    first, ended = 0, False
    for index, (start, end) in enumerate(spans):
        word = text[start:end]
        if ended and (start > spans[index - 1][1] or text[start - 1] in "。！？") and not _SENTENCE_END.fullmatch(word):
            yield first, index
            first, ended = index, False
        before = text[slice(*spans[index - 1])] if index else ""
        is_initial = len(before) == 1 and (text[start - 2 : start - 1] == "." or (before.isupper() and before != "I"))
        abbreviates = word == "." and (before.lower() in _TITLES or is_initial)
        ended = not abbreviates and bool((_TRAILING if ended else _SENTENCE_END).fullmatch(word))
    if spans:
        yield first, len(spans)


FORMAT = Format(
    name="transcript", extensions=(".txt",), parse=parse, recognises=recognises, rank=90, single=True, vague=True
)
