"""From a file's bytes to its documents, or to the reason why it has none."""

import re
import unicodedata
from dataclasses import replace
from itertools import islice

from storage.errors import PipelineError
from storage.formats import limits
from storage.formats.decoding import decode, encoding_of, is_guess, tidy
from storage.formats.files import Entry
from storage.formats.format import Format
from storage.formats.textfile import Fault, Skip, TextFile
from storage.formats.verbatim import on_own_string
from workflows.corpus.corpus import Corpus
from workflows.corpus.formats import FORMATS, NAME_THE_FORMAT, Reading
from workflows.corpus.other_files import PAPERWORK, is_media, other_kind

_START_BYTES = 1 << 16
_VIDEO = re.compile(r"(?s).{0,4}ftyp|\x1aE")  # MP4 and Matroska, which downloaders may leave without a suffix
_NAME_IT = "\nIf it is a recipe in another language, put that in its name, as in suppe.de.txt."
_SIGNS_PER_WORD = 3
"""Time lines and markup have more signs than words, so only a file with far more than a document's is refused."""


def read_entry(entry: Entry, reading: Reading) -> Corpus:
    if owner := owner_of(entry, reading):
        if not entry.alone:
            return Corpus(())
        entry = owner
    if not entry.alone and is_media(entry.name):
        return Corpus((), skipped=(Skip(entry.path, None, "media"),))
    start, extension, kind = _start(entry, reading), entry.name.suffix.lower(), other_kind(entry.name)
    if format := reading.choose(start, entry.name.stem, extension, alone=entry.alone, is_paperwork=kind == PAPERWORK):
        return _read_as(entry, format, reading)
    cause = "empty" if not start.strip() else "binary, and " * ("\0" in start) + "in no known corpus format"
    if entry.alone:
        is_text = start.strip() and "\0" not in start and extension in ("", ".text", ".txt", ".md")
        raise PipelineError(f"{entry.path} is {cause}. {NAME_THE_FORMAT}{_NAME_IT if is_text else ''}")
    if kind := kind or ("media" if "\0" in start and _VIDEO.match(start) else None):
        return Corpus((), skipped=(Skip(entry.path, None, kind),))
    if reading.format is not None and start.strip():
        cause = f"not named or written as --format {reading.format} is"
    is_named_as_corpus = any(extension in each.extensions and not each.vague for each in FORMATS)
    faults = (Fault(entry.path, 1, f"the file is {cause}, and is left out"),) * is_named_as_corpus
    return Corpus((), faults, skipped=(Skip(entry.path, None, cause, may_be_document=True),))


def read_string(text: str, reading: Reading, *, stem: str, name: str = "the text") -> Corpus:
    """Text in any format, which is in no file. `name` is for messages."""
    raw = tidy(text)
    if not raw.strip() or "\0" in raw or re.search(r"[\ud800-\udfff]", raw):
        cause = "binary, or broken Unicode" if raw.strip() else "empty"
        raise PipelineError(f"{name.capitalize()} is {cause}. Give the text of a {reading.expected}.")
    if not (format := reading.choose(_start_of(raw), stem, "", alone=True)):
        raise PipelineError(f"{name.capitalize()} is in no known corpus format. {NAME_THE_FORMAT}")
    file = TextFile(name, stem, raw, expected=reading.expected, format_is_given=bool(reading.format))
    corpus = not_empty(_parse(file, format), name.capitalize())
    if format.name == "jsonl":
        return corpus
    return replace(corpus, documents=tuple(on_own_string(each, text) if each.text else each for each in corpus))


def not_empty(corpus: Corpus, name: str) -> Corpus:
    if not corpus:
        causes = [*corpus.faults, *corpus.unread]
        cause = f"{causes[0]}. " if causes else ""
        advice = "" if "--format" in cause else NAME_THE_FORMAT
        raise PipelineError(f"{name} holds no documents. {cause}{advice}".rstrip())
    return corpus


def owner_of(entry: Entry, reading: Reading) -> Entry | None:
    """The file whose companion this one is."""
    suffix = entry.name.suffix.lower()
    extensions = (x for format in reading.formats if suffix in format.companions for x in format.extensions)
    return next(filter(None, map(entry.beside, extensions)), None)


def _start(entry: Entry, reading: Reading) -> str:
    """Enough of a file to tell its format by. It may be cut anywhere, and need not be text at all."""
    data = entry.read(_START_BYTES)
    text = tidy(data.decode(reading.encoding or encoding_of(data), "replace"))
    return _start_of(text if text.strip() else tidy(_decoded(entry, reading)[0]))


def _start_of(text: str) -> str:
    return unicodedata.normalize("NFC", text.lstrip()[:_START_BYTES])


def _decoded(entry: Entry, reading: Reading) -> tuple[str, str]:
    """The text and its encoding."""
    if entry.size > limits.FILE_BYTES:
        raise PipelineError(f"{entry.path} is over {limits.FILE_BYTES >> 30} GiB. Split it into a folder of files.")
    data = entry.read(entry.size)
    encoding = reading.encoding or encoding_of(data)
    return decode(data, entry.path, encoding), encoding


def _read_as(entry: Entry, format: Format, reading: Reading) -> Corpus:
    guessed = {}

    def load(each: Entry, *, verbatim: bool) -> str:
        text, encoding = _decoded(each, reading)
        if is_guess(encoding) and not reading.encoding:
            guessed[each.path] = encoding
        return text if verbatim else tidy(text)

    file = TextFile(
        entry.path,
        entry.name.stem,
        load(entry, verbatim=False),
        expected=reading.expected,
        format_is_given=bool(reading.format),
    )
    saved = {x: (other.path, load(other, verbatim=True)) for x in format.companions if (other := entry.beside(x))}
    beside = {x: replace(file, path=path, raw=tidy(text), verbatim=text) for x, (path, text) in saved.items()}
    return replace(_parse(replace(file, beside=beside), format), guessed_encodings=guessed)


def _parse(file: TextFile, format: Format) -> Corpus:
    # Counting takes a moment, where parsing such a file would take minutes.
    for each in (file, *file.beside.values()) if format.single else ():
        for unit, most in ((r"\w+", limits.DOCUMENT_WORDS), (r"[^\w\s]", _SIGNS_PER_WORD * limits.DOCUMENT_WORDS)):
            if len(each.raw) > most and next(islice(re.finditer(unit, each.raw), most, None), None):
                file.require_short(file.stem, most + 1)
    documents = []
    for document in format.parse(file):
        file.require_short(document.id, len(document.words))
        documents.append(document)
    faults = tuple(sorted(file.faults, key=lambda fault: fault.line))
    skipped = sorted(set(file.skipped), key=lambda skip: (skip.line or 0, skip.reason))
    if not documents:
        causes = [*(x.message for x in faults), *(x.reason for x in skipped if x.line is None)]
        cause = causes[0] if causes else f"read as {format.name}, it has no words"
        skipped = [Skip(file.path, None, cause, may_be_document=True)]
    return Corpus(tuple(documents), faults, dict(+file.left_out), tuple(skipped))
