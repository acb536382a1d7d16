"""What a model is asked to resolve: a corpus, strings of text, or the paths of a command line."""

import sys
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from storage.document import Document
from storage.errors import PipelineError, name_some, warn
from storage.formats import limits
from storage.formats.decoding import decode, encoding_of, is_guess, tidy
from storage.formats.passage import RawText
from storage.formats.textfile import Expected
from workflows.corpus.corpus import Corpus, checked, join
from workflows.corpus.drafts import Draft
from workflows.corpus.formats import Reading
from workflows.corpus.opening import open_string
from workflows.corpus.reading import Source, finish, not_empty, open_path, read_unchecked, without_companions

_STANDARD_INPUT = Path("-")
_STANDARD_INPUT_NAME = "standard input"
_STANDARD_INPUT_STEM = "stdin"


def read_given(source: Source, expected: Expected, format: str | None = None, encoding: str | None = None) -> Corpus:
    """Like `read`, but a file in no known format is taken for what the model expects. A string is always a path."""
    if isinstance(source, Corpus):
        return source
    return _announced(read_unchecked(source, Reading(format, encoding, expected)), expected)


def read_texts(texts: str | Iterable[str], expected: Expected, format: str | None = None) -> Corpus:
    """One document for each string, whose `offsets` index that string. No file is opened."""
    reading = Reading(format, None, expected)
    if isinstance(texts, str):
        return _announced(_read_text(texts, reading, expected), expected)
    parts = [_read_text(text, reading, f"{expected}-{number}") for number, text in enumerate(texts, 1)]
    return _announced(join(parts), expected)


def _read_text(text: object, reading: Reading, stem: str) -> Corpus:
    if not isinstance(text, str):
        raise PipelineError(f"A text must be a string, not {type(text).__name__}. Give files to `predict`.")
    corpus = not_empty(open_string(text, reading, stem=stem).corpus(reading.expected), "The text")
    if len(corpus) > 1:
        raise PipelineError(
            f"The text holds {len(corpus)} documents. Give a string for each, or save it and give `predict` the file."
        )
    return corpus


class Outline(NamedTuple):
    """What can be told of a document before it is cut into words. A dialogue has clusters or several speakers."""

    id: str
    is_dialogue: bool


class InputFiles:
    """The paths of a command line, of which `-` is standard input, read once and not yet cut into words.

    So a model can be chosen by their `outlines`, and then be given its `corpus`. Give `expected` if it is known.
    """

    def __init__(
        self, paths: Sequence[Path], format: str | None, encoding: str | None, expected: Expected = "recipe"
    ) -> None:
        self._reading = Reading(format, encoding, expected)
        self._opened: dict[Path, list[Draft | Corpus]] = {}
        for path in without_companions(dict.fromkeys(paths)):
            is_piped = path == _STANDARD_INPUT
            self._opened[path] = self._open_standard_input() if is_piped else list(open_path(path, self._reading))

    def outlines(self) -> list[Outline]:
        outlines = []
        for parts in self._opened.values():
            for part in parts:
                if isinstance(part, Draft):
                    outlines += _outlines(part)
        return outlines

    def corpus(self, expected: Expected) -> Corpus:
        """A file without a document is skipped, as in a folder, unless all are."""
        parts = []
        for path, opened in self._opened.items():
            part = finish(opened, expected)
            if path == _STANDARD_INPUT:
                part = _renamed(not_empty(part, _STANDARD_INPUT_NAME.capitalize()), expected)
            parts.append(part if part.unread else not_empty(part, str(path)))
        corpus = not_empty(join(parts), str(next(iter(self._opened))))
        repeated = [id for id, count in Counter(document.id for document in corpus).items() if count > 1]
        if repeated:
            warn(f"Several documents have the id {name_some(repeated)}, which `score` refuses. Rename their files.")
        return _announced(corpus, expected)

    def _open_standard_input(self) -> list[Draft | Corpus]:
        data = sys.stdin.buffer.read(limits.FILE_BYTES + 1)
        if len(data) > limits.FILE_BYTES or data.startswith(b"PK\3\4"):
            raise PipelineError(f"Standard input is a zip or over {limits.FILE_BYTES >> 30} GiB. Give a path instead.")
        encoding = self._reading.encoding or encoding_of(data)
        text = unicodedata.normalize("NFC", tidy(decode(data, _STANDARD_INPUT_NAME, encoding)))
        guessed = {_STANDARD_INPUT_NAME: encoding} if is_guess(encoding) and not self._reading.encoding else {}
        draft = open_string(text, self._reading, stem=_STANDARD_INPUT_STEM, name=_STANDARD_INPUT_NAME)
        return [draft, Corpus((), guessed_encodings=guessed)]


def _outlines(draft: Draft) -> list[Outline]:
    if draft.contents is None:  # Plain text, which is read only once the model is known.
        return [Outline(draft.stem, is_dialogue=False)]
    return [Outline(content.id, _is_dialogue(content)) for content in draft.contents]


def _is_dialogue(content: Document | RawText) -> bool:
    if isinstance(content, RawText):
        return len(content.speakers) > 1
    return not content.links and (bool(content.clusters) or _has_several_speakers(content))


def _has_several_speakers(document: Document) -> bool:
    return len({sentence.speaker for sentence in document.sentences} - {None}) > 1


def _renamed(corpus: Corpus, expected: Expected) -> Corpus:
    """Piped text has no name, and is called by what it is taken for."""
    documents = []
    for document in corpus:
        if document.id == _STANDARD_INPUT_STEM:
            video = expected if document.video else None
            document = replace(document, id=expected, video=video)
        documents.append(document)
    return replace(corpus, documents=tuple(documents))


def _announced(corpus: Corpus, expected: Expected) -> Corpus:
    talks = [document.id for document in corpus if _has_several_speakers(document)]
    if talks and expected == "recipe":
        warn(f"The model resolves recipes, but there are several speakers in {name_some(talks)}. Give another --model.")
    return checked(corpus)
