"""Whisper's TSV: a row of start, end and text for each segment, in milliseconds, and perhaps a speaker."""

import re
from collections.abc import Iterator

from features.language.plain.speech import Entry, listed_document, seconds_per_word
from storage.document import Document
from storage.errors import name_some
from storage.formats.format import Format
from storage.formats.naming import caption_name
from storage.formats.textfile import TextFile

_FASTEST_WORD_S = 0.02
_MILLISECONDS = re.compile(r"\d{1,12}(?:\.0*)?")


def _columns(line: str) -> list[str]:
    """The header's names, if the line is one."""
    names = [name.strip(' "').lower() for name in line[:500].split("\t")]
    return names if {"start", "end", "text"} <= set(names) else []


def parse(file: TextFile) -> Iterator[Document]:
    entries: list[Entry] = []
    names = ["start", "end", "text"]
    for number, _, line in file.rows():
        row = dict(zip(names, map(str.strip, line.split("\t", len(names) - 1)), strict=False))
        if header := _columns(line):
            names = header
            if others := [name for name in names if name not in ("start", "end", "speaker", "text")]:
                file.skip(number, f"columns that are not read: {name_some(others, 12)}")
        elif all(_MILLISECONDS.fullmatch(row.get(name, "")) for name in ("start", "end")):
            time = float(row["start"]) / 1000, float(row["end"]) / 1000
            entries.append((time, row.get("speaker") or None, row.get("text", "")))
        elif line.strip():
            file.fault(number, "the row has no start and end in milliseconds, so it has no video segment")
            entries.append((None, None, line.strip()))
    pace = seconds_per_word(entries)
    if pace is not None and pace < _FASTEST_WORD_S:
        raise file.error(
            1,
            f"read as milliseconds, the times give a word {pace * 1000:.1f} ms, so they must be in another unit, such "
            "as seconds. Save the transcript as SRT, or give its times in milliseconds.",
        )
    return listed_document(file, caption_name(file.stem), entries)


FORMAT = Format(
    name="timed-table",
    extensions=(".tsv",),
    parse=parse,
    recognises=lambda start: bool(_columns(start.partition("\n")[0])),
    rank=16,
    single=True,
    vague=True,
)
