"""The table of views, and the public `write`, which knows them beside the corpus formats."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from pipeline.render.views.graph import to_dot
from pipeline.render.views.svg import to_svg
from pipeline.render.views.table import links_table
from pipeline.render.views.text import histories_text, resolved_text
from storage.document import Document
from storage.formats.writer import FileWriter, FolderWriter
from storage.spelling import one_line
from workflows.corpus import writing
from workflows.corpus.formats import WRITERS
from workflows.corpus.reading import Source
from workflows.flow.graph import Flow, title_of, trace_flow


class _Listing(FileWriter):
    """One text file, with each document under its title."""

    extensions = (".txt",)
    is_view = True

    def __init__(self, name: str, text_of: Callable[[Document], str], holds: tuple[str, ...]) -> None:
        self.name = name
        self.holds = holds
        self._text_of = text_of

    def render(self, documents: Sequence[Document], lost: Counter[str]) -> str:
        return "\n".join(f"{one_line(title_of(document))}\n{self._text_of(document)}" for document in documents)


class _Table(FileWriter):
    name = "csv"
    extensions = (".csv",)
    holds = ("links", "clusters")
    is_view = True

    def render(self, documents: Sequence[Document], lost: Counter[str]) -> str:
        return links_table(documents)


class _Drawing(FolderWriter):
    """A file for each recipe's flow graph."""

    holds = ("links",)
    is_view = True

    def __init__(self, name: str, draw: Callable[[Flow], str]) -> None:
        self.name = name
        self.extensions = (f".{name}",)
        self._draw = draw

    def render(self, document: Document, stem: str, lost: Counter[str]) -> dict[str, str]:
        return {self.extensions[0]: self._draw(trace_flow(document, longest_history=0))}


VIEWS = (
    _Listing("text", resolved_text, holds=("links", "clusters")),
    _Table(),
    _Drawing("dot", to_dot),
    _Drawing("svg", to_svg),
    _Listing("history", histories_text, holds=("links",)),
)
OUTPUT_FORMATS = (*WRITERS, *VIEWS)
"""All that `--to` can name. Where several have one extension, it stands for the first."""


def write(documents: Source, path: str | Path, *, format: str | None = None, overwrite: bool = False) -> None:
    """Write a format, such as `jsonl` or `conllua`; by default, the one that the extension stands for.

    A file appears whole or not at all. Only `jsonl` holds everything; the others warn of what they leave out.
    For a format with one document a file, a path that lacks its extension is a folder.
    `text`, `csv`, `dot`, `svg` and `history` are for people, and are not read back.
    `FILE.py:Class` names a `FileWriter` or `FolderWriter` of your own.

    An earlier output that nobody has changed is replaced, but a corpus and predictions never replace each other.
    Any other file needs `overwrite`.
    """
    writing.write(documents, path, format=format, overwrite=overwrite, formats=OUTPUT_FORMATS)
