"""The JSON of speech recognisers and caption tools, read by the table of their layouts."""

import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from storage.formats.jsontext import json_objects
from storage.formats.naming import Name, caption_name
from storage.formats.passage import RawText, Time
from storage.formats.reader import Reader
from storage.formats.speech.services import (
    ASSEMBLY_AI,
    LAYOUTS,
    MILLISECONDS,
    Layout,
    entries_of,
    number_of,
    value_at,
    values_at,
)
from storage.formats.speech.utterances import FASTEST_WORD_S, SLOWEST_WORD_S, Utterance, as_raw_text, seconds_per_word
from storage.formats.textfile import TextFile
from storage.formats.wording import Wording, is_closed

_PAUSE_S = 1.0
"""A silence that ends a segment, where a service gives single words."""

_SLOWEST_SPOKEN_WORD_S = 10
"""A caption may last for as long as its step does, but nobody speaks so slowly."""

_JSON_SIGN = re.compile(
    r'"(?:segments|transcription|chunks|snippets|utterances|transcripts)"\s*:\s*\[\s*\{|"wireMagic"|"tStartMs"'
    r'|"words"\s*:\s*\[\s*\{[^{}]{0,300}"confidence"|"acoustic_model"|"jobName"'
    r'|\A(?=[\s\S]*"status")(?=[\s\S]*"audio_(?:url|duration)")'
    r'|\A\{[^\[\]{}]{0,300}?"text"\s*:\s*"(?:[^"\\]|\\.)*+\\?\Z'  # Whisper's whole text may be long.
)
_SERVICE_SIGN = re.compile(
    r'"(?:alternatives|monologues|recognizedPhrases|combinedRecognizedPhrases|combinedPhrases)"\s*:\s*\[\s*\{\s*'
    r'"(?:transcript|words|confidence|content|speaker|elements|recognitionStatus|channel|lexical|text)"'
    r'|"(?:sentences|paragraphs)"\s*:\s*\[\s*\{\s*"text"[^{}]{0,5000}?"confidence"'
    r'|"task"\s*:\s*"transcribe"|"transaction_key"\s*:|"language_probability"\s*:'
    r'|"result"\s*:\s*\[\s*\{\s*"conf"'
)
"""These hold even beside a corpus's keys, as Deepgram's paragraphs have `sentences`."""

_CORPUS_KEY = re.compile(r'"(sentences|clusters|database)"\s*:')


@dataclass
class TimedJsonReader(Reader):
    """The JSON of the speech recognisers and caption tools that `services.LAYOUTS` lists."""

    wording: Wording

    name = "timed-json"
    extensions = (".json3",)

    def recognises(self, start: str) -> bool:
        inner = start.lstrip("[ \t\n")
        if inner.startswith("{") and _SERVICE_SIGN.search(inner):
            return True
        if not inner.startswith("{") or _CORPUS_KEY.search(start):
            return False
        if _JSON_SIGN.search(inner):
            return True
        try:
            first, _ = json.JSONDecoder().raw_decode(inner)
        except (ValueError, RecursionError):
            return False
        return "text" in first and "start" in first

    def read(self, file: TextFile) -> Iterator[RawText]:
        """Each object with a list of segments is a document. The segments that stand alone are one together."""
        records = list(json_objects(file))
        file_name = caption_name(file.stem)
        loose_segments = []
        for number, (line, record) in enumerate(records, 1):
            layout = _layout_of(file, line, record)
            if layout is None:
                loose_segments.append((line, record))
                continue
            name = file_name if len(records) == 1 else Name(f"{file.stem}-{number}", None, file_name.language)
            name = name._replace(language=name.language or _language(record))
            yield as_raw_text(file, name, _listed_utterances(file, line, record, layout), self.wording)
        if loose_segments:
            yield as_raw_text(file, file_name, _segments(file, loose_segments), self.wording)


def _layout_of(file: TextFile, line: int, record: dict[str, Any]) -> Layout | None:
    """That of the record's list of entries, or None if the record is a segment itself."""
    listed = []
    for layout in LAYOUTS:
        entries = entries_of(record, layout)
        if entries is not None and not (layout.by_word and layout.start in record):
            listed.append((layout, entries))

    # Services give their lists the same names, so the entries decide.
    unsigned = None
    for layout, entries in listed:
        spoken = [entry for entry in entries if values_at(entry, layout.text)]
        timed = [entry for entry in spoken if values_at(entry, layout.start)]
        if not layout.sign and spoken:
            return layout
        if layout.sign and timed:
            if all(_is_signed(entry, layout) for entry in timed):
                return layout
            unsigned = layout
    if unsigned:
        raise file.error(
            line,
            f"the '{unsigned.entries}' are not those of a known service, so the unit of their times is unknown. "
            "Save the transcript as SRT, or list them as 'segments' with times in seconds.",
        )
    return next((layout for layout, _ in listed if not layout.sign), None)


def _is_signed(entry: Any, layout: Layout) -> bool:
    """Whether an entry has the service's own key, and no fraction of a millisecond."""
    start = value_at(entry, layout.start)
    has_fraction = layout.units_per_second == MILLISECONDS and isinstance(start, float) and not start.is_integer()
    return isinstance(entry, dict) and layout.sign in entry and not has_fraction


def _language(record: dict[str, Any]) -> str | None:
    stated = value_at(record, "language", "language_code", "results.language_code", "results.0.languageCode")
    tag = re.fullmatch(r"([a-z]{2,3})(?:[-_][A-Za-z]{2})?", str(stated))
    return tag[1] if tag else None


def _listed_utterances(file: TextFile, line: int, record: dict[str, Any], layout: Layout) -> list[Utterance]:
    entries = entries_of(record, layout) or []
    if layout.by_word:
        words = _words(file, line, entries, layout, _speakers_by_time(record, layout))
        utterances = _in_order(_joined_words(_without_repeats(words) if layout.repeats_words else words))
    elif layout.sign or layout.units_per_second is None:
        utterances = [_segment(file, line, number, entry, layout) for number, entry in enumerate(entries, 1)]
    else:
        return _segments(file, [(line, entry) for entry in entries])
    pace = seconds_per_word(utterances)
    if pace is not None and not FASTEST_WORD_S <= pace < SLOWEST_WORD_S:
        raise file.error(
            line,
            f"the times give a word {pace:.3g} s, so they are not in the unit that this service uses. "
            "Save the transcript as SRT.",
        )
    return utterances


def _segments(file: TextFile, entries: Sequence[tuple[int, Any]]) -> list[Utterance]:
    """Entries that are known by their own fields. AssemblyAI's have those of Whisper, but in milliseconds."""
    utterances = [
        _segment(file, line, number, entry, _layout_of_entry(entry)) for number, (line, entry) in enumerate(entries, 1)
    ]
    are_whole = all(second.is_integer() for utterance in utterances for second in utterance.time or ())
    pace = seconds_per_word(utterances)
    has_speakers = any(utterance.speaker for utterance in utterances)
    slowest_s = _SLOWEST_SPOKEN_WORD_S if has_speakers else SLOWEST_WORD_S
    if not are_whole or pace is None or pace < slowest_s:
        return utterances
    if not all(_is_signed(entry, ASSEMBLY_AI) for _, entry in entries):
        raise file.error(
            entries[0][0],
            f"read as seconds, the times give a word {pace:.0f} s, so they must be in another unit, such as "
            "milliseconds. Save the transcript as SRT, or give its times in seconds.",
        )
    return [
        utterance._replace(time=_time(entry, ASSEMBLY_AI))
        for utterance, (_, entry) in zip(utterances, entries, strict=True)
    ]


def _layout_of_entry(entry: Any) -> Layout:
    """Programs copy one tool's entries into another's list, or into none, so the list's name does not decide."""
    for layout in LAYOUTS:
        has_end = values_at(entry, layout.end) or layout.end_is_optional
        if not layout.by_word and layout.units_per_second and values_at(entry, layout.start) and has_end:
            return layout
    return LAYOUTS[0]


def _segment(file: TextFile, line: int, number: int, entry: Any, layout: Layout) -> Utterance:
    text = _text(file, line, number, entry, layout)
    if text is None:
        return Utterance(None, None, "")
    time = _time(entry, layout)
    if time is None and text.strip() and layout.units_per_second:
        file.fault(line, f"entry {number} has no two times, so its text has no video segment")
    return Utterance(time, _speaker(entry, layout), text)


def _text(file: TextFile, line: int, number: int, entry: Any, layout: Layout) -> str | None:
    pieces = values_at(entry, layout.text) or values_at(entry, "text")
    may_be_empty = "*" in layout.text  # An event of yt-dlp may only place the window.
    if (pieces or may_be_empty) and all(isinstance(piece, str) for piece in pieces):
        return "".join(pieces)
    file.fault(line, f"entry {number} has no '{layout.text}', and is left out")
    return None


def _time(entry: Any, layout: Layout) -> Time | None:
    """An entry whose end is null lasts no time."""
    if layout.units_per_second is None:
        return None
    stated_start = value_at(entry, layout.start)
    stated_end = value_at(entry, layout.end)
    try:
        start = 0.0 if stated_start is None and layout.start_is_optional else number_of(stated_start)
        if stated_end is None:
            end = start
        elif layout.end_is_length:
            end = round(start + number_of(stated_end), 6)
        else:
            end = number_of(stated_end)
    except (TypeError, ValueError, OverflowError):
        return None
    has_end = values_at(entry, layout.end) or layout.end_is_optional
    if not has_end or not math.isfinite(start + end):
        return None
    return start / layout.units_per_second, end / layout.units_per_second


def _speaker(entry: Any, layout: Layout) -> str | None:
    speaker = value_at(entry, *layout.speakers)
    return None if speaker is None else str(speaker)


def _words(
    file: TextFile, line: int, entries: Sequence[Any], layout: Layout, speakers: Mapping[Time | None, str | None]
) -> list[Utterance]:
    """Punctuation that is an entry of its own, and lasts no time, is added to the word before it."""
    words: list[Utterance] = []
    for number, entry in enumerate(entries, 1):
        text = _text(file, line, number, entry, layout)
        if not text or text.isspace():
            continue
        time = _time(entry, layout)
        is_word = any(map(str.isalnum, text))
        if words and not is_word and (time is None or time[0] == time[1]):
            words[-1] = words[-1]._replace(text=words[-1].text + text)
            continue
        if time is None and is_word:
            file.fault(line, f"entry {number} has no two times, so its text has no video segment")
        words.append(Utterance(time, _speaker(entry, layout) or speakers.get(time), text))
    return words


def _speakers_by_time(record: dict[str, Any], layout: Layout) -> dict[Time | None, str | None]:
    speakers: dict[Time | None, str | None] = {}
    for path in layout.turns:
        for turn in values_at(record, path):
            for item in values_at(turn, "items.*"):
                speakers.setdefault(_time(item, layout), _speaker(turn, layout))
    speakers.pop(None, None)
    return speakers


def _without_repeats(words: Sequence[Utterance]) -> list[Utterance]:
    """Of the same word at the same time, the last is kept."""
    last_places = {(word.time, word.text): place for place, word in enumerate(words)}
    return [word for place, word in enumerate(words) if not word.time or last_places[word.time, word.text] == place]


def _in_order(segments: list[Utterance]) -> list[Utterance]:
    """A service may list one channel after another."""
    if not all(segment.time for segment in segments):
        return segments
    return sorted(segments, key=lambda segment: segment.time or ())


def _joined_words(words: Sequence[Utterance]) -> list[Utterance]:
    """A segment for each sentence, or for each stretch that one speaker says without a pause."""
    runs: list[list[Utterance]] = []
    for word in words:
        if runs and _goes_on(runs[-1][-1], word):
            runs[-1].append(word)
        else:
            runs.append([word])
    segments = []
    for run in runs:
        times = [word.time for word in run if word.time]
        time = (times[0][0], times[-1][1]) if times else None
        segments.append(Utterance(time, run[0].speaker, " ".join(word.text for word in run)))
    return segments


def _goes_on(before: Utterance, word: Utterance) -> bool:
    if before.speaker != word.speaker or is_closed(before.text):
        return False
    return not before.time or not word.time or word.time[0] - before.time[1] < _PAUSE_S
