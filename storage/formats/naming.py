"""A document's id, video and language come from its file's name, or from its header where a name cannot hold them."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from storage.formats.textfile import TextFile

_NAME = re.compile(r"(?P<video>.+)\.(?P<language>[a-z]{2,3})(?P<region>-[a-z0-9]{2,8})?", re.I)
_TRACK = re.compile(
    r"(?P<video>.+)\."
    r"(?P<language>(?:[a-z]{2}|(?<=\]\.)[a-z]{3})(?:-[A-Z]{2}(?=-)|-Han[st](?=-))?)"
    r"(?P<addition>-[\w-]{2,30})",
    re.ASCII,
)
_REGION = re.compile(r"-[a-z0-9]{2,8}(?<!-orig)", re.I)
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
    language = parts["language"].lower() + (parts["region"] or "")
    id = f"{parts['video']}.{language}" if len(parts["language"]) == 2 else stem
    return Name(id, parts["video"], language)


def everyday_name(stem: str) -> Name:
    """Outside the corpora only two letters are a language, since `apple.pie.txt` names none."""
    parts = _NAME.fullmatch(stem)
    return name_of(stem) if parts and len(parts["language"]) == 2 else Name(stem, stem, None)


def caption_name(stem: str) -> Name:
    """yt-dlp may add to the language: `.en-orig`, the id of a track, or the language that it was translated from."""
    track = _TRACK.fullmatch(stem)
    if track and not _REGION.fullmatch(track["addition"]):
        from langcodes import tag_is_valid

        if tag_is_valid(track["language"]):
            return Name(stem, track["video"], track["language"])
    parts = _NAME.fullmatch(stem)
    is_downloaded = parts and parts["video"].endswith("]")  # After `Title [id]`, three letters are a language too.
    return name_of(stem) if is_downloaded else everyday_name(stem)


def read_name(file: TextFile, name: Name) -> Name:
    """`name`, with what the header above the first cue adds to it or puts in its place."""
    above_cues = file.text.partition("-->")[0]
    header = {key.lower(): _unquoted(value.strip()) for key, value in _HEADER.findall(above_cues)}
    if "document" in header:
        return Name(header["document"], header.get("video") or None, header.get("language") or None)
    languages = header.get("language", "").split()
    return name._replace(language=languages[0]) if languages and not name.language else name


def header_lines(name: Name, stem: str) -> list[str]:
    """What a file of this stem must say to be read under this name."""
    if name == name_of(stem):
        return []
    header = {"Document": name.id, "Video": name.video, "Language": name.language}
    return [f"{key}: {_quoted(value)}" for key, value in header.items() if value is not None]


def file_stems(ids: Iterable[str]) -> Iterator[str]:
    """A name for each document's file that stays in its folder, and differs from the others on any file system."""
    taken: set[str] = set()
    for id in ids:
        stem = id
        attempt = 0
        while not _is_plain(stem) or stem.casefold() in taken:
            readable = re.sub(r"[^A-Za-z0-9]+", "-", id)[:40].strip("-")
            digest = hashlib.sha256(f"{attempt} {id!a}".encode()).hexdigest()[:8]
            stem = f"{readable}_{digest}"
            attempt += 1
        taken.add(stem.casefold())
        yield stem


def _is_plain(text: str) -> bool:
    return bool(_PLAIN.fullmatch(text)) and unicodedata.is_normalized("NFC", text)


def _quoted(value: str) -> str:
    return value if _is_plain(value) else json.dumps(value).replace(">", r"\u003e")


def _unquoted(written: str) -> str:
    if not written.startswith('"'):
        return written
    try:
        return str(json.loads(written)).encode().decode()  # Encoding fails for half of a character.
    except ValueError:
        return written
