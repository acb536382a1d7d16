"""Text files as people save them."""

import unicodedata
from pathlib import Path

import chardet

from storage.errors import PipelineError

_MISLEADING = ("iso8859-15", "mac-iceland", "mac-latin2")
"""Rare code pages with letters where Windows has the `½` and the apostrophe of English. chardet would prefer those."""


def read_text(path: Path) -> str:
    """With composed accents, `\\n` line ends and no byte order mark."""
    data = path.read_bytes()
    return unicodedata.normalize("NFC", tidy(decode(data, str(path), encoding_of(data), advice="")))


def encoding_of(data: bytes) -> str:
    found = chardet.detect(
        data, max_bytes=len(data) + 1, exclude_encodings=_MISLEADING, prefer_superset=False, compat_names=False
    )
    return found["encoding"] or "utf-8"


def is_guess(encoding: str) -> bool:
    """Nothing in a file's bytes proves a code page, so the user is told which one was taken."""
    return not encoding.startswith(("ascii", "utf"))


def check_encoding(encoding: str) -> None:
    try:
        "a".encode(encoding).decode(encoding, "replace")
    except (LookupError, ValueError):
        raise PipelineError(f"Unknown encoding '{encoding}'. Give --encoding one such as utf-8 or cp1251.") from None


def decode(data: bytes, name: str, encoding: str, advice: str = ", or name its encoding with --encoding") -> str:
    try:
        return data.decode(encoding)
    except UnicodeError as error:
        sound = data[: getattr(error, "start", 0)]
        line = sound.decode(encoding, "replace").count("\n") + 1
        cause = f"these bytes are not {encoding} text"
        raise PipelineError(f"{name}:{line}: {cause}. Save the file as UTF-8{advice}.") from None


def tidy(text: str) -> str:
    """With `\\n` line ends and no byte order mark."""
    # A mark can also start a later line, where files were joined with `cat`.
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n").replace("\n\ufeff", "\n")
    return text.lstrip("\ufeff")
