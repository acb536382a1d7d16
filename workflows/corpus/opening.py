"""From a file's bytes, or from a string, to a draft of its documents, or else to the reason why it has none."""

import mimetypes
import re
import unicodedata
from dataclasses import replace
from pathlib import PurePosixPath

from features.video.finding import VIDEO_SUFFIXES
from storage.errors import PipelineError
from storage.formats import limits
from storage.formats.decoding import decode, encoding_of, is_guess, tidy
from storage.formats.files import Entry
from storage.formats.reader import Reader
from storage.formats.textfile import Fault, Skip, TextFile
from workflows.corpus.corpus import Corpus
from workflows.corpus.drafts import Draft
from workflows.corpus.formats import NAME_THE_FORMAT, PLAIN_EXTENSIONS, READERS, Reading

_START_BYTES = 1 << 16

_PAPERWORK = re.compile(
    r"(?:[^\W_]+[-_])?(?:un)?(?:licen[cs]es?|read[-_]?me|copying)(?:[-_.].*)?"
    r"|(?:notice|changelog|requirements(?:[-_](?:dev|test))?|contributing|citation|makefile)(?:\.\w+)?",
    re.I,
)
_MEDIA = (*VIDEO_SUFFIXES, ".m4a", ".flac", ".ogg", ".wma", ".webp", ".part", ".ytdl", ".info.json", ".description")
"""With what a downloader leaves beside a video."""

_BACKUPS = (".bak", ".orig")
_VECTORS = (".npy", ".npz", ".h5", ".hdf5", ".parquet", ".safetensors", ".pt")
_PROGRAMS = (".py", ".sh", ".ipynb", ".toml", ".yaml", ".yml", ".conf", ".cfg", ".ini", ".log")
_OTHER_FILES = {"a backup": _BACKUPS, "vectors": _VECTORS, "a program, its settings or its log": _PROGRAMS}
_VIDEO_SIGN = re.compile(r"(?s).{0,4}ftyp|\x1aE")  # MP4 and Matroska, which downloaders may leave without a suffix
_TYPES = mimetypes.MimeTypes().types_map[True]  # Python's own table, so that every machine agrees.


def open_entry(entry: Entry, reading: Reading) -> Draft | Corpus:
    """A file that is not read gives an empty corpus, which says why."""
    owner = owner_of(entry, reading)
    if owner and not entry.alone:
        return Corpus(())  # It is read with its owner.
    entry = owner or entry
    if not entry.alone and _is_media(entry.name):
        return Corpus((), skipped=(Skip(entry.path, None, "media"),))
    start = _start_of_entry(entry, reading)
    is_paperwork = bool(_PAPERWORK.fullmatch(entry.name.name))
    reader = reading.choose(start, entry.name.stem, entry.extension, alone=entry.alone, is_paperwork=is_paperwork)
    if reader:
        return _open_as(entry, reader, reading)
    if entry.alone:
        raise _refusal(entry, start)
    return _passed_over(entry, start, reading)


def open_string(string: str, reading: Reading, *, stem: str, name: str = "the text") -> Draft:
    """Text in any format, which is in no file. `stem` names a document without an id, and `name` is for messages."""
    raw = tidy(string)
    if not raw.strip():
        raise PipelineError(f"{name.capitalize()} is empty. Give the text of a {reading.expected}.")
    if re.search(r"[\0\ud800-\udfff]", raw):
        raise PipelineError(f"{name.capitalize()} is binary, or broken Unicode. Give the text of a {reading.expected}.")
    reader = reading.choose(_start_of(raw), stem, "", alone=True)
    if not reader:
        raise PipelineError(f"{name.capitalize()} is in no known corpus format. {NAME_THE_FORMAT}")
    return Draft(TextFile(name, stem, raw, format_is_given=reading.format is not None), reader, {}, string)


def owner_of(entry: Entry, reading: Reading) -> Entry | None:
    """The file whose companion this one is."""
    for reader in reading.readers:
        if entry.extension in reader.companions:
            for extension in reader.extensions:
                if owner := entry.beside(extension):
                    return owner
    return None


def _start_of_entry(entry: Entry, reading: Reading) -> str:
    """Enough of a file to tell its format by. It may be cut anywhere, and need not be text at all."""
    data = entry.read(_START_BYTES)
    text = tidy(data.decode(reading.encoding or encoding_of(data), "replace"))
    if not text.strip():  # Its words may start further down.
        text = tidy(_decoded(entry, reading, {}))
    return _start_of(text)


def _start_of(text: str) -> str:
    return unicodedata.normalize("NFC", text.lstrip()[:_START_BYTES])


def _open_as(entry: Entry, reader: Reader, reading: Reading) -> Draft:
    guessed: dict[str, str] = {}
    text = _decoded(entry, reading, guessed)
    file = TextFile(entry.path, entry.name.stem, tidy(text), format_is_given=reading.format is not None)
    beside = {}
    for extension in reader.companions:
        if companion := entry.beside(extension):
            text = _decoded(companion, reading, guessed)
            # It shares the lists of faults and skips.
            beside[extension] = replace(file, path=companion.path, raw=tidy(text), verbatim=text)
    return Draft(replace(file, beside=beside), reader, guessed)


def _decoded(entry: Entry, reading: Reading, guessed: dict[str, str]) -> str:
    """The file's text. If its encoding is a guess, that is added to `guessed`."""
    if entry.size > limits.FILE_BYTES:
        raise PipelineError(f"{entry.path} is over {limits.FILE_BYTES >> 30} GiB. Split it into a folder of files.")
    data = entry.read(entry.size)
    encoding = reading.encoding or encoding_of(data)
    if not reading.encoding and is_guess(encoding):
        guessed[entry.path] = encoding
    return decode(data, entry.path, encoding)


def _why_unread(start: str) -> str:
    if not start.strip():
        return "empty"
    return "binary, and in no known corpus format" if "\0" in start else "in no known corpus format"


def _refusal(entry: Entry, start: str) -> PipelineError:
    """For a file that the user named, and that no reader takes."""
    message = f"{entry.path} is {_why_unread(start)}. {NAME_THE_FORMAT}"
    if start.strip() and "\0" not in start and entry.extension in PLAIN_EXTENSIONS:
        message += "\nIf it is a recipe in another language, put that in its name, as in suppe.de.txt."
    return PipelineError(message)


def _passed_over(entry: Entry, start: str, reading: Reading) -> Corpus:
    """The account of a file in a folder that no reader takes."""
    kind = _harmless_kind(entry, start)
    if kind:
        return Corpus((), skipped=(Skip(entry.path, None, kind),))
    cause = _why_unread(start)
    if reading.format is not None and start.strip():
        cause = f"not named or written as --format {reading.format} is"
    skip = Skip(entry.path, None, cause, may_be_document=True)
    if any(entry.extension in reader.extensions and not reader.needs_extension for reader in READERS):
        return Corpus((), faults=(Fault(entry.path, 1, f"the file is {cause}, and is left out"),), skipped=(skip,))
    return Corpus((), skipped=(skip,))


def _harmless_kind(entry: Entry, start: str) -> str | None:
    """What a file is, if it is surely no document."""
    if _PAPERWORK.fullmatch(entry.name.name):
        return "a read-me, a licence or the like"
    for kind, extensions in _OTHER_FILES.items():
        if entry.extension in extensions:
            return kind
    return "media" if "\0" in start and _VIDEO_SIGN.match(start) else None


def _is_media(name: PurePosixPath) -> bool:
    kind = _TYPES.get(name.suffix.lower(), "")
    return kind.startswith(("image/", "audio/", "video/")) or name.name.lower().endswith(_MEDIA)
