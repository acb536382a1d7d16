"""Timed speech that a file holds as data: the JSON and TSV of speech recognisers, and what pysubs2 reads.

The document's `text` has a line for each segment, so a skipped line has its segment's number.
"""

import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any, NamedTuple

from storage.errors import name_some
from storage.formats.jsontext import json_objects
from storage.formats.naming import Name, caption_name
from storage.formats.passage import RawText, Time
from storage.formats.reader import Reader
from storage.formats.speech.cues import Cue, spoken_text
from storage.formats.textfile import TextFile
from storage.formats.wording import Wording

_FASTEST_WORD_S = 0.02
_SLOWEST_WORD_S = 50
"""A pace outside these two shows that times were read in the wrong unit."""

_SEGMENT_LISTS = ("segments", "transcription", "chunks", "snippets", "events")
_ASSEMBLY_AI_KEYS = {"text", "start", "end", "confidence"}
_JSON_SIGN = re.compile(
    r'"(?:segments|transcription|chunks|snippets)"\s*:\s*\[\s*\{|"wireMagic"|"tStartMs"'
    r'|\A\{[^\[\]{}]{0,300}?"text"\s*:\s*"(?:[^"\\]|\\.)*+\\?\Z'  # Whisper's whole text may be long.
)
_CORPUS_KEY = re.compile(r'"(sentences|clusters|database)"\s*:')
_MILLISECONDS = re.compile(r"\d{1,12}(?:\.0*)?")
_SUBTITLE_SIGN = re.compile(r"\A(?:\[Script Info\]|<SAMI>|\[\d+\]\[\d+\])|\A<.*http://www\.w3\.org/ns/ttml", re.S)


class _Utterance(NamedTuple):
    time: Time | None
    speaker: str | None
    text: str


@dataclass
class TimedJsonReader(Reader):
    """The JSON of Whisper, WhisperX, whisper.cpp, transformers, AssemblyAI, youtube-transcript-api and yt-dlp."""

    wording: Wording

    name = "timed-json"
    extensions = (".json3",)

    def recognises(self, start: str) -> bool:
        inner = start.lstrip("[ \t\n")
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
            segments = next((record[key] for key in _SEGMENT_LISTS if isinstance(record.get(key), list)), None)
            if segments is None:
                loose_segments.append((line, record))
                continue
            name = file_name if len(records) == 1 else Name(f"{file.stem}-{number}", None, file_name.language)
            if not name.language and re.fullmatch(r"[a-z]{2,3}", str(record.get("language"))):
                name = name._replace(language=record["language"])
            utterances = _json_utterances(file, [(line, segment) for segment in segments])
            yield _as_raw_text(file, name, utterances, self.wording)
        if loose_segments:
            yield _as_raw_text(file, file_name, _json_utterances(file, loose_segments), self.wording)


def _json_utterances(file: TextFile, segments: Sequence[tuple[int, Any]]) -> list[_Utterance]:
    """Most tools give `start` and `end` in seconds, but some give whole milliseconds under the same keys."""
    utterances = [_json_utterance(file, line, number, segment) for number, (line, segment) in enumerate(segments, 1)]
    are_whole = all(second.is_integer() for utterance in utterances for second in utterance.time or ())
    pace = _seconds_per_word(utterances)
    if not are_whole or pace is None or pace < _SLOWEST_WORD_S:
        return utterances
    if not all(isinstance(segment, dict) and segment.keys() >= _ASSEMBLY_AI_KEYS for _, segment in segments):
        raise file.error(
            segments[0][0],
            f"read as seconds, the times give a word {pace:.0f} s, so they must be in another unit, such as "
            "milliseconds. Save the transcript as SRT, or give its times in seconds.",
        )
    return [_Utterance(time and _from_milliseconds(*time), speaker, text) for time, speaker, text in utterances]


def _json_utterance(file: TextFile, line: int, number: int, segment: Any) -> _Utterance:
    match segment:
        case {"text": str(text)}:
            pass
        case {"tStartMs": _, "segs": list(pieces)} if all(isinstance(piece, dict) for piece in pieces):
            text = "".join(str(piece.get("utf8", "")) for piece in pieces)
        case {"tStartMs": _} if "segs" not in segment:  # It only places the window.
            text = ""
        case _:
            file.fault(line, f"entry {number} has no 'text', and is left out")
            return _Utterance(None, None, "")
    time = _json_time(segment)
    if time is None and text.strip():
        file.fault(line, f"entry {number} has no two times, so its text has no video segment")
    speaker = segment.get("speaker")
    return _Utterance(time, None if speaker is None else str(speaker), text)


def _json_time(segment: dict[str, Any]) -> Time | None:
    try:
        match segment:
            case {"start": start, "end": end} | {"timestamp": [start, end]}:
                time = float(start), float(start if end is None else end)
            case {"start": start, "duration": length}:
                time = float(start), round(float(start) + float(length), 6)
            case {"offsets": {"from": start, "to": end}}:
                time = _from_milliseconds(start, end)
            case {"tStartMs": start}:
                time = _from_milliseconds(start, start + segment.get("dDurationMs", 0))
            case _:
                return None
    except (TypeError, ValueError, OverflowError):
        return None
    return time if math.isfinite(sum(time)) else None


@dataclass
class TimedTableReader(Reader):
    """Whisper's TSV: a row of start, end and text for each segment, in milliseconds, and perhaps a speaker."""

    wording: Wording

    name = "timed-table"
    extensions = (".tsv",)
    needs_extension = True
    one_document = True

    def recognises(self, start: str) -> bool:
        return bool(_header(start.partition("\n")[0]))

    def read(self, file: TextFile) -> Iterator[RawText]:
        utterances = list(_table_utterances(file))
        pace = _seconds_per_word(utterances)
        if pace is not None and pace < _FASTEST_WORD_S:
            raise file.error(
                1,
                f"read as milliseconds, the times give a word {pace * 1000:.1f} ms, so they must be in another unit, "
                "such as seconds. Save the transcript as SRT, or give its times in milliseconds.",
            )
        yield _as_raw_text(file, caption_name(file.stem), utterances, self.wording)


def _header(line: str) -> list[str]:
    """The names of the columns, or none if the line is no header."""
    names = [name.strip(' "').lower() for name in line[:500].split("\t")]
    return names if {"start", "end", "text"} <= set(names) else []


def _table_utterances(file: TextFile) -> Iterator[_Utterance]:
    names = ["start", "end", "text"]
    is_quoted = False  # Whisper quotes nothing, so in its files a quote is speech.
    for number, _, line in file.rows():
        header = _header(line)
        cells = [cell.strip() for cell in line.split("\t", len(names) - 1)]
        if is_quoted:
            cells = [cell.removeprefix('"').removesuffix('"').replace('""', '"') for cell in cells]
        row = dict(zip(names, cells, strict=False))
        if header:
            names = header
            is_quoted = line.lstrip().startswith('"')
            others = [name for name in names if name not in ("start", "end", "speaker", "text")]
            if others:
                file.skip(number, f"columns that are not read: {name_some(others, 12)}")
        elif _MILLISECONDS.fullmatch(row.get("start", "")) and _MILLISECONDS.fullmatch(row.get("end", "")):
            time = _from_milliseconds(float(row["start"]), float(row["end"]))
            yield _Utterance(time, row.get("speaker") or None, row.get("text", ""))
        elif line.strip():
            file.fault(number, "the row has no start and end in milliseconds, so it has no video segment")
            yield _Utterance(None, row.get("speaker") or None, row.get("text", line))


@dataclass
class SubtitleReader(Reader):
    """SubStation Alpha, TTML, SAMI and MPL2."""

    wording: Wording

    name = "subtitles"
    extensions = (".ass", ".ssa", ".ttml", ".smi")
    one_document = True

    def recognises(self, start: str) -> bool:
        return bool(_SUBTITLE_SIGN.match(start))

    def read(self, file: TextFile) -> Iterator[RawText]:
        from pysubs2 import SSAFile

        try:
            events = SSAFile.from_string(file.text.lstrip())
            utterances = [
                _Utterance(_from_milliseconds(event.start, event.end), event.name or None, event.plaintext)
                for event in events
                if event.is_text
            ]
        except Exception as error:  # Its parsers let any kind of error through.
            raise file.error(1, f"the subtitles cannot be read ({str(error)[:80]}). Save them as SRT.") from None
        file.left_out["comments and drawings of subtitles"] += len(events) - len(utterances)
        yield _as_raw_text(file, caption_name(file.stem), utterances, self.wording)


def _from_milliseconds(start: float, end: float) -> Time:
    return start / 1000, end / 1000


def _seconds_per_word(utterances: Iterable[_Utterance]) -> float | None:
    """The usual pace of the speech, or None if no utterance has words and a length."""
    paces = []
    for time, _, text in utterances:
        if time and time[1] > time[0] and text.strip():
            words = max(len(text.split()), len(text) / 6)  # A script without spaces has a word every few characters.
            paces.append((time[1] - time[0]) / words)
    return median(paces) if paces else None


def _as_raw_text(file: TextFile, name: Name, utterances: Iterable[_Utterance], wording: Wording) -> RawText:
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
