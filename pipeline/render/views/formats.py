"""The table of views, and the public `write`, which knows them beside the corpus formats."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from pipeline.render.views.graph import to_dot
from pipeline.render.views.svg import to_svg
from pipeline.render.views.table import links_table
from pipeline.render.views.text import histories_text, resolved_text
from storage.document import Document
from storage.formats.format import Format
from storage.spelling import one_line
from workflows.corpus import writing
from workflows.corpus.reading import Source
from workflows.flow.graph import Flow, title_of, trace_flow


def _listing(name: str, text_of: Callable[[Document], str], holds: tuple[str, ...]) -> Format:
    """One text file, with each document under its title."""

    def render(documents: Sequence[Document], lost: Counter[str]) -> str:
        return "\n".join(f"{one_line(title_of(document))}\n{text_of(document)}" for document in documents)

    return Format(name=name, extensions=(".txt",), render=render, holds=holds, is_view=True)


def _drawing(name: str, draw: Callable[[Flow], str]) -> Format:
    """A file for each recipe's flow graph."""
    extension = f".{name}"

    def render(document: Document, stem: str, lost: Counter[str]) -> dict[str, str]:
        return {extension: draw(trace_flow(document, longest_history=0))}

    return Format(name=name, extensions=(extension,), render_one=render, holds=("links",), is_view=True)


def _table(documents: Sequence[Document], lost: Counter[str]) -> str:
    return links_table(documents)


VIEWS = (
    _listing("text", resolved_text, holds=("links", "clusters")),
    Format(name="csv", extensions=(".csv",), render=_table, holds=("links", "clusters"), is_view=True),
    _drawing("dot", to_dot),
    _drawing("svg", to_svg),
    _listing("history", histories_text, holds=("links",)),
)
OUTPUT_FORMATS = (*writing.WRITERS, *VIEWS)
"""All that `--to` can name. Where several have one extension, it stands for the first."""


def write(documents: Source, path: str | Path, *, format: str | None = None, overwrite: bool = False) -> None:
    """Write a format, such as `jsonl` or `conllua`; by default, the one that the extension stands for.

    A file appears whole or not at all. Only `jsonl` holds everything; the others warn of what they leave out.
    For a format with one document a file, a path that lacks its extension is a folder.
    `text`, `csv`, `dot`, `svg` and `history` are for people, and are not read back.

    An earlier output that nobody has changed is replaced, but a corpus and predictions never replace each other.
    Any other file needs `overwrite`.
    """
    writing.write(documents, path, format=format, overwrite=overwrite, formats=OUTPUT_FORMATS)
