"""Draw a flow graph: the actions in one column, their ingredients to the left, and longer edges to the right."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from unicodedata import east_asian_width

from storage.spelling import one_line
from workflows.flow.graph import Edge, FlowGraph

_LINE, _PADDING, _GAP, _MARGIN, _LANE = 16, 5, 24, 10, 14
_CHARACTER = 7.0
"""The mean width at 12 pixels in the widest of the usual sans-serif fonts."""
_INGREDIENT_WIDTH, _ACTION_WIDTH, _LABEL_WIDTH = 230, 330, 130
_ACTION_X = _MARGIN + _INGREDIENT_WIDTH + 44
_RIGHT = _ACTION_X + _ACTION_WIDTH
_GREY, _INK = "#5d6877", "#1c232d"
_INGREDIENT, _ACTION, _DISH = ("#ccefe3", "#008a64"), ("#eef0f3", "#8b95a3"), ("#fce6b8", "#d07f00")
_ASIDE = ("#fff", "#c3c9d2")


@dataclass(frozen=True)
class _Box:
    x: float
    y: float
    width: float
    lines: Sequence[str]

    @property
    def height(self) -> float:
        return _height(self.lines)

    @property
    def middle(self) -> float:
        return self.y + self.height / 2

    def drawn(self, colours: tuple[str, str], kind: str) -> str:
        rows = (
            f'<tspan x="{self.x + self.width / 2:g}" y="{self.y + _PADDING + 12 + _LINE * row:g}">{escape(x)} </tspan>'
            for row, x in enumerate(self.lines)
        )
        return (
            f'<g class="flow-{kind}"><rect x="{self.x:g}" y="{self.y:g}" width="{self.width:g}" '
            f'height="{self.height:g}" rx="6" fill="{colours[0]}" stroke="{colours[1]}"/>'
            f'<text text-anchor="middle">{"".join(rows)}</text></g>'
        )


def to_svg(graph: FlowGraph, *, inline: bool = False) -> str:
    """A file, or `inline` an element of HTML. It has no ids, styles or scripts, so that a page can hold many."""
    entering: list[list[str]] = [[] for _ in range(len(graph.actions) + 1)]
    for ingredient in graph.ingredients:
        for step in ingredient.steps:
            entering[step].append(ingredient.name)
    long = sorted((x for x in graph.edges if x.target > x.source + 1), key=lambda x: (x.target, -x.source))
    into: list[list[Edge]] = [[] for _ in entering]
    for edge in long:
        into[edge.target].append(edge)
    joined = {step for edge in graph.edges for step in (edge.source, edge.target)}
    parts, boxes, y = [], [], float(_MARGIN)
    for step, text in enumerate([*(f"{n}. {action}" for n, action in enumerate(graph.actions, 1)), graph.dish]):
        lines = _wrapped(text, _ACTION_WIDTH)
        names = [_wrapped(name, _INGREDIENT_WIDTH) for name in entering[step]]
        stacked = sum(_height(name) + 4 for name in names) - 4
        height = max(_height(lines), stacked, _LINE * len(into[step]))
        boxes.append(box := _Box(_ACTION_X, y + (height - _height(lines)) / 2, _ACTION_WIDTH, lines))
        is_dish = step == len(graph.actions)
        parts.append(box.drawn(*((_DISH, "dish") if is_dish else (_ACTION if step in joined else _ASIDE, "action"))))
        parts += _ingredients(names, box.middle - stacked / 2, box)
        y += height + _GAP
    for edge in (edge for edge in graph.edges if edge.target == edge.source + 1):
        x, start, end = _ACTION_X + _ACTION_WIDTH / 2, boxes[edge.source], boxes[edge.target]
        parts.append(_arrow(f"M{x:g} {start.y + start.height:g}V{end.y - 6:g}", x, end.y, 90, edge.assumed))
        parts.append(_label(edge.label, x + 8, end.y - 9, _ACTION_WIDTH / 2))
    lanes = _lanes(long)
    for step, edges in enumerate(into):
        for rank, edge in enumerate(sorted(edges, key=lanes.__getitem__)):
            parts += _long_edge(edge, boxes[edge.source], boxes[step], lanes[edge], rank - (len(edges) - 1) / 2)
    if unused := [each.name for each in graph.ingredients if not each.steps]:
        parts.append(_label("Listed, but found in no step:", _MARGIN, y, _ACTION_WIDTH))
        for name in unused:
            box = _Box(_MARGIN, y + 8, _INGREDIENT_WIDTH, _wrapped(name, _INGREDIENT_WIDTH))
            parts.append(box.drawn(_ASIDE, "ingredient"))
            y += box.height + 4
        y += _GAP
    width = _RIGHT + _MARGIN + (_LABEL_WIDTH + _LANE * (max(lanes.values()) + 1) if lanes else 0)
    height, namespace = y - _GAP + _MARGIN, "" if inline else ' xmlns="http://www.w3.org/2000/svg"'
    return (
        f'<svg{namespace} viewBox="0 0 {width:g} {height:g}" width="{width:g}" '
        f'height="{height:g}" font-family="Helvetica, Arial, sans-serif" font-size="12" fill="{_INK}" role="img">\n'
        f'<title>{escape(one_line(graph.dish))}</title><rect width="100%" height="100%" fill="#fff"/>\n'
        + "".join(f"{part}\n" for part in parts if part)
        + "</svg>\n"
    )


def _ingredients(names: Sequence[Sequence[str]], y: float, action: _Box) -> Iterator[str]:
    for lines in names:
        box, x = _Box(_MARGIN, y, _INGREDIENT_WIDTH, lines), _MARGIN + _INGREDIENT_WIDTH
        path = (
            f"M{x} {box.middle:g}C{x + 22} {box.middle:g} {x + 14} {action.middle:g} {action.x - 6} {action.middle:g}"
        )
        yield box.drawn(_INGREDIENT, "ingredient")
        yield _arrow(path, action.x, action.middle, 0, assumed=False, colour=_INGREDIENT[1])
        y += box.height + 4


def _lanes(edges: Sequence[Edge]) -> dict[Edge, int]:
    """Shorter edges lie further in, so that an edge inside another does not cross it."""
    lanes: dict[Edge, int] = {}
    taken: list[set[int]] = []
    for edge in sorted(edges, key=lambda each: each.target - each.source):
        passed = range(edge.source, edge.target)
        lanes[edge] = next((lane for lane, steps in enumerate(taken) if steps.isdisjoint(passed)), len(taken))
        taken += [set()] * (lanes[edge] == len(taken))
        taken[lanes[edge]].update(passed)
    return lanes


def _long_edge(edge: Edge, start: _Box, end: _Box, lane: int, offset: float) -> Iterator[str]:
    """It leaves a box at its lower corner. Edges that arrive together fan in, with room for their labels."""
    x, top, bottom = (
        _RIGHT + _LABEL_WIDTH + _LANE * (lane + 1),
        start.y + start.height - 3,
        end.middle + _LINE * offset - 3,
    )
    tip = min(max(bottom, end.y + 4), end.y + end.height - 8)
    path = f"M{_RIGHT} {top:g}H{x - 8}q8 0 8 8V{bottom - 8:g}q0 8 -8 8H{_RIGHT + 20}L{_RIGHT + 6} {tip:g}"
    yield _arrow(path, _RIGHT, tip, 180, edge.assumed)
    yield _label(edge.label, _RIGHT + 22, bottom - 3, _LABEL_WIDTH - 16)


def _arrow(path: str, x: float, y: float, angle: int, assumed: bool, colour: str = _GREY) -> str:
    dashes = ' stroke-dasharray="4 3"' * assumed
    return (
        f'<path d="{path}" fill="none" stroke="{colour}" stroke-width="1.3"{dashes}/>'
        f'<path d="M0 0l-8 4v-8z" transform="translate({x:g} {y:g}) rotate({angle})" fill="{colour}"/>'
    )


def _label(text: str, x: float, y: float, width: float) -> str:
    """The action's own box has the whole of a label that is cut short."""
    if not text.strip():
        return ""
    first, *more = _wrapped(text, width * 1.3)
    return f'<text x="{x:g}" y="{y:g}" font-size="10" fill="{_GREY}">{escape(first)}{"…" * bool(more)}</text>'


def _wrapped(text: str, width: float) -> list[str]:
    text = one_line(text)
    wide = sum(1 if east_asian_width(each) in "WF" else 0.3 * each.isupper() for each in text) / max(len(text), 1)
    return textwrap.wrap(text, int((width - 2 * _PADDING) / (_CHARACTER * (1 + wide)))) or [""]


def _height(lines: Sequence[str]) -> float:
    return _LINE * len(lines) + 2 * _PADDING
