"""A recipe's flow graph: its ingredients go through its actions to the dish."""

from dataclasses import dataclass


@dataclass(frozen=True)
class State:
    """An ingredient in a step, counted from 0: what the step calls it or the mixture that holds it, if anything."""

    step: int
    action: str
    called: str | None


@dataclass(frozen=True)
class Ingredient:
    """`name` is its line of the ingredient list if it is `listed`, and else its first mention.

    `steps` are those that take it fresh, and `mentions` indexes the document's. `history` has every step that handles
    it, alone or in a mixture.
    """

    name: str
    listed: bool
    steps: tuple[int, ...]
    mentions: tuple[int, ...]
    history: tuple[State, ...]


@dataclass(frozen=True)
class Edge:
    """Step `target` takes something from step `source`, and calls it `label`. An `assumed` edge has no link."""

    source: int
    target: int
    label: str = ""
    assumed: bool = False


@dataclass(frozen=True)
class FlowGraph:
    """`actions` has the text of each step. An edge to `len(actions)` ends at the `dish`."""

    dish: str
    ingredients: tuple[Ingredient, ...]
    actions: tuple[str, ...]
    edges: tuple[Edge, ...]

    def to_dot(self) -> str:
        from workflows.flow.dot import to_dot

        return to_dot(self)

    def to_svg(self) -> str:
        from workflows.flow.svg import to_svg

        return to_svg(self)

    _repr_svg_ = to_svg
