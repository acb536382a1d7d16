"""Blank out the Markdown and HTML of a recipe, so that every other character keeps its place."""

import html
import re

from features.language.plain.passage import Passage

_BLOCKS = "article|blockquote|body|br|dd|div|dl|dt|h[1-6]|hr|li|ol|p|section|table|td|th|tr|ul"
_INLINE = "a|abbr|b|em|font|i|img|mark|small|span|strong|sub|sup|tbody|thead|time|u"
_TAG = re.compile(
    rf"<(?P<closes>/?)(?:(?P<block>{_BLOCKS})|{_INLINE})(?:\s[^<>]{{0,2000}})?/?>|&(?:nbsp|#160|#xa0);"
    r"|<!--(?s:.{0,2000}?)-->",
    re.I,
)
_MARKDOWN = re.compile(
    r"\*{2,}|(?<=\S)\*|\*(?=\w)|`+|(?<!\w)_+|(?<!_)_++(?!\w)|\ufeff|!\[[^\[\]\n]*\]\([^()\s]*\)"
    r"|\[(?=[^\[\]\n]*\]\()|\]\([^()\s]*\)"
)
_ENTITY = re.compile(r"&(?:amp;)*(#\d{1,7}|#x[\da-f]{1,6}|\w{2,10});", re.I)


def is_page(start: str) -> bool:
    """A whole HTML or XML file, and not text with some tags left in."""
    return start.lstrip().startswith("<") and not _TAG.match(start.lstrip())


def masked(text: str) -> str:
    """A tag that parts blocks becomes a line break, with a bullet or a `#` where Markdown would have one."""
    return _MARKDOWN.sub(lambda markup: " " * len(markup[0]), _TAG.sub(_stand_in, text))


def _stand_in(tag: re.Match[str]) -> str:
    block = (tag["block"] or "").lower()
    mark = "" if tag["closes"] else "- " if block == "li" else "# " if block[1:].isdigit() else ""
    return (("\n" if block == "br" else "\n\n") + mark if block else "").ljust(len(tag[0]))


def add_unescaped(passage: Passage, text: str, start: int) -> None:
    """A character that an entity stands for has the whole entity as its place."""
    at = 0
    for entity in _ENTITY.finditer(text):
        if (meant := html.unescape(f"&{entity[1]};")) != entity[0]:
            passage.add(text[at : entity.start()], start + at)
            passage.add_for(meant, (start + entity.start(), start + entity.end()))
            at = entity.end()
    passage.add(text[at:], start + at)
