"""What a model is asked to resolve: files, standard input, or strings of text."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO

from storage.errors import PipelineError, name_some, warn
from storage.formats import limits
from storage.formats.decoding import decode, encoding_of, is_guess, tidy
from storage.formats.textfile import Expected
from workflows.corpus.corpus import Corpus, checked, join
from workflows.corpus.formats import Reading
from workflows.corpus.parsing import not_empty, read_string
from workflows.corpus.reading import Source, each_once, read_one, read_unchecked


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
    corpus = read_string(text, reading, stem=stem)
    if len(corpus) > 1:
        raise PipelineError(
            f"The text holds {len(corpus)} documents. Give a string for each, or save it and give `predict` the file."
        )
    return corpus


def read_paths(paths: Sequence[Path], expected: Expected, format: str | None, encoding: str | None) -> Corpus:
    """A file without a document is skipped, as in a folder, unless all are."""
    reading = Reading(format, encoding, expected)
    corpus = not_empty(join(read_one(each, reading, may_be_empty=True) for each in each_once(paths)), str(paths[0]))
    if twice := [id for id, count in Counter(each.id for each in corpus).items() if count > 1]:
        warn(f"Several documents have the id {name_some(twice)}, which `score` refuses. Rename their files.")
    return _announced(corpus, expected)


def read_stream(
    stream: IO[bytes], expected: Expected, format: str | None = None, encoding: str | None = None
) -> Corpus:
    """Standard input."""
    reading, name, data = Reading(format, encoding, expected), "standard input", stream.read(limits.FILE_BYTES + 1)
    if len(data) > limits.FILE_BYTES or data.startswith(b"PK\3\4"):
        raise PipelineError(f"Standard input is a zip or over {limits.FILE_BYTES >> 30} GiB. Give a path instead.")
    used = encoding or encoding_of(data)
    corpus = read_string(
        unicodedata.normalize("NFC", tidy(decode(data, name, used))), reading, stem=expected, name=name
    )
    guessed = {name: used} if is_guess(used) and not encoding else {}
    return _announced(replace(corpus, guessed_encodings=guessed), expected)


def _announced(corpus: Corpus, expected: Expected) -> Corpus:
    talks = [each.id for each in corpus if len({sentence.speaker for sentence in each.sentences} - {None}) > 1]
    if talks and expected == "recipe":
        warn(f"The model resolves recipes, but there are several speakers in {name_some(talks)}. Give another --model.")
    return checked(corpus)
