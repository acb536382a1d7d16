"""A file that has been read, and how its raw text becomes the documents that a model expects."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import islice

from features.language.cutting import cut_document
from features.language.english import ENGLISH
from features.language.genres import IN_STEPS, Genre, genre_of_text
from features.language.narration import sounds_spoken
from storage.document import TAKEN_FOR, Document
from storage.formats import limits
from storage.formats.passage import RawText
from storage.formats.prose import read_prose
from storage.formats.reader import Reader
from storage.formats.speech.transcript import has_turns
from storage.formats.textfile import EITHER, Expected, Skip, TextFile
from storage.formats.tokenizer import prose_document
from storage.formats.verbatim import on_own_string
from workflows.corpus.corpus import Corpus
from workflows.corpus.formats import PLAIN_TEXT, TRANSCRIPT

_SIGNS_PER_WORD = 3
"""Time lines and markup have more signs than words, so only a file with far more than a document's is refused."""


class Draft:
    """Holds what the reader gave. `string` is the caller's own, if the file is one, and offsets will then index it."""

    def __init__(
        self, file: TextFile, reader: Reader, guessed_encodings: Mapping[str, str], string: str | None = None
    ) -> None:
        self.stem = file.stem
        self._file = file
        self._reader = reader
        self._guessed_encodings = guessed_encodings
        self._string = string
        if reader.one_document:
            _refuse_too_many_words(file)
        # Plain text has no format that says how to read it, so it waits for the model too.
        self.contents = None if reader is PLAIN_TEXT else list(reader.read(file))

    def corpus(self, expected: Expected | None) -> Corpus:
        file = self._file
        file = replace(file, faults=list(file.faults), skipped=list(file.skipped), left_out=Counter(file.left_out))
        contents = _read_plain_text(file, expected) if self.contents is None else self.contents
        documents = []
        for content in contents:
            document = self._cut(content, file, expected) if isinstance(content, RawText) else content
            if document:
                file.require_short(document.id, len(document.words))
                documents.append(document)
        if self._string is not None and self.contents is None:
            documents = [on_own_string(document, self._string) for document in documents]

        faults = sorted(file.faults, key=lambda fault: fault.line)
        skipped = sorted(set(file.skipped), key=lambda skip: (skip.line or 0, skip.reason))
        if not documents:
            causes = [fault.message for fault in faults] + [skip.reason for skip in skipped if skip.line is None]
            cause = causes[0] if causes else f"read as {self._reader.name}, it has no words"
            skipped = [Skip(file.path, None, cause, may_be_document=True)]
        left_out = {name: count for name, count in file.left_out.items() if count}
        return Corpus(tuple(documents), tuple(faults), left_out, tuple(skipped), self._guessed_encodings)

    def _cut(self, raw: RawText, file: TextFile, expected: Expected | None) -> Document | None:
        """None, with a fault, if it has no words."""
        document = _cut_as_expected(raw, expected)
        if not document.words:
            causes = {
                "recipe": f"the recipe '{raw.id}' has no steps",
                "dialogue": "the transcript has no words",
                "prose": "the text has no words",
                "speech": "the captions have no text",
            }
            file.fault(raw.line, causes[raw.kind])
            return None
        word_starts = [start for start, _ in document.offsets]
        for (start, end), number, reason in raw.spare_lines:
            if bisect_left(word_starts, start) == bisect_left(word_starts, end):
                file.skip(number, reason)
        return document if self._string is None else on_own_string(document, self._string)


def _cut_as_expected(raw: RawText, expected: Expected | None) -> Document:
    """Where neither a model nor the format says whether the text has steps, its genre does."""
    if expected == EITHER:
        # Plain text was judged when it was read, and is prose only if it was found to be.
        genre = "prose" if raw.kind == "prose" else genre_of_text(raw)
        return cut_document(replace(raw, meta={**raw.meta, TAKEN_FOR: genre}), is_recipe=genre in IN_STEPS)
    if raw.kind != "speech":
        return cut_document(raw, is_recipe=raw.kind == "recipe")
    if expected:
        return cut_document(raw, is_recipe=expected == "recipe")
    return cut_document(raw, is_recipe=genre_of_text(raw) in IN_STEPS)


def _read_plain_text(file: TextFile, expected: Expected | None) -> Iterable[Document | RawText]:
    if expected == "document":
        return [prose_document(file.stem, file.text)]
    if expected == EITHER or (expected in ("recipe", None) and sounds_spoken(file.text.split())):
        genre = _genre_of_plain_text(file)
        if genre == "spoken recipe" and not has_turns(file.text, ENGLISH):
            return [replace(read_prose(file), kind="speech")]
        if genre in IN_STEPS:
            return PLAIN_TEXT.read(file)
    if expected in ("recipe", None):
        return PLAIN_TEXT.read(file)
    return TRANSCRIPT.read(file) if has_turns(file.text, ENGLISH) else [read_prose(file)]


def _genre_of_plain_text(file: TextFile) -> Genre:
    """Judged on all that the file says, since reading it as a recipe leaves out what seems to be no step."""
    return genre_of_text(read_prose(replace(file, skipped=[])))


def _refuse_too_many_words(file: TextFile) -> None:
    """Counting takes a moment, where reading such a file would take minutes."""
    most_of = {r"\w+": limits.DOCUMENT_WORDS, r"[^\w\s]": _SIGNS_PER_WORD * limits.DOCUMENT_WORDS}
    for part in (file, *file.beside.values()):
        for unit, most in most_of.items():
            if len(part.raw) > most and any(islice(re.finditer(unit, part.raw), most, None)):
                file.require_short(file.stem, most + 1)
