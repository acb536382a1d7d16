"""SubStation Alpha, TTML, SAMI and MPL2, which pysubs2 reads."""

import re
from collections.abc import Iterator

from features.language.plain.speech import listed_document
from storage.document import Document
from storage.formats.format import Format
from storage.formats.naming import caption_name
from storage.formats.textfile import TextFile

_SIGN = re.compile(r"\A(?:\[Script Info\]|<SAMI>|\[\d+\]\[\d+\])|\A<.*http://www\.w3\.org/ns/ttml", re.S)


def recognises(start: str) -> bool:
    return bool(_SIGN.match(start))


def parse(file: TextFile) -> Iterator[Document]:
    from pysubs2 import SSAFile

    try:
        parsed = SSAFile.from_string(file.text.lstrip())
        events = [(each, each.plaintext) for each in parsed if each.is_text]
    except Exception as error:  # Its parsers let any kind of error through.
        raise file.error(1, f"the subtitles cannot be read ({str(error)[:80]}). Save them as SRT.") from None
    file.left_out["comments and drawings of subtitles"] += len(parsed) - len(events)
    entries = (((each.start / 1000, each.end / 1000), each.name or None, text) for each, text in events)
    return listed_document(file, caption_name(file.stem), entries)


FORMAT = Format(
    name="subtitles",
    extensions=(".ass", ".ssa", ".ttml", ".smi"),
    parse=parse,
    recognises=recognises,
    rank=75,
    single=True,
)
