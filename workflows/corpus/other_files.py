"""Files that lie among a corpus's and are no documents, told by their names."""

import mimetypes
import re
from pathlib import PurePosixPath

from features.video.finding import VIDEO_SUFFIXES

PAPERWORK = "a read-me, a licence or the like"

_PAPERWORK = re.compile(
    r"(?:[^\W_]+[-_])?(?:un)?(?:licen[cs]es?|read[-_]?me|copying)(?:[-_.].*)?"
    r"|(?:notice|changelog|requirements(?:[-_](?:dev|test))?|contributing|citation|makefile)(?:\.\w+)?",
    re.I,
)
_MEDIA = (*VIDEO_SUFFIXES, ".m4a", ".flac", ".ogg", ".wma", ".webp", ".part", ".ytdl", ".info.json", ".description")
_VECTORS = (".npy", ".npz", ".h5", ".hdf5", ".parquet", ".safetensors", ".pt")
_PROGRAMS = (".py", ".sh", ".ipynb", ".toml", ".yaml", ".yml", ".conf", ".cfg", ".ini", ".log")
_TYPES = mimetypes.MimeTypes()  # Python's own table, so that every machine agrees.


def is_media(name: PurePosixPath) -> bool:
    """With what a downloader leaves beside a video."""
    kind = _TYPES.types_map[True].get(name.suffix.lower(), "")
    return kind.startswith(("image/", "audio/", "video/")) or name.name.lower().endswith(_MEDIA)


def other_kind(name: PurePosixPath) -> str | None:
    """None if the file may be a document."""
    suffix = name.suffix.lower()
    if _PAPERWORK.fullmatch(name.name):
        return PAPERWORK
    if suffix in (".bak", ".orig"):
        return "a backup"
    return "vectors" if suffix in _VECTORS else "a program, its settings or its log" if suffix in _PROGRAMS else None
