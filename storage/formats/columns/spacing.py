"""The lines of a column file, in which a blank one ends a sentence."""

import re
from collections.abc import Iterator

from storage.formats.textfile import TextFile

_NEIGHBOURS = re.compile(r"\S[^\S\n]*\n[^\S\n]*\S")


def single_spaced(file: TextFile) -> Iterator[tuple[int, str]]:
    """Each line with its number, but for the blank that follows every line of a double-spaced file.

    Without a comment at its top, such a file cannot be told from one of one-word sentences, and is read as that.
    """
    is_double = file.text.lstrip().startswith("#") and not _NEIGHBOURS.search(file.text)
    previous = ""
    for number, line in enumerate(file.text.split("\n"), 1):
        if not (is_double and previous.strip()):
            yield number, line
        previous = line
