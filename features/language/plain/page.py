"""Saved recipe pages and schema.org JSON-LD, read by recipe-scrapers. Nothing is fetched."""

import json
import logging
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from features.language.plain.fields import distinct, numbered, recipe_of
from features.language.plain.ingredient_list import split_entries
from features.language.plain.linked_data import Recipe, objects, recipes
from storage.document import Document
from storage.errors import PipelineError, name_some
from storage.formats.format import Format
from storage.formats.jsontext import json_objects
from storage.formats.naming import everyday_name
from storage.formats.textfile import TextFile

if TYPE_CHECKING:
    from recipe_scrapers import AbstractScraper

Value = TypeVar("Value")

PAGE_CHARACTERS = 20_000_000
_PAGE = re.compile(r"<!doctype html|<html[\s>]|application/ld\+json|schema\.org/Recipe", re.I)
_DATA = re.compile(r'"recipeInstructions"\s*:|"@context"\s*:\s*"https?:\\?/\\?/schema\.org')
_ADDRESS = re.compile(r"""saved from url=\(\d+\)(\S+)|<(?:link|meta)\s[^<>]{0,2000}>""", re.I)
_OWN_ADDRESS = re.compile(r"""(?=.*(?:canonical|og:url)).*?(?:href|content)=["']?(https?://[^\s"'>]+)""", re.I | re.S)
_NO_SITE = "https://recipe.invalid/"
_NO_RECIPE = "it has no schema.org recipe with instructions. Save the recipe's text as a .txt file"


def recognises(start: str) -> bool:
    pattern = {"<": _PAGE, "{": _DATA, "[": _DATA}.get(start.lstrip()[:1])
    return bool(pattern and pattern.search(start))


def parse(file: TextFile) -> Iterator[Document]:
    if file.text.lstrip().startswith("<"):
        scrapers = [(1, each) for each in _of_page(file)]
    else:
        scrapers = [(each.line, _of_data(each.data)) for each in _reported(file, json_objects(file))]
    name, taken = everyday_name(file.stem)._replace(video=None), set[str]()
    for line, scraper in scrapers:
        headings = _headings(scraper)
        steps, title = _field(scraper, "instructions_list", list[str]), _field(scraper, "title", str)
        if not steps and len(scrapers) == 1:
            break
        own = name._replace(
            id=name.id if len(scrapers) == 1 else distinct(title or name.id, taken),
            language=name.language or _field(scraper, "language", str) or None,
        )
        ingredients = _field(scraper, "ingredients", list[str])
        if scraper and isinstance(scraper.schema.data.get("recipeIngredient"), str) and len(ingredients) == 1:
            ingredients = split_entries(ingredients[0]) if len(ingredients[0]) <= 2000 else ingredients
        yield from recipe_of(file, line, own, title=title, ingredients=ingredients, steps=numbered(steps, headings))
        file.skip(line, "all but the recipe's title, ingredients and instructions")
    if not file.skipped:
        file.skip(None, _NO_RECIPE)


def _of_page(file: TextFile) -> "list[AbstractScraper | None]":
    """The library reads a page's first recipe, by rules of its own for the sites that it knows by their address."""
    if len(file.text) > PAGE_CHARACTERS:
        raise PipelineError(f"{file.path} has over {PAGE_CHARACTERS:,} characters. Save the page as HTML only.")
    addresses = (x[1] or (own[1] if (own := _OWN_ADDRESS.match(x[0])) else "") for x in _ADDRESS.finditer(file.text))
    scraper = _scraped(file.text, next(filter(None, addresses), ""))
    if not _field(scraper, "instructions_list", list[str]):
        scraper = _scraped(file.text, "")
    values = []
    for script in re.finditer(
        r"(?i)<script[^<>]{0,500}ld\+json[^<>]{0,500}>([^<]*+(?:<(?!/?script)[^<]*+)*+)", file.text
    ):
        with suppress(ValueError, RecursionError):
            values.append((1, json.loads(script[1], strict=False)))
    whole = (each for each in _reported(file, values) if each.data.get("recipeInstructions"))
    found = list({str([each.data.get("name"), each.data["recipeInstructions"]]): each for each in whole}.values())
    if len(found) > (scraper is not None):
        return [_of_data(each.data) for each in found]
    if scraper and found and found[0].linked:  # The library follows no `@id` to a step.
        scraper.schema.data.update(found[0].data)
    return [scraper]


def _reported(file: TextFile, values: Iterable[tuple[int, object]]) -> Iterator[Recipe]:
    for recipe in recipes(values):
        if recipe.missing:
            cause = "no step, section or ingredient of the file has that @id, or a section is used twice"
            file.fault(recipe.line, f"the recipe lacks {name_some(recipe.missing)}: {cause}")
        yield recipe


def _of_data(recipe: dict[str, Any]) -> "AbstractScraper | None":
    data = json.dumps(recipe | {"@context": "https://schema.org", "@type": "Recipe"}).replace("<", "\\u003c")
    return _scraped(f'<html><script type="application/ld+json">{data}</script></html>', "")


def _scraped(page: str, address: str) -> "AbstractScraper | None":
    handlers = list(logging.root.handlers)
    from recipe_scrapers import scrape_html

    logging.root.handlers = handlers  # Its import sets up logging, which is the program's own affair.
    with suppress(Exception):  # A site's rules fail in any way on a page that they were not written for.
        return scrape_html(page, address or _NO_SITE, supported_only=False)
    return None


def _field(scraper: "AbstractScraper | None", name: str, kind: Callable[..., Value]) -> Value:
    """Empty if the page lacks it."""
    with suppress(Exception):
        value = getattr(scraper, name)()
        json.dumps(value, ensure_ascii=False).encode()
        if isinstance(value, type(kind())) and all(isinstance(each, str) for each in value):  # type: ignore[attr-defined]
            return value
    return kind()


def _headings(scraper: "AbstractScraper | None") -> set[str]:
    """The library lists the names of sections and steps as steps.

    It fails on a step with only a name, and on a section of one step that is in no list, so mend those.
    """
    names, data = set(), scraper.schema.data if scraper else {}
    if isinstance(data.get("recipeInstructions"), dict):
        data["recipeInstructions"] = [data["recipeInstructions"]]
    for each in objects(data.get("recipeInstructions")):
        if isinstance(each.get("itemListElement"), dict):
            each["itemListElement"] = [each["itemListElement"]]
        if each.get("text") or each.get("itemListElement"):
            names |= {" ".join(str(each.get("name")).split())} - {" ".join(str(each.get("text")).split())}
        else:
            each["text"] = each.get("name")
        each["@type"] = "HowToSection" if "itemListElement" in each and "text" not in each else "HowToStep"
    return names


FORMAT = Format(name="page", extensions=(".html", ".htm", ".jsonld"), parse=parse, recognises=recognises, rank=8)
