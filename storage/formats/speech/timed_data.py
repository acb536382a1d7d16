"""Timed speech in tables and subtitle scripts: Whisper's TSV, and what pysubs2 reads."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from storage.errors import name_some
from storage.formats.naming import caption_name
from storage.formats.passage import RawText, Time
from storage.formats.reader import Reader
from storage.formats.speech.services import MILLISECONDS
from storage.formats.speech.utterances import FASTEST_WORD_S, Utterance, as_raw_text, seconds_per_word
from storage.formats.textfile import TextFile
from storage.formats.wording import Wording

_MILLISECONDS = re.compile(r"\d{1,12}(?:\.0*)?")
_SUBTITLE_SIGN = re.compile(r"\A(?:\[Script Info\]|<SAMI>|\[\d+\]\[\d+\])|\A<.*http://www\.w3\.org/ns/ttml", re.S)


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
        pace = seconds_per_word(utterances)
        if pace is not None and pace < FASTEST_WORD_S:
            raise file.error(
                1,
                f"read as milliseconds, the times give a word {pace * 1000:.1f} ms, so they must be in another unit, "
                "such as seconds. Save the transcript as SRT, or give its times in milliseconds.",
            )
        yield as_raw_text(file, caption_name(file.stem), utterances, self.wording)


def _header(line: str) -> list[str]:
    """The names of the columns, or none if the line is no header."""
    names = [name.strip(' "').lower() for name in line[:500].split("\t")]
    return names if {"start", "end", "text"} <= set(names) else []


def _table_utterances(file: TextFile) -> Iterator[Utterance]:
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
            yield Utterance(time, row.get("speaker") or None, row.get("text", ""))
        elif line.strip():
            file.fault(number, "the row has no start and end in milliseconds, so it has no video segment")
            yield Utterance(None, row.get("speaker") or None, row.get("text", line))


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
                Utterance(_from_milliseconds(event.start, event.end), event.name or None, event.plaintext)
                for event in events
                if event.is_text
            ]
        except Exception as error:  # Its parsers let any kind of error through.
            raise file.error(1, f"the subtitles cannot be read ({str(error)[:80]}). Save them as SRT.") from None
        file.left_out["comments and drawings of subtitles"] += len(events) - len(utterances)
        yield as_raw_text(file, caption_name(file.stem), utterances, self.wording)


def _from_milliseconds(start: float, end: float) -> Time:
    return start / MILLISECONDS, end / MILLISECONDS
