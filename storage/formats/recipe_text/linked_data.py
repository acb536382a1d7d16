"""The recipes of schema.org JSON-LD, with what they give by an `@id` put in its place."""

from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

Node = dict[str, Any]

STEPS = "recipeInstructions"
INGREDIENTS = "recipeIngredient"

_CONTENT_KEYS = {"text", "name", "value", "itemListElement", "item"}
_DEEPEST = 20


@dataclass(frozen=True)
class Recipe:
    """`missing` has the ids that lead nowhere. It `has_links` if `data` is not what the file has in one place."""

    line: int
    data: Node
    missing: list[str]
    has_links: bool


def recipes_in(values: Iterable[tuple[int, object]]) -> Iterator[Recipe]:
    """The recipes of these JSON values, each of which comes with its line.

    An id is sought in its own value first, since recipes from several pages may each have a `#step-1`.
    """
    found = [(line, list(nodes_in(value))) for line, value in values]
    everywhere = _by_id(node for _, nodes in found for node in nodes)
    for line, nodes in found:
        near = {id: node for id, node in _by_id(nodes).items() if node.keys() - {"@id", "@type"}}
        known = ChainMap(near, everywhere)
        for node in nodes:
            elsewhere = everywhere.get(_id(node), {})
            is_recipe = STEPS in node or (node.get("@type") == "Recipe" and STEPS not in elsewhere)
            if not is_recipe:
                continue
            data = known.get(_id(node), {}) | node
            if "@type" not in data:  # Only a part of a recipe, whose rest may be in another value.
                data = elsewhere | data
            links = _Links(known)
            for key in (STEPS, INGREDIENTS):
                if key in data:
                    data[key] = links.followed(data[key])
            if isinstance(data.get(INGREDIENTS), list):
                data[INGREDIENTS] = [_ingredient(entry) for entry in data[INGREDIENTS]]
            yield Recipe(line, data, links.missing, has_links=data != node)


def nodes_in(value: object) -> Iterator[Node]:
    """Every object within a JSON value, in the order of the file."""
    waiting = [value]
    while waiting:
        current = waiting.pop()
        if isinstance(current, dict):
            yield current
            waiting += reversed(current.values())
        elif isinstance(current, list):
            waiting += reversed(current)


class _Links:
    """Follows the ids of one recipe. A section is opened once, so that one that holds itself comes to an end."""

    def __init__(self, known: Mapping[str, Node]) -> None:
        self._known = known
        self._opened: set[str] = set()
        self.missing: list[str] = []

    def followed(self, value: Any, depth: int = 0) -> Any:
        """The value with what each id stands for, or None if it is an id that leads nowhere."""
        if isinstance(value, list) and depth < _DEEPEST:
            entries = [self.followed(entry, depth + 1) for entry in value]
            return [entry for entry in entries if entry is not None]
        if isinstance(value, str) and value and value in self._known:
            value = {"@id": value}
        if isinstance(value, dict) and _id(value) and not value.keys() & {"text", "itemListElement"}:
            value = self._looked_up(value, depth)
        if not isinstance(value, dict) or depth >= _DEEPEST:
            return value
        for wrapper in ("@list", "item"):
            if wrapper in value and "text" not in value:
                return self.followed(value[wrapper], depth + 1)
        if "itemListElement" in value:
            return value | {"itemListElement": self.followed(value["itemListElement"], depth + 1)}
        return value

    def _looked_up(self, reference: Node, depth: int) -> Node | None:
        id = _id(reference)
        node = self._known.get(id, {}) | reference
        if not node.keys() & _CONTENT_KEYS or id in self._opened or depth >= _DEEPEST:
            self.missing.append(id)
            return None
        if "itemListElement" in node:
            self._opened.add(id)
        return node


def _ingredient(entry: Any) -> Any:
    """The library reads text, and a name with an amount as its `value`, but no other object."""
    if isinstance(entry, dict) and "value" not in entry:
        return entry.get("text") or entry.get("name")
    return entry


def _by_id(nodes: Iterable[Node]) -> dict[str, Node]:
    """All that is said of each id."""
    known: dict[str, Node] = {}
    for node in filter(_id, nodes):
        known[_id(node)] = node | known.get(_id(node), {})
    return known


def _id(node: Node) -> str:
    given = node.get("@id")
    return given if isinstance(given, str) else ""
