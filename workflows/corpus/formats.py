"""The list of corpus formats, a user's own ones, and the choice of the one that reads a file."""

import inspect
import re
from collections.abc import Sequence
from typing import TypeVar, cast

from features.language.english import ENGLISH
from features.language.identification import unless_english
from storage.document import Document
from storage.errors import PipelineError, unknown
from storage.formats.brat.reading import BratReader
from storage.formats.brat.writing import BratWriter
from storage.formats.columns.conll2012 import Conll2012Reader, Conll2012Writer
from storage.formats.columns.conllua import ConlluaReader, ConlluaWriter
from storage.formats.columns.corefud import CorefudReader, CorefudWriter
from storage.formats.columns.flow_graphs import FlowGraphReader
from storage.formats.decoding import check_encoding
from storage.formats.jsonl import JsonlReader, JsonlWriter
from storage.formats.link_lines import LinkLinesReader, LinkLinesWriter
from storage.formats.naming import everyday_name
from storage.formats.reader import Reader
from storage.formats.recipe_text.cooklang import CooklangReader
from storage.formats.recipe_text.markup import is_page
from storage.formats.recipe_text.page import PageReader
from storage.formats.recipe_text.table import RecipeTableReader
from storage.formats.recipe_text.text import RecipeTextReader, may_be_prose
from storage.formats.recipe_vtt.arguments import RELATIONS
from storage.formats.recipe_vtt.reading import RecipeVttReader
from storage.formats.recipe_vtt.writing import RecipeVttWriter
from storage.formats.speech.captions import CaptionReader
from storage.formats.speech.meet import MeetReader
from storage.formats.speech.timed_data import SubtitleReader, TimedTableReader
from storage.formats.speech.timed_json import TimedJsonReader
from storage.formats.speech.transcript import TranscriptReader
from storage.formats.speech.turns import TurnReader
from storage.formats.textfile import EITHER, Expected
from storage.formats.video_captions import DenseCaptionReader, YouCook2Reader
from storage.formats.writer import FileWriter, FolderWriter, Writer
from storage.plugins import installed_plugins, load_plugin

TRANSCRIPT = TranscriptReader(ENGLISH)
PLAIN_TEXT = RecipeTextReader(ENGLISH)
"""It also takes text in no format, which a model for other things than recipes then has read in its own way."""

READERS: tuple[Reader, ...] = (
    BratReader(),
    PageReader(ENGLISH),
    YouCook2Reader(),
    DenseCaptionReader(),
    TimedJsonReader(ENGLISH),
    TimedTableReader(ENGLISH),
    LinkLinesReader(),
    JsonlReader(),
    FlowGraphReader(),
    Conll2012Reader(),
    ConlluaReader(),
    CorefudReader(),
    RecipeTableReader(ENGLISH),
    RecipeVttReader(),
    SubtitleReader(ENGLISH),
    CaptionReader(ENGLISH),
    MeetReader(),
    TurnReader(ENGLISH),
    CooklangReader(),
    TRANSCRIPT,
    PLAIN_TEXT,
)
"""The first that recognises a file reads it, so a format stands above those whose signs its files have too."""

WRITERS: tuple[Writer, ...] = (
    JsonlWriter(),
    BratWriter(),
    LinkLinesWriter(),
    Conll2012Writer(),
    ConlluaWriter(),
    CorefudWriter(),
    RecipeVttWriter(),
)

READER_GROUP = "anaphora_pipeline.readers"
WRITER_GROUP = "anaphora_pipeline.writers"
"""The entry points under which a package offers formats, for `--format` and `--to` to name."""

NAME_THE_FORMAT = f"Say what it is with --format: {', '.join(sorted({reader.name for reader in READERS}))}."
PLAIN_EXTENSIONS = ("", ".text", ".txt", ".md")

_Own = TypeVar("_Own")


def readers_named(name: str) -> list[Reader]:
    """The built-in readers of this name or extension, or else the user's own."""
    key = name.lower().lstrip(".")
    built_in = [reader for reader in READERS if key == reader.name or f".{key}" in reader.extensions]
    if built_in:
        return built_in
    installed = installed_plugins(READER_GROUP)
    if name not in installed and not _is_address(name):
        raise unknown("format", name, [*dict.fromkeys(reader.name for reader in READERS), *installed])
    return [_own_format(installed.get(name, name), [Reader])]


def writer_named(name: str, writers: Sequence[Writer]) -> Writer:
    """The one of `writers` with this name, or else the user's own."""
    by_name = {writer.name: writer for writer in writers}
    if name.lower() in by_name:
        return by_name[name.lower()]
    installed = installed_plugins(WRITER_GROUP)
    if name not in installed and not _is_address(name):
        raise unknown("format to write", name, [*by_name, *installed])
    writer: Writer = _own_format(installed.get(name, name), [FileWriter, FolderWriter])
    return writer


def _is_address(name: str) -> bool:
    return ":" in name or name.endswith(".py")


def _own_format(address: str, bases: Sequence[type[_Own]]) -> _Own:
    own = load_plugin(address)
    if not inspect.isclass(own) or not issubclass(own, tuple(bases)):
        wanted = " or ".join(f"pipeline.{base.__name__}" for base in bases)
        raise PipelineError(f"{address} is no subclass of {wanted}. Name a class that is.")
    lacking = sorted(getattr(own, "__abstractmethods__", ()))
    lacking += [attribute for attribute in ("name", "extensions") if not getattr(own, attribute, None)]
    if lacking:
        raise PipelineError(f"{address} lacks {', '.join(lacking)}. Give the class what it lacks.")
    return cast(_Own, own())


def folder_writer_for(documents: Sequence[Document]) -> Writer:
    """Where the user names no format: brat for what came from it and for labels that a recipe file has no code for."""
    labels = {link.relation for document in documents for link in document.links}
    came_from_brat = any(document.meta.get("format") == BratWriter.name for document in documents)
    return BratWriter() if came_from_brat or not labels <= set(RELATIONS.values()) else RecipeVttWriter()


class Reading:
    """What is known of some files beforehand: a `format` or one of its extensions, and an `encoding`.

    With `expected`, a text file in no known format is taken for what a model expects.
    """

    def __init__(
        self, format: str | None = None, encoding: str | None = None, expected: Expected | None = None
    ) -> None:
        self.format = format
        self.encoding = encoding
        self.expected: Expected | None = "recipe" if expected == EITHER and format == PLAIN_TEXT.name else expected
        self.readers: Sequence[Reader] = READERS if format is None else readers_named(format)
        if encoding is not None:
            check_encoding(encoding)

    def choose(
        self, start: str, stem: str, extension: str, *, alone: bool, is_paperwork: bool = False
    ) -> Reader | None:
        """By the start of a text. One that is not `alone` was found in a folder, where it has to be more convincing."""
        for reader in self.readers:
            has_extension = extension in reader.extensions
            if reader.needs_extension and not alone and (is_paperwork or not has_extension):
                continue
            if (has_extension and reader.owns_extension) or reader.recognises(start):
                return reader
        if self.format is not None:
            is_in_format = alone or (self._suits_format(extension) and not is_paperwork)
            return self.readers[-1] if is_in_format and "\0" not in start else None
        if not self._may_be_plain_text(extension, alone=alone, is_paperwork=is_paperwork) or not may_be_prose(start):
            return None
        return PLAIN_TEXT if self.expected or _is_in_another_language(start, stem) else None

    def _suits_format(self, extension: str) -> bool:
        """Whether a file in the given format may have this extension."""
        return extension in ("", ".txt") or any(extension in reader.extensions for reader in self.readers)

    def _may_be_plain_text(self, extension: str, *, alone: bool, is_paperwork: bool) -> bool:
        """In a folder, a model of recipes takes no text that its reader does not recognise."""
        if alone:
            return extension in PLAIN_EXTENSIONS
        return self.expected not in ("recipe", None) and extension in PLAIN_TEXT.extensions and not is_paperwork


def _is_in_another_language(start: str, stem: str) -> bool:
    """Such text may be a recipe that was not recognised, since only English verbs are known."""
    if re.search(r"[\x01-\x08\x0e-\x19]", start) or is_page(start):
        return False
    return bool(unless_english(everyday_name(stem).language, re.findall(r"\w+", start)))
