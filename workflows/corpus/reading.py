"""Read corpora in any format, which is told from each file's content."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import product
from os import PathLike
from pathlib import Path
from typing import TypeVar

from storage.document import Document
from storage.errors import PipelineError
from storage.formats.files import entries, on_disk
from storage.formats.textfile import Expected, Skip
from workflows.corpus.corpus import Corpus, checked, join
from workflows.corpus.drafts import Draft
from workflows.corpus.formats import NAME_THE_FORMAT, Reading
from workflows.corpus.opening import open_entry, owner_of

Source = str | Path | Document | Iterable[str | Path | Document]

_Given = TypeVar("_Given")


def read(source: Source, *, strict: bool = False, format: str | None = None, encoding: str | None = None) -> Corpus:
    """Read a file, a folder or a zip, or a list of them. A string is always a path, and documents are passed through.

    What is sound in a faulty file is kept, and its faults are listed in `Corpus.faults`. `strict` refuses such a file.
    `format` and `encoding` say what the files are, in place of recognition. A format is given by its name, by one of
    its extensions, or as `FILE.py:Class` for a `Reader` of your own.
    """
    if isinstance(source, Corpus) and not (strict and source.faults):
        return source  # Its faults were announced when it was read.
    return checked(read_unchecked(source, Reading(format, encoding)), strict=strict)


def read_unchecked(source: Source, reading: Reading) -> Corpus:
    """As `read`, for a caller that reports the faults itself."""
    if isinstance(source, Corpus):
        return source
    return join(read_part(part, reading) for part in parts_of(source))


def read_excluded(source: Source, *, format: str | None, encoding: str | None) -> Corpus:
    """As `read_either_way`, with the warnings of `read`."""
    return checked(read_either_way(source, format=format, encoding=encoding))


def read_either_way(source: Source, *, format: str | None, encoding: str | None) -> Corpus:
    """A corpus that is only compared with another, whose `format` and `encoding` it may or may not share.

    It holds the documents of every way to read it. A misread one matches nothing, but a missed one would be a leak.
    """
    if isinstance(source, Corpus):
        return source
    ways = dict.fromkeys(product((format, None), (encoding, None)))
    readings = [Reading(*way) for way in ways]
    return join(_read_part_in_all_ways(part, readings) for part in parts_of(source))


def _read_part_in_all_ways(part: object, readings: Iterable[Reading]) -> Corpus:
    """Its faults and skips are those of the reading that fits best: it finds most, with the fewest faults."""
    corpora, errors = [], []
    for reading in readings:
        try:
            corpora.append(read_part(part, reading))
        except PipelineError as error:
            errors.append(error)
    if not corpora:
        raise errors[0]
    distinct = {(document.id, document.video, document.words): document for document in join(corpora)}
    best = max(corpora, key=lambda corpus: (len(corpus), -len(corpus.faults)))
    return replace(best, documents=tuple(distinct.values()))


def parts_of(source: Source) -> Sequence[object]:
    return [source] if isinstance(source, str | PathLike | Document) else without_companions(source)


def read_part(part: object, reading: Reading) -> Corpus:
    """One path, document or corpus of a `Source`."""
    if isinstance(part, Document):
        return Corpus((part,))
    if isinstance(part, Corpus):
        return Corpus(part.documents)
    if not isinstance(part, str | PathLike):
        raise PipelineError(f"A corpus is made of paths and documents, not of {type(part).__name__}.")
    if part == "":
        raise PipelineError("The corpus path is empty. Give a corpus file, or a folder or zip of them.")
    return not_empty(finish(open_path(part, reading), reading.expected), str(part))


def open_path(path: str | PathLike[str], reading: Reading) -> Iterator[Draft | Corpus]:
    """A draft of each file that a path stands for, and an account of those that are not read."""
    skipped: list[Skip] = []
    expanded = Path(os.path.expanduser(path))  # noqa: PTH111 - Path's raises for a `~` that names no user
    for entry in entries(expanded, skipped):
        yield open_entry(entry, reading)
    yield Corpus((), skipped=tuple(sorted(skipped, key=str)))


def finish(opened: Iterable[Draft | Corpus], expected: Expected | None) -> Corpus:
    """Cut the drafts into documents, and join all into one corpus."""
    return join(part.corpus(expected) if isinstance(part, Draft) else part for part in opened)


def not_empty(corpus: Corpus, name: str) -> Corpus:
    if corpus:
        return corpus
    causes = [*corpus.faults, *corpus.unread]
    message = f"{name} holds no documents. {causes[0]}." if causes else f"{name} holds no documents."
    raise PipelineError(message if "--format" in message else f"{message} {NAME_THE_FORMAT}")


def without_companions(parts: Iterable[_Given]) -> list[_Given]:
    """Leave out the companions of files that are listed too, as a pattern such as `folder/*` lists both."""
    parts = list(parts)
    listed = {Path(part) for part in parts if isinstance(part, str | PathLike)}
    companions = {path for path in listed if main_file(path) != path and main_file(path) in listed}
    return [part for part in parts if not (isinstance(part, str | PathLike) and Path(part) in companions)]


def main_file(path: Path) -> Path:
    """The file through which a path is read: itself, unless it is another's companion."""
    if not os.path.isfile(path):  # noqa: PTH113 - Path's raises for a long name
        return path
    owner = owner_of(on_disk(path, path.parent), Reading())
    return Path(owner.path) if owner else path
