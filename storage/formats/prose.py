"""Running text or Markdown in no other format: an article, a story, or a lecture as someone typed it."""

import re

from storage.formats.naming import everyday_name
from storage.formats.passage import Passage, RawText
from storage.formats.recipe_text.markup import add_unescaped, without_markup
from storage.formats.textfile import TextFile
from storage.formats.wording import is_closed

_LINE = re.compile(r"^[^\S\n]*(?P<mark>#{1,6} +|(?:[-*+•]|\d{1,3}[.)])[^\S\n]+)?(?:> ?)*(?P<text>.*)", re.M)
_RULE = re.compile(r"[-=_~*\s]*")
_STOP = re.compile(r"[.!?。！？]")
_FRONT_MATTER = re.compile(r"\s*(---|\+\+\+)\n(?:\w+ *[:=].*\n)(?:.*\n){0,30}?\1 *\n")

_MOST_LINES_PER_SENTENCE = 8
"""In a text with fewer stops than that, the lines are the sentences."""

_WRAPPED_CHARACTERS = 50
"""A line that is shorter, and has a capital below it, is a title or a whole sentence and was not cut by the margin."""


def read_prose(file: TextFile) -> RawText:
    """A passage for each heading, item of a list and paragraph, whose wrapped lines are joined."""
    text = without_markup(file.text)
    front_matter = _FRONT_MATTER.match(text)
    if front_matter:
        file.skip(1, "the front matter, from here to its closing line")

    line_count = sum(bool(line.strip()) for line in text.split("\n"))
    is_punctuated = len(_STOP.findall(text)) >= line_count / _MOST_LINES_PER_SENTENCE

    passages: list[Passage] = []
    above = ""  # The line that the next one may continue.
    for line in _LINE.finditer(text, front_matter.end() if front_matter else 0):
        said = line["text"].rstrip()
        if _RULE.fullmatch(said):
            above = ""
            continue
        if line["mark"] or not is_punctuated or not _continues(above, said):
            passages.append(Passage())
        piece = Passage()
        add_unescaped(piece, said, line.start("text"))
        passages[-1].add_line(piece)
        is_heading = line[0].lstrip().startswith("#")
        above = "" if is_heading else said

    name = everyday_name(file.stem)
    return RawText(id=name.id, language=name.language, text=file.text, passages=passages, kind="prose")


def _continues(above: str, line: str) -> bool:
    if not above or is_closed(above):
        return bool(above) and line[:1].islower()
    return len(above) >= _WRAPPED_CHARACTERS or not line[:1].isupper()
