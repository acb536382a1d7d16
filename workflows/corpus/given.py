"""What a model is asked to resolve: a corpus, or the text itself."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO

from features.language.plain import wording
from storage.document import Document
from storage.errors import PipelineError, name_some, warn
from storage.formats import limits
from storage.formats.decoding import CODE_PAGES, decode, encoding_of, tidy
from storage.formats.textfile import Expected
from workflows.corpus.corpus import Corpus, checked, join
from workflows.corpus.formats import Reading
from workflows.corpus.parsing import not_empty, read_string
from workflows.corpus.reading import Source, each_once, read_one

_PATH = re.compile(r"\A(?:[~.]*/|[A-Za-z]:\\)|\.[A-Za-z]\w{0,9}\Z|[/\\]\Z")


def read_given(source: Source, expected: Expected, format: str | None = None, encoding: str | None = None) -> Corpus:
    """Like `read`, but a string may be text, and text in no known format is taken for what the model expects."""
    if isinstance(source, Corpus):
        return source
    reading = Reading(format, encoding, expected)
    if isinstance(source, str | os.PathLike | Document):
        return _announced(_read_item(source, reading, expected), expected)
    parts = (_read_item(item, reading, f"{expected}-{number}") for number, item in enumerate(each_once(source), 1))
    return _announced(join(parts), expected)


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
    guessed = {name: used} if used in CODE_PAGES and not encoding else {}
    return _announced(replace(corpus, guessed_encodings=guessed), expected)


def _announced(corpus: Corpus, expected: Expected) -> Corpus:
    talks = [each.id for each in corpus if len({sentence.speaker for sentence in each.sentences} - {None}) > 1]
    if talks and expected == "recipe":
        warn(f"The model resolves recipes, but there are several speakers in {name_some(talks)}. Give another --model.")
    return checked(corpus)


def _read_item(item: object, reading: Reading, stem: str) -> Corpus:
    if isinstance(item, str) and item and not _exists(item):
        if _is_text(item):
            return read_string(item, reading, stem=stem)
        if (" " in item or item.rstrip(".!").isalpha()) and not _PATH.search(item):
            raise PipelineError(f"{item} does not exist. If it is text and not a path, end it with a line break.")
    return read_one(item, reading)


def _is_text(string: str) -> bool:
    """A mistyped path must not be resolved as a recipe, so a single line has to read as a sentence."""
    if "\n" in string or "\r" in string:
        return True
    words = string.split()
    if _PATH.search(string) or ("/" in string and _exists(string.partition("/")[0])):
        return False
    if len(words) < 2:
        return string.endswith(("。", "！", "？"))
    speaks = wording.holds_action(string) or ": " in string
    return wording.is_closed(string) or (len(words) > 2 and speaks) or (len(words) > 5 and "/" not in string)


def _exists(path: str) -> bool:
    # Path's own methods raise for a long text, and for a `~` that names no user.
    return "\n" not in path and "\0" not in path and os.path.lexists(os.path.expanduser(path))  # noqa: PTH111
