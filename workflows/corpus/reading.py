"""Read corpora in any format, which is told from each file's content."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import overload

from storage.document import Document
from storage.errors import PipelineError, counted, warn
from storage.formats import limits
from storage.formats.decoding import decode, glimpse, tidy
from storage.formats.files import Entry, entries, on_disk
from storage.formats.format import Format
from storage.formats.textfile import Expected, Fault, TextFile
from workflows.corpus.formats import FORMATS

Source = str | Path | Document | Iterable[str | Path | Document]

_GLIMPSE_BYTES = 1 << 16
_KNOWN = f"The formats are {', '.join(format.name for format in FORMATS)}."
_NAME_IT = "\nIf it is a recipe in another language, put that in its name, as in suppe.de.txt."
_PAPERWORK = re.compile(r"licen[cs]e|readme|copying|notice|changelog|requirements", re.I)


@dataclass(frozen=True, repr=False, eq=False)
class Corpus(Sequence[Document]):
    """Documents, with the faults that were found in their files. It equals any sequence of the same documents.

    `left_out` counts, by name, what the files hold and a document cannot, such as brat's events.
    """

    documents: tuple[Document, ...]
    faults: tuple[Fault, ...] = ()
    left_out: Mapping[str, int] = field(default_factory=dict)

    @overload
    def __getitem__(self, index: int) -> Document: ...
    @overload
    def __getitem__(self, index: slice) -> "Corpus": ...
    def __getitem__(self, index: int | slice) -> "Document | Corpus":
        return Corpus(self.documents[index]) if isinstance(index, slice) else self.documents[index]

    def __len__(self) -> int:
        return len(self.documents)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and self.documents == tuple(other)

    def __repr__(self) -> str:
        return f"<Corpus of {len(self)} documents, {len(self.faults)} faults>"


def read(source: Source, *, strict: bool = False) -> Corpus:
    """Read a file, a folder or a zip, or several of them; documents are passed through.

    What is sound in a faulty file is kept, and its faults are listed in `Corpus.faults`. `strict` refuses such a file.
    """
    if isinstance(source, Corpus) and not (strict and source.faults):
        return source  # Its faults were announced when it was read.
    return checked(read_unchecked(source), strict=strict)


def read_unchecked(source: Source) -> Corpus:
    """As `read`, for a caller that reports the faults itself."""
    if isinstance(source, Corpus):
        return source
    return join(map(read_one, [source] if isinstance(source, str | PathLike | Document) else each_once(source)))


def each_once(sources: Iterable[object]) -> list[object]:
    """Without the companions of files that are listed too, as a pattern such as `folder/*` lists both."""
    paths = [(each, Path(each) if isinstance(each, str | PathLike) else None) for each in sources]
    listed = {path for _, path in paths}
    return [each for each, path in paths if not path or main_file(path) == path or main_file(path) not in listed]


def main_file(path: Path) -> Path:
    """The file through which a path is read: itself, unless it is another's companion."""
    owner = os.path.isfile(path) and _owner(on_disk(path, path.parent))  # noqa: PTH113 - Path's raises for a long name
    return Path(owner.path) if owner else path


def checked(corpus: Corpus, *, strict: bool = False) -> Corpus:
    """Warn of a corpus's faults, or refuse them, and of what it lacks."""
    if faults := corpus.faults:
        count = f"{len(faults)} annotation fault{'s' * (len(faults) > 1)}"
        listing = "`pipeline check` lists every fault."
        if strict:
            raise PipelineError(f"{faults[0]}.\nStrict reading found {count}; {listing}")
        warn(f"{count}; all that is sound was kept. The first is {faults[0]}. {listing}")
    if corpus.left_out:
        warn(left_out_message(corpus.left_out))
    return corpus


def left_out_message(left_out: Mapping[str, int]) -> str:
    return f"Left out, since a document cannot hold them: {counted(left_out)}."


def join(parts: Iterable[Corpus]) -> Corpus:
    parts = list(parts)
    return Corpus(
        tuple(document for part in parts for document in part.documents),
        tuple(fault for part in parts for fault in part.faults),
        dict(sum((Counter(part.left_out) for part in parts), Counter())),
    )


def read_one(source: object, expected: Expected | None = None) -> Corpus:
    """A path or a document. With `expected`, a text file in no known format is taken for a recipe or a dialogue."""
    if isinstance(source, Document):
        return Corpus((source,))
    if isinstance(source, Corpus):
        return Corpus(source.documents)
    if not isinstance(source, str | PathLike):
        raise PipelineError(f"A corpus is made of paths and documents, not of {type(source).__name__}.")
    if source == "":
        raise PipelineError("The corpus path is empty. Give a corpus file, or a folder or zip of them.")
    path = Path(os.path.expanduser(source))  # noqa: PTH111 - Path's raises for a `~` that names no user
    return _not_empty(join(_read_files(path, expected)), str(source))


def read_string(text: str, expected: Expected, *, stem: str, name: str = "the text") -> Corpus:
    """Text in any format, which is in no file. `name` is for messages."""
    raw = tidy(text)
    if not raw.strip() or "\0" in raw or re.search(r"[\ud800-\udfff]", raw):
        cause = "binary, or broken Unicode" if raw.strip() else "empty"
        raise PipelineError(f"{name.capitalize()} is {cause}. Give the text of a {expected}.")
    start = unicodedata.normalize("NFC", raw[:_GLIMPSE_BYTES])
    format = _recognised(start, "", FORMATS) or _guessed(start, stem, expected, FORMATS)
    if not format:
        raise PipelineError(f"{name.capitalize()} is in no known corpus format. {_KNOWN}")
    return _not_empty(_parse(TextFile(name, stem, raw, expected=expected, verbatim=text), format), name.capitalize())


def _not_empty(corpus: Corpus, name: str) -> Corpus:
    if not corpus:
        raise PipelineError(f"{name} holds no documents. {f'{corpus.faults[0]}.' if corpus.faults else _KNOWN}")
    return corpus


def _read_files(path: Path, expected: Expected | None) -> Iterator[Corpus]:
    for entry in entries(path):
        if owner := _owner(entry):
            if not entry.alone:
                continue
            entry = owner
        start = unicodedata.normalize("NFC", glimpse(entry.read(_GLIMPSE_BYTES)))
        extension = entry.name.suffix.lower()
        named = entry.alone or not _PAPERWORK.match(entry.name.name)
        possible = [
            each for each in FORMATS if entry.alone or not each.vague or (named and extension in each.extensions)
        ]
        is_meant = entry.alone or (expected == "document" and named and extension == ".txt")
        guessing = [x for x in FORMATS if x.guesses and is_meant and extension in ("", ".text", *x.extensions)]
        if format := _recognised(start, extension, possible) or _guessed(start, entry.name.stem, expected, guessing):
            yield _parse(_load(entry, format, expected), format)
        elif entry.alone:
            cause = "in no known corpus format" if start.strip() else "empty"
            raise PipelineError(f"{path} is {cause}. {_KNOWN}{_NAME_IT if guessing and start.strip() else ''}")
        elif any(extension in format.extensions and not format.vague for format in FORMATS):
            # A licence or a video among the files is passed over, but what is named as a corpus must not vanish.
            yield Corpus((), (Fault(entry.path, 1, "the file is empty or in no known format, and is left out"),))
        elif expected and named and extension == ".txt":
            cause = f"the file does not look like a {expected}, and is left out; give it by name to resolve it"
            yield Corpus((), (Fault(entry.path, 1, cause),))


def _owner(entry: Entry) -> Entry | None:
    extensions = (x for format in FORMATS if entry.name.suffix.lower() in format.companions for x in format.extensions)
    return next(filter(None, map(entry.beside, extensions)), None)


def _recognised(start: str, extension: str, formats: Iterable[Format]) -> Format | None:
    return next((x for x in formats if (x.recognises(start) if x.recognises else extension in x.extensions)), None)


def _guessed(start: str, stem: str, expected: Expected | None, formats: Iterable[Format]) -> Format | None:
    return next((format for format in formats if format.guesses and format.guesses(start, stem, expected)), None)


def _load(entry: Entry, format: Format, expected: Expected | None) -> TextFile:
    file = TextFile(entry.path, entry.name.stem, tidy(_decoded(entry)), expected=expected)
    saved = {x: (other.path, _decoded(other)) for x in format.companions if (other := entry.beside(x))}
    beside = {x: replace(file, path=path, raw=tidy(text), verbatim=text) for x, (path, text) in saved.items()}
    return replace(file, beside=beside)


def _decoded(entry: Entry) -> str:
    if entry.size > limits.FILE_BYTES:
        raise PipelineError(f"{entry.path} is over {limits.FILE_BYTES >> 30} GiB. Split it into a folder of files.")
    return decode(entry.read(entry.size), entry.path)


def _parse(file: TextFile, format: Format) -> Corpus:
    def too_long(id: str) -> PipelineError:
        return PipelineError(f"{file.path}: '{id}' has over {limits.DOCUMENT_WORDS:,} words. Split it.")

    # Counting takes a moment, where parsing such a file would take minutes.
    for each in (file, *file.beside.values()) if format.single else ():
        if next(islice(re.finditer(r"\w+", each.raw), limits.DOCUMENT_WORDS, None), None):
            raise too_long(file.stem)
    documents = []
    for document in format.parse(file):
        if len(document.words) > limits.DOCUMENT_WORDS:
            raise too_long(document.id)
        documents.append(document)
    return Corpus(tuple(documents), tuple(sorted(file.faults, key=lambda fault: fault.line)), dict(+file.left_out))
