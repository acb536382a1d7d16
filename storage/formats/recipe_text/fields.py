"""A recipe whose title, ingredients and instructions come apart, as a page's data or a table's row has them."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from storage.formats.passage import RawText, SpareLine
from storage.formats.recipe_text.ingredient_list import tidied, tidied_line
from storage.formats.recipe_text.layout import layout_of
from storage.formats.recipe_text.markup import without_markup
from storage.formats.recipe_text.subheadings import set_subheadings_apart
from storage.formats.recipe_text.text import recipe_meta, subheadings_meta
from storage.formats.textfile import TextFile
from storage.formats.wording import Wording

_NUMBER = re.compile(r"\A\s*\d{1,3}[.)]\s+")


@dataclass(frozen=True, kw_only=True)
class RecipeFields:
    """`line` is where the recipe starts in its file, and where all that gives no word is reported."""

    id: str
    line: int
    language: str | None
    title: str
    ingredients: Sequence[str]
    instructions: str

    def as_raw_text(self, file: TextFile, wording: Wording) -> RawText:
        text = f"Steps\n{self.instructions}\n"  # Under this heading, the first step is not taken for a title.
        file.require_short(self.id, len(text.split()))
        layout = layout_of(text, wording)
        ingredients, subheadings = set_subheadings_apart(tidied(map(without_markup, self.ingredients)), wording)
        if ingredients:
            layout = replace(layout, ingredients=ingredients, ingredient_subheadings=subheadings)
        return RawText(
            id=self.id,
            language=self.language,
            text=text,
            passages=layout.passages,
            kind="recipe",
            meta=recipe_meta(tidied_line(without_markup(self.title)), layout.ingredients) | subheadings_meta(layout),
            line=self.line,
            spare_lines=[
                SpareLine(span, self.line, f"within the instructions, {reason}")
                for span, _, reason in layout.spare_lines
            ],
        )


def as_numbered_list(steps: Sequence[str], headings: Collection[str] = ()) -> str:
    """A list of steps as a written recipe has it."""
    lines = []
    number = 0
    for written in steps:
        step = " ".join(written.split())
        if step and step in headings:
            lines.append(f"## {step}")
        elif step:
            number += 1
            lines.append(f"{number}. {_NUMBER.sub('', step)}")
    return "\n".join(lines)


def take_id(id: str, taken: set[str]) -> str:
    """The id, with a number if another recipe of the file has taken it."""
    own = f"{id}-{len(taken) + 1}" if id in taken else id
    taken.add(own)
    return own
