"""The table of corpus formats. To add one, write its module and give it a row."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from features.language.plain import captions, recipe, transcript
from storage.document import Document
from storage.formats import e2e, jsonl, link_lines, losses, youcook2
from storage.formats.columns import conll2012, conllua, corefud
from storage.formats.recipes import rendering, vtt
from storage.formats.textfile import TextFile


@dataclass(frozen=True)
class Format:
    """`recognises` is shown the start of a file; the first format that says yes gets to `parse` it.

    `render` gives the text of a file, and counts by name what it had to drop. `cannot_hold` counts what it never
    looks at. A `vague` format resembles files that are no corpus, so within a folder it needs its extension too.
    A `single` format has one document a file, and `render_one` gives the text of that file under a stem.
    """

    name: str
    extensions: tuple[str, ...]
    recognises: Callable[[str], bool]
    parse: Callable[[TextFile], Iterable[Document]]
    render: Callable[[Sequence[Document], Counter[str]], str] | None = None
    cannot_hold: losses.Counters = field(default_factory=dict)
    vague: bool = False
    single: bool = False
    render_one: Callable[[Document, str, Counter[str]], str] | None = None


TRANSCRIPT = Format("transcript", (".txt",), transcript.recognises, transcript.parse, vague=True, single=True)
RECIPE_TEXT = Format("recipe text", (".txt", ".md"), recipe.recognises, recipe.parse, vague=True, single=True)
FORMATS = (
    Format("youcook2", (), youcook2.recognises, youcook2.parse),
    Format("links", (".jsonlines",), link_lines.recognises, link_lines.parse, link_lines.render, losses.LINKS),
    Format("e2e", (".jsonlines",), e2e.recognises, e2e.parse),
    Format("jsonl", (".jsonl", ".ndjson"), jsonl.recognises, jsonl.parse, jsonl.render),
    Format("conll2012", (".conll",), conll2012.recognises, conll2012.parse, conll2012.render, losses.CONLL2012),
    Format("conllua", (".conllua",), conllua.recognises, conllua.parse, conllua.render, losses.CONLLUA),
    Format("corefud", (".conllu",), corefud.recognises, corefud.parse, corefud.render, losses.COREFUD),
    Format("vtt", (".vtt",), vtt.recognises, vtt.parse, None, losses.VTT, single=True, render_one=rendering.render),
    Format("captions", (".srt", ".vtt"), captions.recognises, captions.parse, single=True),
    TRANSCRIPT,
    RECIPE_TEXT,
)
