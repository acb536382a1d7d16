"""Blank out the Markdown and HTML of a recipe, so that every other character keeps its place."""

import html
import re

from storage.formats.passage import Passage
from storage.lexicon import word_set

_BLOCKS = word_set(
    """article aside blockquote body br dd div dl dt figcaption figure footer h1 h2 h3 h4 h5 h6 header hr li main ol p
    pre section table td th tr ul"""
)
_INLINE = word_set("a b em i img input meta source span strong u wbr")
_TAG = re.compile(
    r"<(?P<code>script|style)\b[^<>]{0,2000}>(?s:.{0,20000}?)</(?P=code)>|<!--(?s:.{0,2000}?)-->|&(?:nbsp|#160|#xa0);"
    r"|(?:<|&lt;)(?P<closes>/?)(?P<name>[a-z][\w:-]{0,30})(?P<attributes>\s[^<>]{0,2000}?)?/?(?:>|&gt;)",
    re.I,
)
_LABEL = r"[^\[\]\n]{0,500}(?:\n[^\[\]\n]{1,500})?"
_TARGET = r"""\]\((?:<[^<>\n]*>|(?:[^()\s]|\([^()\s]*\))*+)(?:\s+(?:"[^"\n]*"|'[^'\n]*'))?\)"""
_MARKDOWN = re.compile(
    r"\\(?=[*_#\[\]])|\*{2,}|(?<=\S)\*|\*(?=\w)|`+|(?<!\w)_+|(?<!_)_++(?!\w)|\ufeff"
    rf"|!\[{_LABEL}{_TARGET}|\[(?={_LABEL}{_TARGET})|{_TARGET}"
)
_ENTITY = re.compile(r"&(?:amp;)*(#\d{1,7}|#x[\da-f]{1,6}|\w{2,10});", re.I)


def is_page(start: str) -> bool:
    """A whole HTML or XML file, and not text with some tags left in."""
    tag = _TAG.match(start.lstrip())
    return start.lstrip().startswith("<") and not (tag and (tag["name"] or "p").lower() in _BLOCKS | _INLINE)


def masked(text: str) -> str:
    """A tag that parts blocks becomes a line break, with a bullet or a `#` where Markdown would have one."""
    known = _BLOCKS | _INLINE | {tag["name"].lower() for tag in _TAG.finditer(text) if tag["closes"]}

    def stand_in(tag: re.Match[str]) -> str:
        name = (tag["name"] or "").lower()
        if name and name not in known and "=" not in (tag["attributes"] or ""):
            return tag[0]  # `<optional>` is a word.
        is_heading = name[1:].isdigit() or name == "figcaption"
        mark = "" if tag["closes"] else "- " if name == "li" else "# " if is_heading else ""
        return (("\n" if name == "br" else "\n\n") + mark if name in _BLOCKS else "").ljust(len(tag[0]))

    return _MARKDOWN.sub(lambda markup: " " * len(markup[0]), _TAG.sub(stand_in, text))


def add_unescaped(passage: Passage, text: str, start: int) -> None:
    """A character that an entity stands for has the whole entity as its place."""
    at = 0
    for entity in _ENTITY.finditer(text):
        if (meant := html.unescape(f"&{entity[1]};")) != entity[0]:
            passage.add(text[at : entity.start()], start + at)
            passage.add_for(meant, (start + entity.start(), start + entity.end()))
            at = entity.end()
    passage.add(text[at:], start + at)
