"""Whisper's TSV: a row of start, end and text for each segment, in milliseconds, and perhaps a speaker."""

import re
from collections.abc import Iterator

from features.language.plain.speech import Entry, listed_document
from storage.document import Document
from storage.formats.format import Format
from storage.formats.naming import caption_name
from storage.formats.textfile import TextFile

_HEADER = re.compile(r"start\tend\t(?:speaker\t)?text[^\S\n]*(\n|\Z)")
_ROW = re.compile(r"(\d{1,12})\t(\d{1,12})(?:\t(.*))?")


def parse(file: TextFile) -> Iterator[Document]:
    entries: list[Entry] = []
    has_speakers = file.text.lstrip().startswith("start\tend\tspeaker")
    for number, line in file.lines():
        if row := _ROW.fullmatch(line):
            speaker, _, said = (row[3] or "").partition("\t") if has_speakers else ("", "", row[3] or "")
            entries.append(((int(row[1]) / 1000, int(row[2]) / 1000), speaker or None, said))
        elif line and not _HEADER.match(line):
            file.fault(number, "the row does not start with two times in milliseconds, so it has no video segment")
            entries.append((None, None, line))
    return listed_document(file, caption_name(file.stem), entries)


FORMAT = Format(
    name="timed-table",
    extensions=(".tsv",),
    parse=parse,
    recognises=lambda start: bool(_HEADER.match(start)),
    rank=16,
    single=True,
    vague=True,
)
