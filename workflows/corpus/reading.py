"""Read corpora in any format, which is told from each file's content."""

import os
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from storage.document import Document
from storage.errors import PipelineError
from storage.formats.files import entries, on_disk
from storage.formats.textfile import Skip
from workflows.corpus.corpus import Corpus, checked, join
from workflows.corpus.formats import Reading
from workflows.corpus.parsing import not_empty, owner_of, read_entry

Source = str | Path | Document | Iterable[str | Path | Document]


def read(source: Source, *, strict: bool = False, format: str | None = None, encoding: str | None = None) -> Corpus:
    """Read a file, a folder or a zip, or several of them; documents are passed through.

    What is sound in a faulty file is kept, and its faults are listed in `Corpus.faults`. `strict` refuses such a file.
    `format` and `encoding` say what the files are, in place of recognition.
    """
    if isinstance(source, Corpus) and not (strict and source.faults):
        return source  # Its faults were announced when it was read.
    return checked(read_unchecked(source, Reading(format, encoding)), strict=strict)


def read_unchecked(source: Source, reading: Reading) -> Corpus:
    """As `read`, for a caller that reports the faults itself."""
    if isinstance(source, Corpus):
        return source
    sources = [source] if isinstance(source, str | PathLike | Document) else each_once(source)
    return join(read_one(each, reading) for each in sources)


def each_once(sources: Iterable[object]) -> list[object]:
    """Without the companions of files that are listed too, as a pattern such as `folder/*` lists both."""
    paths = [(each, Path(each) if isinstance(each, str | PathLike) else None) for each in sources]
    listed = {path for _, path in paths}
    return [each for each, path in paths if not path or main_file(path) == path or main_file(path) not in listed]


def main_file(path: Path) -> Path:
    """The file through which a path is read: itself, unless it is another's companion."""
    is_file = os.path.isfile(path)  # noqa: PTH113 - Path's raises for a long name
    owner = is_file and owner_of(on_disk(path, path.parent), Reading())
    return Path(owner.path) if owner else path


def read_one(source: object, reading: Reading, *, may_be_empty: bool = False) -> Corpus:
    """A path or a document."""
    if isinstance(source, Document):
        return Corpus((source,))
    if isinstance(source, Corpus):
        return Corpus(source.documents)
    if not isinstance(source, str | PathLike):
        raise PipelineError(f"A corpus is made of paths and documents, not of {type(source).__name__}.")
    if source == "":
        raise PipelineError("The corpus path is empty. Give a corpus file, or a folder or zip of them.")
    path = Path(os.path.expanduser(source))  # noqa: PTH111 - Path's raises for a `~` that names no user
    skipped: list[Skip] = []
    parts = [read_entry(entry, reading) for entry in entries(path, skipped)]
    corpus = join([*parts, Corpus((), skipped=tuple(sorted(skipped, key=str)))])
    return corpus if may_be_empty and corpus.unread else not_empty(corpus, str(source))
