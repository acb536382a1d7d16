"""The recipes of schema.org JSON-LD, with what they give by an `@id` put in its place."""

from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

Node = dict[str, Any]

_STEPS, _INGREDIENTS = "recipeInstructions", "recipeIngredient"
_DEEPEST = 20


@dataclass(frozen=True)
class Recipe:
    """`missing` has the ids that lead nowhere. A recipe is `linked` if `data` is not what the file has in one place."""

    line: int
    data: Node
    missing: list[str]
    linked: bool


def recipes(values: Iterable[tuple[int, object]]) -> Iterator[Recipe]:
    """An id is sought in its own value first, since recipes from several pages may each have a `#step-1`."""
    found = [(line, list(objects(value))) for line, value in values]
    everywhere = _by_id(node for _, nodes in found for node in nodes)
    for line, nodes in found:
        near = {id: node for id, node in _by_id(nodes).items() if node.keys() - {"@id", "@type"}}
        known = ChainMap(near, everywhere)
        for node in nodes:
            whole = known.get(_id(node), {}) | node
            if "@type" not in whole:  # Only a part of a recipe, whose rest may be in another value.
                whole = everywhere.get(_id(node), {}) | whole
            is_mention = _STEPS not in node and _STEPS in everywhere.get(_id(node), {})
            if _STEPS in node or (node.get("@type") == "Recipe" and not is_mention):
                links = _Links(known)
                data = whole | {key: links.followed(whole[key]) for key in (_STEPS, _INGREDIENTS) if key in whole}
                if isinstance(listed := data.get(_INGREDIENTS), list):
                    data[_INGREDIENTS] = list(map(_ingredient, listed))
                yield Recipe(line, data, links.missing, linked=data != node)


def objects(value: object) -> Iterator[Node]:
    waiting = [value]
    while waiting:
        if isinstance(current := waiting.pop(), dict):
            yield current
            waiting += reversed(current.values())
        elif isinstance(current, list):
            waiting += reversed(current)


class _Links:
    def __init__(self, known: Mapping[str, Node]) -> None:
        self._known, self._opened = known, set[str]()
        self.missing: list[str] = []

    def followed(self, value: Any, depth: int = 0) -> Any:
        """A section is opened once, so that one that holds itself comes to an end."""
        if isinstance(value, list) and depth < _DEEPEST:
            return [each for item in value if (each := self.followed(item, depth + 1)) is not None]
        if isinstance(value, str) and value and value in self._known:
            value = {"@id": value}
        if not isinstance(value, dict):
            return value
        if (id := _id(value)) and not value.keys() & {"text", "itemListElement"}:
            value = self._known.get(id, {}) | value
            is_empty = not value.keys() & {"text", "name", "value", "itemListElement", "item"}
            if is_empty or id in self._opened or depth >= _DEEPEST:
                self.missing.append(id)
                return None
            self._opened |= {id} if "itemListElement" in value else set()
        if depth >= _DEEPEST:
            return value
        if wrapper := next((key for key in ("@list", "item") if key in value and "text" not in value), None):
            return self.followed(value[wrapper], depth + 1)
        if "itemListElement" in value:
            return value | {"itemListElement": self.followed(value["itemListElement"], depth + 1)}
        return value


def _ingredient(entry: Any) -> Any:
    """The library reads text, and an amount with a name."""
    return (entry.get("text") or entry.get("name")) if isinstance(entry, dict) and "value" not in entry else entry


def _by_id(nodes: Iterable[Node]) -> dict[str, Node]:
    """All that is said of each id."""
    known: dict[str, Node] = {}
    for node in filter(_id, nodes):
        known[_id(node)] = node | known.get(_id(node), {})
    return known


def _id(node: Node) -> str:
    given = node.get("@id")
    return given if isinstance(given, str) else ""
