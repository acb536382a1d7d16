"""A recipe whose title, ingredients and instructions come apart, as a page's data or a table's row has them."""

import re
from collections.abc import Collection, Iterator, Sequence

from features.language.plain.ingredient_list import tidied
from features.language.plain.layout import instructions
from features.language.plain.markup import masked
from features.language.plain.steps import recipe_document
from storage.document import Document
from storage.formats.naming import Name
from storage.formats.textfile import TextFile

_NUMBER = re.compile(r"\A\s*\d{1,3}[.)]\s+")


def numbered(steps: Sequence[str], headings: Collection[str] = ()) -> str:
    """A list of steps as a written recipe has it."""
    lines, count = [], 0
    for step in filter(None, (" ".join(each.split()) for each in steps)):
        count += step not in headings
        lines.append(f"## {step}" if step in headings else f"{count}. {_NUMBER.sub('', step)}")
    return "\n".join(lines)


def recipe_of(
    file: TextFile, line: int, name: Name, *, title: str, ingredients: Sequence[str], steps: str
) -> Iterator[Document]:
    """What gives no word is reported at `line`, where the recipe starts in its file."""
    text = f"Steps\n{steps}\n"
    file.require_short(name.id, len(text.split()))
    passages, lines, listed = instructions(text)
    ingredients = tidied(map(masked, ingredients)) or listed
    if document := recipe_document(name, text, passages, ingredients, "".join(tidied([masked(title)]))):
        inner = TextFile(file.path, file.stem, text)
        inner.skip_unused(text, lines, document.offsets)
        for skip in inner.skipped:
            file.skip(line, f"within the instructions, {skip.reason}")
        yield document
    else:
        file.fault(line, f"the recipe '{name.id}' has no steps")


def distinct(id: str, taken: set[str]) -> str:
    """With a number if another recipe of the file has it."""
    own = id if id not in taken else f"{id}-{len(taken) + 1}"
    taken.add(own)
    return own
