"""The title of a written recipe."""

import re
from collections.abc import Collection
from itertools import pairwise

from features.language.plain.ingredient_list import tidied
from features.language.plain.lines import Line, read_lines

TITLE_WORDS = 10
_STATED = re.compile(r"^[^\S\n]*title[^\S\n]*:(.+)", re.I | re.M)
_FRONT_MATTER = re.compile(r"""\A\s*(?:---|\+\+\+)\n(?:.*\n){0,30}?title *[:=] *(["']?)(.{1,200}?)\1 *\n""")


def title_of(above_steps: str, ingredients: Collection[str]) -> str:
    """That of the front matter, or else a short first line that is no ingredient, sentence or section's heading."""
    if stated := _FRONT_MATTER.match(above_steps):
        return "".join(tidied([stated[2]]))
    whole_lines = above_steps[: above_steps.rfind("\n", 0, 2000) + 1]
    first = next((line for line in read_lines(whole_lines) if line.kind != "blank"), None)
    if not first or first.kind not in ("heading", "text") or first.marked or first.text.startswith("##"):
        return ""
    title = "".join(tidied([first.text.strip("# ")]))
    return "" if title in ingredients or title.endswith((".", ":")) or len(title.split()) > TITLE_WORDS else title


def recipe_titles(text: str) -> list[str]:
    """The titles in a file of several recipes. The parts of one recipe, which may repeat its headings, give none."""
    stated = [match[1].strip() for match in _STATED.finditer(text)]
    if len(set(stated)) > 1:
        return stated
    lines = [line for line in read_lines(text) if line.kind != "blank" and line.kind != "aside"]
    titles: list[str] = []
    section = None
    for above, line in pairwise(lines):
        # The first title is the file's first line, and each later one follows the steps of the recipe before it.
        may_start = section in ("steps", "notes", "tip") if titles else above is lines[0]
        if line.kind == "ingredients" and may_start and _may_be_title(above):
            titles.append(above.text.strip("# "))
        if line.kind in ("ingredients", "steps", "notes", "tip"):
            section = line.kind
        elif line.step:
            section = "steps"
    return titles


def _may_be_title(line: Line) -> bool:
    words = line.text.strip("# ")
    is_short = 0 < len(words.split()) <= TITLE_WORDS and not words.endswith((".", ":", "!"))
    is_part = words.lower().startswith(("for ", "to "))
    return line.kind in ("heading", "text") and not line.marked and is_short and words[0].isupper() and not is_part
