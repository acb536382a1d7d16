"""Timed speech as JSON: of Whisper, WhisperX, whisper.cpp, transformers, youtube-transcript-api and yt-dlp."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

from features.language.plain.speech import Entry, listed_document, seconds_per_word
from storage.document import Document
from storage.formats.format import Format
from storage.formats.jsontext import json_objects
from storage.formats.naming import Name, caption_name
from storage.formats.textfile import TextFile

_LISTS = ("segments", "transcription", "chunks", "snippets", "events")
_ASSEMBLY_AI_KEYS = {"text", "start", "end", "confidence"}
_SLOWEST_WORD_S = 50
_SIGN = re.compile(
    r'"(?:segments|transcription|chunks|snippets)"\s*:\s*\[\s*\{|"wireMagic"|"tStartMs"'
    r'|\A\{[^\[\]{}]{0,300}?"text"\s*:\s*"(?:[^"\\]|\\.)*+\\?\Z'  # Whisper's whole text may be long.
)


def recognises(start: str) -> bool:
    inner = start.lstrip("[ \t\n")
    if not inner.startswith("{") or re.search(r'"(sentences|clusters|database)"\s*:', start):
        return False
    try:
        return bool(_SIGN.search(inner)) or {"text", "start"} <= json.JSONDecoder().raw_decode(inner)[0].keys()
    except (ValueError, RecursionError):
        return False


def parse(file: TextFile) -> Iterator[Document]:
    """Each object with a list of entries is a document. Entries that stand alone are one."""
    name, records = caption_name(file.stem), list(json_objects(file))
    loose: list[Entry] = []
    for number, (line, record) in enumerate(records, 1):
        listed = next((record[key] for key in _LISTS if isinstance(record.get(key), list)), None)
        if listed is None:
            loose.append(_entry(file, line, number, record))
            continue
        own = name if len(records) == 1 else Name(f"{file.stem}-{number}", None, name.language)
        if not own.language and re.fullmatch(r"[a-z]{2,3}", str(record.get("language"))):
            own = own._replace(language=record["language"])
        entries = [_entry(file, line, *each) for each in enumerate(listed, 1)]
        yield from listed_document(file, own, _in_seconds(file, line, entries, listed))
    if loose:
        yield from listed_document(file, name, _in_seconds(file, 1, loose, [record for _, record in records]))


def _in_seconds(file: TextFile, line: int, entries: list[Entry], records: list[Any]) -> list[Entry]:
    """Most tools give `start` and `end` in seconds, but some give whole milliseconds under the same keys."""
    are_whole = all(float(second).is_integer() for time, _, _ in entries for second in time or ())
    pace = seconds_per_word(entries)
    if not are_whole or pace is None or pace < _SLOWEST_WORD_S:
        return entries
    if not all(isinstance(record, dict) and record.keys() >= _ASSEMBLY_AI_KEYS for record in records):
        raise file.error(
            line,
            f"read as seconds, the times give a word {pace:.0f} s, so they must be in another unit, such as "
            "milliseconds. Save the transcript as SRT, or give its times in seconds.",
        )
    return [(time and (time[0] / 1000, time[1] / 1000), speaker, said) for time, speaker, said in entries]


def _entry(file: TextFile, line: int, number: int, entry: Any) -> Entry:
    match entry:
        case {"text": str(text)}:
            pass
        case {"tStartMs": _, "segs": list(pieces)} if all(isinstance(piece, dict) for piece in pieces):
            text = "".join(str(piece.get("utf8", "")) for piece in pieces)
        case {"tStartMs": _} if "segs" not in entry:  # It only places the window.
            text = ""
        case _:
            file.fault(line, f"entry {number} has no 'text', and is left out")
            return None, None, ""
    if (time := _time(entry)) is None and text.strip():
        file.fault(line, f"entry {number} has no two times, so its text has no video segment")
    return time, None if entry.get("speaker") is None else str(entry["speaker"]), text


def _time(entry: dict[str, Any]) -> tuple[float, float] | None:
    try:
        match entry:
            case {"start": start, "end": end} | {"timestamp": [start, end]}:
                times = float(start), float(start if end is None else end)
            case {"start": start, "duration": length}:
                times = float(start), round(float(start) + float(length), 6)
            case {"offsets": {"from": start, "to": end}}:
                times = start / 1000, end / 1000
            case {"tStartMs": start}:
                times = start / 1000, (start + entry.get("dDurationMs", 0)) / 1000
            case _:
                return None
    except (TypeError, ValueError, OverflowError):
        return None
    return times if math.isfinite(sum(times)) else None


FORMAT = Format(name="timed-json", extensions=(".json3",), parse=parse, recognises=recognises, rank=15)
