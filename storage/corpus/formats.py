"""The table of corpus formats. To add one, write its module and give it a row."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from storage.corpus import jsonl, youcook2
from storage.corpus.document import Document
from storage.corpus.recipes import vtt
from storage.corpus.textfile import TextFile


@dataclass(frozen=True)
class Format:
    """`recognises` is shown the start of a file. `render` gives a file's text, where the format can be written."""

    name: str
    extensions: tuple[str, ...]
    recognises: Callable[[str], bool]
    parse: Callable[[TextFile], Iterable[Document]]
    render: Callable[[Sequence[Document]], str] | None = None


FORMATS = (
    Format("youcook2", (), youcook2.recognises, youcook2.parse),
    Format("jsonl", (".jsonl",), jsonl.recognises, jsonl.parse, jsonl.render),
    Format("vtt", (".vtt",), vtt.recognises, vtt.parse),
)
