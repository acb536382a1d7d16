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
_LINK_TEXT = r"[^\[\]\n]{0,500}(?:\n[^\[\]\n]{1,500})?"
_LINK_TARGET = r"""\]\((?:<[^<>\n]*>|(?:[^()\s]|\([^()\s]*\))*+)(?:\s+(?:"[^"\n]*"|'[^'\n]*'))?\)"""
_MARKDOWN = re.compile(
    r"\\(?=[*_#\[\]])|\*{2,}|(?<=\S)\*|\*(?=\w)|`+|(?<!\w)_+|(?<!_)_++(?!\w)|\ufeff"  # escapes, emphasis and code
    rf"|!\[{_LINK_TEXT}{_LINK_TARGET}"  # a whole picture
    rf"|\[(?={_LINK_TEXT}{_LINK_TARGET})|{_LINK_TARGET}"  # all of a link but its text
)
_ENTITY = re.compile(r"&(?:amp;)*(#\d{1,7}|#x[\da-f]{1,6}|\w{2,10});", re.I)


def is_page(start: str) -> bool:
    """Whether this starts a whole HTML or XML file, and not text with some tags left in."""
    start = start.lstrip()
    if not start.startswith("<"):
        return False
    tag = _TAG.match(start)
    if not tag:
        return True
    return bool(tag["name"]) and tag["name"].lower() not in _BLOCKS | _INLINE


def without_markup(text: str) -> str:
    """The text at its own length, with spaces and line breaks for its markup."""
    closed = {tag["name"].lower() for tag in _TAG.finditer(text) if tag["closes"]}
    known = _BLOCKS | _INLINE | closed
    untagged = _TAG.sub(lambda tag: _stand_in(tag, known).ljust(len(tag[0])), text)
    return _MARKDOWN.sub(lambda markup: " " * len(markup[0]), untagged)


def _stand_in(tag: re.Match[str], known: frozenset[str]) -> str:
    """A tag that parts blocks becomes a line break, with a bullet or a `#` where Markdown would have one."""
    name = (tag["name"] or "").lower()
    if name and name not in known and "=" not in (tag["attributes"] or ""):
        return tag[0]  # `<optional>` is a word.
    if name not in _BLOCKS:
        return ""
    if name == "br":
        return "\n"
    if name == "li" and not tag["closes"]:
        return "\n\n- "
    is_heading = name[1:].isdigit() or name == "figcaption"
    return "\n\n# " if is_heading and not tag["closes"] else "\n\n"


def add_unescaped(passage: Passage, text: str, start: int) -> None:
    """Add text that stands at `start`. A character that an entity stands for has the whole entity as its place."""
    position = 0
    for entity in _ENTITY.finditer(text):
        meant = html.unescape(f"&{entity[1]};")
        if meant != entity[0]:
            passage.add(text[position : entity.start()], start + position)
            passage.add_for(meant, (start + entity.start(), start + entity.end()))
            position = entity.end()
    passage.add(text[position:], start + position)
