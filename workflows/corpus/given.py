"""What a model is asked to resolve: a corpus, strings of text, or the paths of a command line."""

import sys
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from features.language.genres import IN_STEPS, genre_of, is_cooking
from storage.document import Document
from storage.errors import PipelineError, name_some, warn
from storage.formats import limits
from storage.formats.decoding import decode, encoding_of, is_guess, tidy
from storage.formats.textfile import EITHER, Expected
from workflows.corpus.corpus import Corpus, checked, join
from workflows.corpus.formats import Reading
from workflows.corpus.opening import open_string
from workflows.corpus.reading import Source, finish, not_empty, open_path, parts_of, read_part, without_companions
from workflows.corpus.videos import Listener, read_with_videos

_STANDARD_INPUT = Path("-")
_STANDARD_INPUT_NAME = "standard input"
_NAMELESS = "nameless-text"


def read_given(
    source: Source,
    expected: Expected,
    format: str | None = None,
    encoding: str | None = None,
    listener: Listener | None = None,
) -> Corpus:
    """Like `read`, but a file in no known format is taken for what the model expects. A `listener` reads videos."""
    reading = Reading(format, encoding, expected)
    corpus = read_with_videos(parts_of(source), partial(read_part, reading=reading), reading, listener)
    return _announced(corpus, expected)


def read_texts(texts: str | Iterable[str], expected: Expected, format: str | None = None) -> Corpus:
    """One document for each string, whose `offsets` index that string. No file is opened."""
    reading = Reading(format, None, expected)
    if isinstance(texts, str):
        return _announced(_read_text(texts, reading, ""), expected)
    parts = [_read_text(text, reading, f"-{number}") for number, text in enumerate(texts, 1)]
    return _announced(join(parts), expected)


def read_inputs(
    paths: Sequence[Path],
    expected: Expected,
    format: str | None,
    encoding: str | None,
    listener: Listener | None = None,
) -> Corpus:
    """The paths of a command line, of which `-` is standard input.

    A file without a document is skipped, as in a folder, unless all are.
    """
    reading = Reading(format, encoding, expected)
    paths = without_companions(dict.fromkeys(paths))
    corpus = not_empty(read_with_videos(paths, partial(_read_input, reading=reading), reading, listener), str(paths[0]))
    repeated = [id for id, count in Counter(document.id for document in corpus).items() if count > 1]
    if repeated:
        warn(f"Several documents have the id {name_some(repeated)}, which `score` refuses. Rename their files.")
    return _announced(corpus, expected)


def _read_input(path: Path, reading: Reading) -> Corpus:
    if path == _STANDARD_INPUT:
        return _read_standard_input(reading)
    corpus = finish(open_path(path, reading), reading.expected)
    return corpus if corpus.unread else not_empty(corpus, str(path))


def _read_text(text: object, reading: Reading, id_ending: str) -> Corpus:
    if not isinstance(text, str):
        raise PipelineError(f"A text must be a string, not {type(text).__name__}. Give files to `predict`.")
    corpus = not_empty(open_string(text, reading, stem=_NAMELESS).corpus(reading.expected), "The text")
    if len(corpus) > 1:
        raise PipelineError(
            f"The text holds {len(corpus)} documents. Give a string for each, or save it and give `predict` the file."
        )
    return _named(corpus, reading, id_ending)


def _read_standard_input(reading: Reading) -> Corpus:
    data = sys.stdin.buffer.read(limits.FILE_BYTES + 1)
    if len(data) > limits.FILE_BYTES or data.startswith(b"PK\3\4"):
        raise PipelineError(f"Standard input is a zip or over {limits.FILE_BYTES >> 30} GiB. Give a path instead.")
    encoding = reading.encoding or encoding_of(data)
    text = unicodedata.normalize("NFC", tidy(decode(data, _STANDARD_INPUT_NAME, encoding)))
    guessed = {_STANDARD_INPUT_NAME: encoding} if is_guess(encoding) and not reading.encoding else {}
    draft = open_string(text, reading, stem=_NAMELESS, name=_STANDARD_INPUT_NAME)
    corpus = not_empty(draft.corpus(reading.expected), _STANDARD_INPUT_NAME.capitalize())
    return replace(_named(corpus, reading, ""), guessed_encodings=guessed)


def _is_talk(document: Document) -> bool:
    has_several_speakers = len({sentence.speaker for sentence in document.sentences} - {None}) > 1
    return has_several_speakers and not is_cooking(document)


def _named(corpus: Corpus, reading: Reading, id_ending: str) -> Corpus:
    """Text that is in no file has no name, and is called by what it is taken for."""
    documents = []
    for document in corpus:
        if document.id.startswith(_NAMELESS):
            name = f"{_kind_of(document, reading)}{id_ending}{document.id.removeprefix(_NAMELESS)}"
            document = replace(document, id=name, video=name if document.video else None)
        documents.append(document)
    return replace(corpus, documents=tuple(documents))


def _kind_of(document: Document, reading: Reading) -> str:
    if reading.expected != EITHER:
        return str(reading.expected)
    return "recipe" if genre_of(document) in IN_STEPS else "dialogue"


def _announced(corpus: Corpus, expected: Expected) -> Corpus:
    talks = [document.id for document in corpus if expected == "recipe" and _is_talk(document)]
    if talks:
        warn(f"The model resolves recipes, but there are several speakers in {name_some(talks)}. Give another --model.")
    return checked(corpus)
