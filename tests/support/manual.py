"""The manual's pages, and the examples in them.

A block marked `sh` or `python` is run by the tests. One marked `bash` or `py` is not: it needs other machines or a
long download, or it is a file that the page has the reader save.
"""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAGES = {path.name: path for path in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))}

_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
_SAVED_AS = re.compile(r"Save\s+this\s+as\s+`([^`]+)`:\s*\Z")
_OUTPUT = re.compile(r"\s*```text\n(.*?)^```$", re.DOTALL | re.MULTILINE)


class Example(NamedTuple):
    language: str
    code: str
    saved_as: str | None
    """The file that the sentence before it tells the reader to save it as."""
    output: str | None
    """The block of text that follows it directly."""


def examples(page):
    text = PAGES[page].read_text("utf-8")
    for block in _BLOCK.finditer(text):
        saved_as = _SAVED_AS.search(text, 0, block.start())
        output = _OUTPUT.match(text, block.end())
        yield Example(block[1], block[2], saved_as and saved_as[1], output and output[1])


def prose(path):
    return _BLOCK.sub("", path.read_text("utf-8"))


def shell_lines(code):
    """(words, standard input) of each command, where `echo TEXT |` may give the input."""
    for line in code.replace("\\\n", " ").splitlines():
        match shlex.split(line, comments=True):
            case ["echo", text, "|", *words]:
                yield words, f"{text}\n"
            case [_, *_] as words:
                yield words, None
