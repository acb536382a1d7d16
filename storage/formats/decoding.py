"""Text files as people save them."""

import unicodedata
from pathlib import Path

import chardet

from storage.errors import PipelineError

CODE_PAGES = ("cp1252", "cp1254")
"""Nothing in a file's bytes proves one of these, so the user is told of the guess."""

_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *CODE_PAGES,
)


def read_text(path: Path) -> str:
    """With composed accents, `\\n` line ends and no byte order mark."""
    data = path.read_bytes()
    return unicodedata.normalize("NFC", tidy(decode(data, str(path), encoding_of(data), advice="")))


def encoding_of(data: bytes) -> str:
    found = chardet.detect(
        data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1, no_match_encoding=None, compat_names=False
    )
    return found["encoding"] or "utf-8"


def check_encoding(encoding: str) -> None:
    try:
        "a".encode(encoding).decode(encoding, "replace")
    except (LookupError, ValueError):
        raise PipelineError(f"Unknown encoding '{encoding}'. Give --encoding one such as utf-8 or cp1251.") from None


def decode(data: bytes, name: str, encoding: str, advice: str = ", or name its encoding with --encoding") -> str:
    try:
        return data.decode(encoding)
    except UnicodeError as error:
        line = data[: getattr(error, "start", 0)].decode(encoding, "replace").count("\n") + 1
        cause = f"these bytes are not {encoding} text"
        raise PipelineError(f"{name}:{line}: {cause}. Save the file as UTF-8{advice}.") from None


def tidy(text: str) -> str:
    # A mark can also start a later line, where files were joined with `cat`.
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n").replace("\n\ufeff", "\n")
    return text.lstrip("\ufeff")
