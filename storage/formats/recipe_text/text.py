"""A recipe in text or Markdown: a step a line, a list or paragraphs, perhaps below a title and ingredients."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from storage.document import INGREDIENTS, SUBHEADINGS, TITLE
from storage.errors import name_some
from storage.formats.naming import everyday_name
from storage.formats.passage import Passage, RawText
from storage.formats.reader import Reader
from storage.formats.recipe_text.ingredient_list import tidied_line
from storage.formats.recipe_text.layout import TITLE_WORDS, Layout, layout_of
from storage.formats.recipe_text.lines import SECTION_KINDS, Line, read_lines
from storage.formats.recipe_text.markup import is_page
from storage.formats.textfile import TextFile
from storage.formats.wording import Wording

_MASTERCOOK_TITLE = re.compile(r"\* +Exported from +MasterCook[^*\n]{0,20}\*\s+(.+)")
_TAGGED_ROW = re.compile(r"\S+(?:\t\S+){2,}|(?:\S+\s+){1,12}(?:O|[BI]-\S+)")
_FRONT_MATTER = re.compile(r"""\A\s*(?:---|\+\+\+)\n(?:.*\n){0,30}?title *[:=] *(["']?)(.{1,200}?)\1 *\n""")


@dataclass
class RecipeTextReader(Reader):
    wording: Wording

    name = "recipe"
    extensions = (".txt", ".md", ".mmf")
    needs_extension = True
    one_document = True

    def recognises(self, start: str) -> bool:
        """By a recipe's headings, or by its instructions. A licence or a read-me has too few kitchen verbs."""
        if not may_be_prose(start) or is_page(start):
            return False
        if {"ingredients", "steps"} <= {line.kind for line in read_lines(start, self.wording)}:
            return True
        passages = layout_of(start, self.wording).passages
        clauses = [clause for passage in passages for clause in re.split(r"(?<=[.!?])\s+", passage.text.strip())]
        return sum(map(self.wording.is_kitchen_instruction, clauses)) > len(clauses) / 3

    def read(self, file: TextFile) -> Iterator[RawText]:
        titles = [] if file.format_is_given else _recipe_titles(file.text, self.wording)
        if len(titles) > 1:
            file.skip(
                None,
                f"it holds {len(titles)} recipes ({name_some(titles)}), whose steps would be linked together. Save "
                "each in a file of its own, or give --format recipe to read them as one",
            )
            return
        layout = layout_of(file.text, self.wording)
        name = everyday_name(file.stem)
        yield RawText(
            id=name.id,
            language=name.language,
            text=file.text,
            passages=layout.passages,
            kind="recipe",
            meta=recipe_meta(_title(file.text, layout, self.wording), layout.ingredients) | subheadings_meta(layout),
            spare_lines=layout.spare_lines,
        )


def recipe_meta(title: str, ingredients: list[str]) -> dict[str, object]:
    meta = {TITLE: title, INGREDIENTS: ingredients}
    return {key: value for key, value in meta.items() if value}


def subheadings_meta(layout: Layout) -> dict[str, object]:
    """Nothing, unless the subheadings part the ingredient list."""
    if len(set(layout.ingredient_subheadings)) < 2:
        return {}
    steps = [list(subheading) for subheading in layout.step_subheadings]
    return {SUBHEADINGS: {"ingredients": layout.ingredient_subheadings, "steps": steps}}


def may_be_prose(start: str) -> bool:
    """False for binary data, JSON, and a tagged corpus in columns, whose every row would become a step."""
    if not start.strip() or "\0" in start or start.lstrip().startswith("{"):
        return False
    rows = [line.strip() for line in start.split("\n") if line.strip() and not line.startswith("#")]
    tagged = [row for row in rows if _TAGGED_ROW.fullmatch(row)]
    return len(tagged) <= max(2, 0.8 * len(rows))


def _title(text: str, layout: Layout, wording: Wording) -> str:
    """That of the front matter, or else a short first line that is no ingredient, sentence or section's heading."""
    above_steps = text[: _first_letter(layout.passages)]
    stated = _FRONT_MATTER.match(above_steps)
    if stated:
        return tidied_line(stated[2])
    whole_lines = above_steps[: above_steps.rfind("\n", 0, 2000) + 1]
    first = next((line for line in read_lines(whole_lines, wording) if line.kind != "blank"), None)
    if not first or first.kind not in ("heading", "text") or first.is_marked or first.text.startswith("##"):
        return ""
    title = tidied_line(first.text.strip("# "))
    if title in layout.ingredients or title.endswith((".", ":")) or len(title.split()) > TITLE_WORDS:
        return ""
    return title


def _first_letter(passages: Sequence[Passage]) -> int:
    """Where the instructions start in the file."""
    for passage in passages:
        letter = re.search(r"[^\W\d_]", passage.text)
        if letter:
            return passage.place(letter.span())[0]
    return 0


def _recipe_titles(text: str, wording: Wording) -> list[str]:
    """The titles in a file of several recipes. The parts of one recipe, which may repeat its headings, give none."""
    stated = [match[1].strip() for match in wording.labels.stated_title.finditer(text)]
    stated = stated or [match[1].strip() for match in _MASTERCOOK_TITLE.finditer(text)]
    if len(set(stated)) > 1:
        return stated
    lines = [line for line in read_lines(text, wording) if line.kind not in ("blank", "aside")]
    titles: list[str] = []
    section = None
    for above, line in pairwise(lines):
        # The first title is the file's first line, and each later one follows the steps of the recipe before it.
        may_start = section in ("steps", "notes", "tip") if titles else above is lines[0]
        if line.kind == "ingredients" and may_start and _may_be_title(above, wording):
            titles.append(above.text.strip("# "))
        if line.kind in SECTION_KINDS:
            section = line.kind
        elif line.is_numbered:
            section = "steps"
    return titles


def _may_be_title(line: Line, wording: Wording) -> bool:
    text = line.text.strip("# ")
    if line.kind not in ("heading", "text") or line.is_marked or not text[:1].isupper():
        return False
    names_part = wording.starts_with_purpose(text.lower())
    return len(text.split()) <= TITLE_WORDS and not text.endswith((".", ":", "!")) and not names_part
