"""Timed speech, as the steps of a recipe or as the sentences of a dialogue, with their times."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from statistics import median

from features.language.plain import wording
from features.language.plain.cues import Cue, Shown, new_speech
from features.language.plain.steps import recipe_document
from features.language.plain.transcript import spoken_sentences
from storage.document import Document, Range, Sentence
from storage.formats.naming import Name
from storage.formats.passage import Passage
from storage.formats.textfile import TextFile

Entry = tuple[tuple[float, float] | None, str | None, str]
"""The times of some speech, its speaker and its text."""

_LONGEST_UNPUNCTUATED = 200
"""Characters after which speech without full stops is cut at the next cue."""


def timed_document(
    file: TextFile, name: Name, text: str, shown: Sequence[Shown], *, may_roll: bool = False
) -> Iterator[Document]:
    """`text` is what the cues point into: the file's own, or else their lines, whose numbers then stand for places."""
    cues, dropped = new_speech(shown, may_roll=may_roll)
    speakers = {line.speaker for cue in cues for line in cue.lines} - {None}
    is_recipe = file.expected == "recipe" if file.expected else len(speakers) <= 1
    build = recipe_document if is_recipe else _dialogue
    if document := build(name, text, list(_passages(cues))):
        lines = (((at, at + len(line)), dropped[at]) for cue in shown for at, line in cue.lines if at in dropped)
        file.skip_unused(text, lines, ())
        yield _timed(document, cues)
    else:
        file.fault(1, "the captions have no text")


def listed_document(file: TextFile, name: Name, entries: Iterable[Entry]) -> Iterator[Document]:
    """For files that hold their speech as data. The document's `text` has a line for each entry."""
    lines, shown, position = [], [], 0
    for time, speaker, said in entries:
        lines.append(" ".join(said.split()) + "\n")
        shown.append(Shown(position, time, [(position, lines[-1][:-1])], speaker))
        position += len(lines[-1])
    file.require_short(name.id, sum(line.count(" ") + 1 for line in lines))
    return timed_document(file, name, "".join(lines), shown)


def seconds_per_word(entries: Iterable[Entry]) -> float | None:
    """The usual pace of the speech, which shows whether its times were read in the right unit."""
    timed = ((time, said) for time, _, said in entries if time and time[1] > time[0] and said.strip())
    # A script without spaces has a word in every few characters.
    paces = [(time[1] - time[0]) / max(len(said.split()), len(said) / 6) for time, said in timed]
    return median(paces) if paces else None


def _passages(cues: Sequence[Cue]) -> Iterator[Passage]:
    """The cues, joined where a sentence runs on."""
    punctuated = sum(any(wording.is_closed(line.text) for line in cue.lines) for cue in cues) > len(cues) / 10
    english = any(wording.holds_action(line.text) for cue in cues for line in cue.lines)
    passage, before, length = None, "", 0
    for index, cue in enumerate(cues):
        for line in cue.lines:
            opens = wording.may_open_sentence(line.text) and (line.text[0].isupper() or not punctuated)
            if line is not cue.lines[0]:
                runs_on = not (opens and wording.holds_action(line.text))
            elif punctuated:
                runs_on = not opens
            else:
                goes_on = english and not wording.holds_action(line.text) and not line.text[0].isupper()
                runs_on = goes_on and cue.touches(cues[index - 1]) and length < _LONGEST_UNPUNCTUATED
            speaker = line.speaker or (passage.speaker if passage else None)
            if passage is None or speaker != passage.speaker or not (runs_on or wording.dangles(before)):
                if passage:
                    yield passage
                passage, length = Passage(speaker), 0
            passage.add_line(line)
            before, length = line.text, length + len(line.text)
    if passage:
        yield passage


def _dialogue(name: Name, text: str, passages: Sequence[Passage]) -> Document | None:
    words: list[str] = []
    offsets: list[Range] = []
    sentences = []
    for passage in passages:
        for sentence in spoken_sentences(passage.text):
            sentences.append(Sentence(len(words), len(words) + len(sentence), speaker=passage.speaker))
            words += (word for word, _ in sentence)
            offsets += (passage.place(span) for _, span in sentence)
    return name.document(text, words, offsets, sentences) if words else None


def _timed(document: Document, cues: Sequence[Cue]) -> Document:
    """Each sentence lasts from the cue of its first word to that of its last."""
    starts = [cue.start for cue in cues]

    def time(sentence: Sentence) -> tuple[float, float] | None:
        ends = (document.offsets[word][0] for word in (sentence.start, sentence.end - 1))
        first, last = (cues[bisect_right(starts, at) - 1].time for at in ends)
        return (first[0], last[1]) if first and last else first or last

    return replace(document, sentences=tuple(replace(each, time=time(each)) for each in document.sentences))
