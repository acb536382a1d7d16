"""Saved recipe pages and schema.org JSON-LD, read by recipe-scrapers. Nothing is fetched."""

import json
import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from storage.errors import PipelineError, name_some
from storage.formats.jsontext import json_objects
from storage.formats.naming import everyday_name
from storage.formats.passage import RawText
from storage.formats.reader import Reader
from storage.formats.recipe_text.fields import RecipeFields, as_numbered_list, take_id
from storage.formats.recipe_text.ingredient_list import LONGEST_LINE, split_entries
from storage.formats.recipe_text.linked_data import INGREDIENTS, STEPS, Node, Recipe, nodes_in, recipes_in
from storage.formats.textfile import TextFile
from storage.formats.wording import Wording

PAGE_CHARACTERS = 20_000_000

_PAGE_SIGN = re.compile(r"<!doctype html|<html[\s>]|application/ld\+json|schema\.org/Recipe", re.I)
_DATA_SIGN = re.compile(r'"recipeInstructions"\s*:|"@context"\s*:\s*"https?:\\?/\\?/schema\.org')
_HTML_TAG = re.compile(r"<html\s[^<>]{0,2000}>", re.I)
_SCRIPT = re.compile(r"<script[^<>]{0,500}ld\+json[^<>]{0,500}>([^<]*+(?:<(?!/?script)[^<]*+)*+)", re.I)
_SAVED_FROM_OR_TAG = re.compile(r"""saved from url=\(\d+\)(\S+)|<(?:link|meta)\s[^<>]{0,2000}>""", re.I)
_OWN_ADDRESS = re.compile(r"""(?=.*(?:canonical|og:url)).*?(?:href|content)=["']?(https?://[^\s"'>]+)""", re.I | re.S)
_NO_SITE = "https://recipe.invalid/"


class _Scraped(NamedTuple):
    """What recipe-scrapers found of one recipe. `instructions` is empty if it found no steps."""

    title: str = ""
    language: str = ""
    ingredients: Iterable[str] = ()
    instructions: str = ""


@dataclass
class PageReader(Reader):
    wording: Wording

    name = "page"
    extensions = (".html", ".htm", ".jsonld")

    def recognises(self, start: str) -> bool:
        opening = start.lstrip()[:1]
        if opening == "<":
            return bool(_PAGE_SIGN.search(start))
        return opening in ("{", "[") and bool(_DATA_SIGN.search(start))

    def read(self, file: TextFile) -> Iterator[RawText]:
        if file.text.lstrip().startswith("<"):
            found = [(1, scraped) for scraped in self._scrape_page(file)]
        else:
            found = [(recipe.line, self._scrape_data(recipe.data)) for recipe in _recipes(file, json_objects(file))]
        if not any(scraped.instructions for _, scraped in found):
            file.skip(
                None,
                "it has no schema.org recipe with instructions, or recipe-scrapers' rules for its site find none. "
                "Save the recipe's text as a .txt file",
            )
            return
        name = everyday_name(file.stem)
        taken: set[str] = set()
        for line, scraped in found:
            fields = RecipeFields(
                id=name.id if len(found) == 1 else take_id(scraped.title or name.id, taken),
                line=line,
                language=name.language or scraped.language or None,
                title=scraped.title,
                ingredients=list(scraped.ingredients),
                instructions=scraped.instructions,
            )
            file.skip(line, "all but the recipe's title, ingredients and instructions")
            yield fields.as_raw_text(file, self.wording)

    def _scrape_page(self, file: TextFile) -> list[_Scraped]:
        """The library reads only a page's first recipe, and follows no `@id`. So it is shown such data by itself."""
        if len(file.text) > PAGE_CHARACTERS:
            raise PipelineError(f"{file.path} has over {PAGE_CHARACTERS:,} characters. Save the page as HTML only.")
        recipes = _distinct_recipes(file)
        if len(recipes) > 1 or any(recipe.has_links for recipe in recipes):
            opening = _HTML_TAG.search(file.text)  # It states the language.
            return [self._scrape_data(recipe.data, opening[0] if opening else "<html>") for recipe in recipes]
        return [self._scrape(file.text, _address_of(file.text))]

    def _scrape_data(self, recipe: Node, opening: str = "<html>") -> _Scraped:
        data = json.dumps(recipe | {"@context": "https://schema.org", "@type": "Recipe"}).replace("<", "\\u003c")
        return self._scrape(f'{opening}<script type="application/ld+json">{data}</script></html>', _NO_SITE)

    def _scrape(self, page: str, address: str) -> _Scraped:
        """The library has rules of its own for the sites that it knows by address, and reads schema.org on others."""
        handlers = list(logging.root.handlers)
        from recipe_scrapers import scrape_html

        logging.root.handlers = handlers  # Its import sets up logging, which is the program's own affair.
        try:
            scraper = scrape_html(page, address, supported_only=False)
            data = scraper.schema.data
            _normalise_steps(data)
            headings = _headings(data)
            fields = scraper.to_json()  # type: ignore[no-untyped-call]
        except Exception:  # It fails in any way on a page without a recipe, which `read` then reports.
            return _Scraped()
        ingredients = _grouped_ingredients(fields.get("ingredient_groups")) or _texts(fields.get("ingredients"))
        is_one_line = isinstance(data.get(INGREDIENTS), str) and len(ingredients) == 1
        if is_one_line and len(ingredients[0]) <= LONGEST_LINE:
            ingredients = split_entries(ingredients[0], self.wording)
        instructions = as_numbered_list(_texts(fields.get("instructions_list")), headings)
        return _Scraped(_text(fields.get("title")), _text(fields.get("language")), ingredients, instructions)


def _text(value: Any) -> str:
    """A page's data may hold anything where text belongs, even half of a character."""
    return value.encode(errors="replace").decode() if isinstance(value, str) else ""


def _texts(value: Any) -> list[str]:
    return [_text(entry) for entry in value] if isinstance(value, list) else []


def _grouped_ingredients(groups: Any) -> list[str]:
    """The ingredients with the purpose of each group before it, if the library found several groups."""
    if not isinstance(groups, list) or len(groups) < 2:
        return []
    entries = []
    for group in groups:
        purpose = _text(group.get("purpose")).rstrip(": ")
        if purpose:
            entries.append(f"{purpose}:")
        entries += _texts(group.get("ingredients"))
    return entries


def _address_of(page: str) -> str:
    for match in _SAVED_FROM_OR_TAG.finditer(page):
        if match[1]:
            return match[1]
        stated = _OWN_ADDRESS.match(match[0])
        if stated:
            return stated[1]
    return _NO_SITE


def _distinct_recipes(file: TextFile) -> list[Recipe]:
    """Those with steps in a page's JSON-LD, which often gives one twice."""
    values = []
    for script in _SCRIPT.finditer(file.text):
        with suppress(ValueError, RecursionError):
            values.append((1, json.loads(script[1], strict=False)))
    by_content: dict[str, Recipe] = {}
    for recipe in _recipes(file, values):
        steps = recipe.data.get(STEPS)
        if steps:
            content = json.dumps({"name": recipe.data.get("name"), "steps": steps})
            by_content[content] = recipe
    return list(by_content.values())


def _recipes(file: TextFile, values: Iterable[tuple[int, object]]) -> Iterator[Recipe]:
    for recipe in recipes_in(values):
        if recipe.missing:
            cause = "no step, section or ingredient of the file has that @id, or a section is used twice"
            file.fault(recipe.line, f"the recipe lacks {name_some(recipe.missing)}: {cause}")
        yield recipe


def _normalise_steps(recipe: Node) -> None:
    """Put a recipe's steps in the one form that the library reads: lists of sections and steps, with types."""
    if isinstance(recipe.get(STEPS), dict):
        recipe[STEPS] = [recipe[STEPS]]
    for node in nodes_in(recipe.get(STEPS)):
        if isinstance(node.get("itemListElement"), dict):
            node["itemListElement"] = [node["itemListElement"]]
        if not node.get("text") and not node.get("itemListElement"):
            node["text"] = node.get("name")
        is_section = "itemListElement" in node and "text" not in node
        node["@type"] = "HowToSection" if is_section else "HowToStep"


def _headings(recipe: Node) -> set[str]:
    """The names of a recipe's sections and steps, which the library lists as if they were steps."""
    headings = set()
    for node in nodes_in(recipe.get(STEPS)):
        name = _on_one_line(node.get("name"))
        if name and name != _on_one_line(node.get("text")):
            headings.add(name)
    return headings


def _on_one_line(value: Any) -> str:
    return "" if value is None else " ".join(str(value).split())
