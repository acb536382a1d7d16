"""The title of a written recipe."""

import re
from collections.abc import Collection

from features.language.plain.ingredient_list import tidied
from features.language.plain.lines import read_lines

TITLE_WORDS = 10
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
