"""Text files as people save them."""

import codecs
import unicodedata
from pathlib import Path

from storage.errors import PipelineError

# UTF-32's little-endian mark starts with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)


def read_text(path: Path) -> str:
    """With composed accents, `\\n` line ends and no byte order mark."""
    return unicodedata.normalize("NFC", tidy(decode(path.read_bytes(), str(path))))


def decode(data: bytes, name: str) -> str:
    """UTF-8, UTF-16, UTF-32 or Windows-1252."""
    encoding = _encoding(data)
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise PipelineError(f"{name}:{line}: these bytes are not {encoding} text. Save the file as UTF-8.") from None


def glimpse(data: bytes) -> str:
    """The start of a file as text, to tell its format by; it may be cut anywhere, and need not be text at all."""
    return tidy(data.decode(_encoding(data), "replace"))


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    start = data[:1024]
    for encoding, high_bytes in (("utf-16-le", start[1::2]), ("utf-16-be", start[::2])):
        if high_bytes.count(0) > len(high_bytes) / 2:
            return encoding
    # Windows-1252 is seldom valid UTF-8 by chance, so a file in which most accents are valid is damaged UTF-8.
    valid = data.decode("utf-8", "ignore")
    invalid_bytes, valid_accents = len(data) - len(valid.encode()), len(valid) - len(valid.encode("ascii", "ignore"))
    return "cp1252" if invalid_bytes > valid_accents else "utf-8"


def tidy(text: str) -> str:
    # A mark can also start a later line, where files were joined with `cat`.
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n").replace("\n\ufeff", "\n")
    return text.lstrip("\ufeff")
