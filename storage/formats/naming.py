"""A document's id, video and language come from its file's name, or from its header where a name cannot hold them."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from storage.formats.textfile import TextFile

_NAME = re.compile(r"(.+)\.([a-z]{2,3})(-[a-z0-9]{2,8})?", re.I)
_TRACK = re.compile(r"(.+)\.((?:[a-z]{2}|(?<=\]\.)[a-z]{3})(?:-[A-Z]{2}(?=-)|-Han[st](?=-))?)(-[\w-]{2,30})", re.ASCII)
_HEADER = re.compile(r"^[^\S\n]*(document|video|language)[^\S\n]*:(.*)", re.I | re.M)
_PLAIN = re.compile(r"[\w-]([\w. -]{0,48}[\w-])?")


class Name(NamedTuple):
    id: str
    video: str | None
    language: str | None


def name_of(stem: str) -> Name:
    """What `<video>.<language>` says."""
    parts = _NAME.fullmatch(stem)
    if not parts:
        return Name(stem, stem, None)
    language = parts[2].lower() + (parts[3] or "")
    return Name(f"{parts[1]}.{language}" if len(parts[2]) == 2 else stem, parts[1], language)


def everyday_name(stem: str) -> Name:
    """Outside the corpora only two letters are a language, since `apple.pie.txt` names none."""
    name = name_of(stem)
    return name if len((name.language or "").partition("-")[0]) == 2 else Name(stem, stem, None)


def caption_name(stem: str) -> Name:
    """yt-dlp may add to the language: `.en-orig`, the id of a track, or the language that it was translated from."""
    if (parts := _TRACK.fullmatch(stem)) and not re.fullmatch(r"-[a-z0-9]{2,8}(?<!-orig)", parts[3], re.I):
        from langcodes import tag_is_valid

        if tag_is_valid(parts[2]):
            return Name(stem, parts[1], parts[2])
    name = name_of(stem)
    return name if name.language and (name.video or "").endswith("]") else everyday_name(stem)


def read_name(file: TextFile, name: Name) -> Name:
    """`name`, with what the header adds to it or puts in its place."""
    header = {key.lower(): _value(value.strip()) for key, value in _HEADER.findall(file.text.partition("-->")[0])}
    if "document" in header:
        return Name(header["document"], header.get("video") or None, header.get("language") or None)
    return name._replace(language=name.language or next(iter(header.get("language", "").split()), None))


def header_lines(name: Name, stem: str) -> list[str]:
    """What a file of this stem must say to be read under this name."""
    if name == name_of(stem):
        return []
    values = zip(("Document", "Video", "Language"), name, strict=True)
    return [f"{key}: {_quoted(value)}" for key, value in values if value is not None]


def file_stems(ids: Iterable[str]) -> Iterator[str]:
    """A name for each document's file that stays in its folder, and differs from the others on any file system."""
    taken: set[str] = set()
    for id in ids:
        stem, attempt = id, 0
        while not _is_plain(stem) or stem.casefold() in taken:
            digest = hashlib.sha256(f"{attempt} {id!a}".encode()).hexdigest()[:8]
            stem, attempt = f"{re.sub(r'[^A-Za-z0-9]+', '-', id)[:40].strip('-')}_{digest}", attempt + 1
        taken.add(stem.casefold())
        yield stem


def _is_plain(text: str) -> bool:
    return bool(_PLAIN.fullmatch(text)) and unicodedata.is_normalized("NFC", text)


def _quoted(value: str) -> str:
    return value if _is_plain(value) else json.dumps(value).replace(">", r"\u003e")


def _value(written: str) -> str:
    try:
        return str(json.loads(written)).encode().decode() if written.startswith('"') else written
    except ValueError:
        return written
