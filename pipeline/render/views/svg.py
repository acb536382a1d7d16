"""Draw a flow graph: the actions in one column, their ingredients to the left, and longer edges to the right.

Lengths are in pixels. A row holds an action and the ingredients that enter it, and the last row holds the dish. What an
action discards stands below its ingredients.
"""

import textwrap
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from unicodedata import east_asian_width

from storage.spelling import one_line
from workflows.flow.edges import Edge
from workflows.flow.graph import Flow

_LINE_HEIGHT = 16
_PADDING = 5
_ROW_GAP = 24
_INGREDIENT_GAP = 4
_MARGIN = 10
_LANE_WIDTH = 14
_INGREDIENT_WIDTH = 230
_ACTION_WIDTH = 330
_LABEL_WIDTH = 130
_ACTION_LEFT = _MARGIN + _INGREDIENT_WIDTH + 44
_ACTION_RIGHT = _ACTION_LEFT + _ACTION_WIDTH
_CHARACTER_WIDTH = 7.0
"""The mean width at 12 pixels in the widest of the usual sans-serif fonts."""


@dataclass(frozen=True)
class _Colours:
    fill: str
    stroke: str


_INGREDIENT = _Colours("#ccefe3", "#008a64")
_ACTION = _Colours("#eef0f3", "#8b95a3")
_DISH = _Colours("#fce6b8", "#d07f00")
_DISCARD = _Colours("#fbe3e0", "#c0483a")
_UNCONNECTED = _Colours("#fff", "#c3c9d2")
_GREY = "#5d6877"
_INK = "#1c232d"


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

    @property
    def bottom(self) -> float:
        return self.y + self.height

    def drawn(self, colours: _Colours, kind: str) -> str:
        centre = self.x + self.width / 2
        first_baseline = self.y + _PADDING + 12
        spans = [
            f'<tspan x="{centre:g}" y="{first_baseline + _LINE_HEIGHT * number:g}">{escape(line)} </tspan>'
            for number, line in enumerate(self.lines)
        ]
        return (
            f'<g class="flow-{kind}"><rect x="{self.x:g}" y="{self.y:g}" width="{self.width:g}" '
            f'height="{self.height:g}" rx="6" fill="{colours.fill}" stroke="{colours.stroke}"/>'
            f'<text text-anchor="middle">{"".join(spans)}</text></g>'
        )


@dataclass(frozen=True)
class _Row:
    action: _Box
    ingredients: Sequence[_Box]
    discards: Sequence[_Box]
    bottom: float


def to_svg(flow: Flow, *, inline: bool = False) -> str:
    """A file, or `inline` an element of HTML. It has no ids, styles or scripts, so that a page can hold many."""
    lanes = _lanes_of_long_edges(flow.edges)
    long_edges_into: defaultdict[int, list[Edge]] = defaultdict(list)
    for edge in sorted(lanes, key=lambda edge: (lanes[edge], -edge.source)):
        long_edges_into[edge.target].append(edge)
    rows = _place_rows(flow, long_edges_into)

    parts = _draw_rows(rows, flow.edges)
    for edge in flow.edges:
        if edge not in lanes:
            parts += _draw_short_edge(edge, rows[edge.source].action, rows[edge.target].action)
    for step, row in enumerate(rows):
        arriving = long_edges_into[step]
        for rank, edge in enumerate(arriving):
            lines_from_middle = rank - (len(arriving) - 1) / 2
            parts += _draw_long_edge(edge, rows[edge.source].action, row.action, lanes[edge], lines_from_middle)

    bottom = rows[-1].bottom
    unused = [ingredient.label for ingredient in flow.ingredients if not ingredient.steps]
    if unused:
        heading_y = bottom + _ROW_GAP
        boxes = _stack_ingredients(unused, top=heading_y + 8)
        parts.append(_label("Listed, but found in no step:", _MARGIN, heading_y, _ACTION_WIDTH))
        parts += [box.drawn(_UNCONNECTED, "ingredient") for box in boxes]
        bottom = boxes[-1].bottom - _INGREDIENT_GAP

    width = _ACTION_RIGHT + _MARGIN
    if lanes:
        width += _LABEL_WIDTH + _LANE_WIDTH * (max(lanes.values()) + 1)
    height = bottom + _MARGIN
    namespace = "" if inline else ' xmlns="http://www.w3.org/2000/svg"'
    return (
        f'<svg{namespace} viewBox="0 0 {width:g} {height:g}" width="{width:g}" '
        f'height="{height:g}" font-family="Helvetica, Arial, sans-serif" font-size="12" fill="{_INK}" role="img">\n'
        f'<title>{escape(one_line(flow.dish))}</title><rect width="100%" height="100%" fill="#fff"/>\n'
        + "".join(f"{part}\n" for part in parts if part)
        + "</svg>\n"
    )


def pack_into_lanes(stretches: Iterable[range]) -> list[int]:
    """For each stretch in turn, the first lane in which it overlaps no other."""
    lanes = []
    occupied: defaultdict[int, set[int]] = defaultdict(set)
    for stretch in stretches:
        lane = 0
        while not occupied[lane].isdisjoint(stretch):
            lane += 1
        occupied[lane].update(stretch)
        lanes.append(lane)
    return lanes


def _lanes_of_long_edges(edges: Sequence[Edge]) -> dict[Edge, int]:
    """A long edge passes a step. Shorter ones lie further in, so that an edge inside another does not cross it."""
    long_edges = [edge for edge in edges if edge.target > edge.source + 1]
    long_edges.sort(key=lambda edge: (edge.target - edge.source, edge.target))
    lanes = pack_into_lanes(range(edge.source, edge.target) for edge in long_edges)
    return dict(zip(long_edges, lanes, strict=True))


def _place_rows(flow: Flow, long_edges_into: Mapping[int, Sequence[Edge]]) -> list[_Row]:
    """A row is as high as its action, its ingredients, or the labels of the long edges that end in it."""
    entering: defaultdict[int, list[str]] = defaultdict(list)
    for ingredient in flow.ingredients:
        for step in ingredient.steps:
            entering[step].append(ingredient.label)
    leaving: defaultdict[int, list[str]] = defaultdict(list)
    for discard in flow.discards:
        leaving[discard.step].append(discard.label)
    texts = [f"{number}. {action}" for number, action in enumerate(flow.actions, 1)]

    rows = []
    top = float(_MARGIN)
    for step, text in enumerate([*texts, flow.dish]):
        lines = _wrapped(text, _ACTION_WIDTH)
        names = entering[step] + leaving[step]
        stack = _stack_ingredients(names, top=0)
        stack_height = stack[-1].bottom if stack else 0
        height = max(_height(lines), stack_height, _LINE_HEIGHT * len(long_edges_into[step]))
        action = _Box(_ACTION_LEFT, top + (height - _height(lines)) / 2, _ACTION_WIDTH, lines)
        boxes = _stack_ingredients(names, top=action.middle - stack_height / 2)
        ingredient_count = len(entering[step])
        rows.append(_Row(action, boxes[:ingredient_count], boxes[ingredient_count:], top + height))
        top += height + _ROW_GAP
    return rows


def _stack_ingredients(names: Sequence[str], top: float) -> list[_Box]:
    boxes = []
    for name in names:
        box = _Box(_MARGIN, top, _INGREDIENT_WIDTH, _wrapped(name, _INGREDIENT_WIDTH))
        boxes.append(box)
        top = box.bottom + _INGREDIENT_GAP
    return boxes


def _draw_rows(rows: Sequence[_Row], edges: Sequence[Edge]) -> list[str]:
    connected = {step for edge in edges for step in (edge.source, edge.target)}
    parts = []
    for step, row in enumerate(rows[:-1]):
        parts.append(row.action.drawn(_ACTION if step in connected else _UNCONNECTED, "action"))
        for ingredient in row.ingredients:
            parts += _draw_ingredient(ingredient, row.action)
        for discard in row.discards:
            parts += _draw_discard(discard, row.action)
    parts.append(rows[-1].action.drawn(_DISH, "dish"))
    return parts


def _draw_ingredient(ingredient: _Box, action: _Box) -> list[str]:
    x, start_y, end_y = _MARGIN + _INGREDIENT_WIDTH, ingredient.middle, action.middle
    curve = f"M{x} {start_y:g}C{x + 22} {start_y:g} {x + 14} {end_y:g} {action.x - 6} {end_y:g}"
    arrow = _arrow(curve, action.x, end_y, angle=0, colour=_INGREDIENT.stroke)
    return [ingredient.drawn(_INGREDIENT, "ingredient"), arrow]


def _draw_discard(discard: _Box, action: _Box) -> list[str]:
    """Its arrow leaves below those that arrive."""
    x, start_y, end_y = _MARGIN + _INGREDIENT_WIDTH, action.bottom - _PADDING, discard.middle
    curve = f"M{action.x} {start_y:g}C{x + 22} {start_y:g} {x + 30} {end_y:g} {x + 6} {end_y:g}"
    return [discard.drawn(_DISCARD, "discard"), _arrow(curve, x, end_y, angle=180, colour=_DISCARD.stroke)]


def _draw_short_edge(edge: Edge, start: _Box, end: _Box) -> list[str]:
    x = _ACTION_LEFT + _ACTION_WIDTH / 2
    arrow = _arrow(f"M{x:g} {start.bottom:g}V{end.y - 6:g}", x, end.y, angle=90, dashed=edge.assumed)
    return [arrow, _label(edge.label, x + 8, end.y - 9, _ACTION_WIDTH / 2)]


def _draw_long_edge(edge: Edge, start: _Box, end: _Box, lane: int, lines_from_middle: float) -> list[str]:
    """It leaves a box at its lower corner. Edges that arrive together fan in, with room for their labels."""
    lane_x = _ACTION_RIGHT + _LABEL_WIDTH + _LANE_WIDTH * (lane + 1)
    top = start.bottom - 3
    bottom = end.middle + _LINE_HEIGHT * lines_from_middle - 3
    tip_y = min(max(bottom, end.y + 4), end.bottom - 8)
    out_to_lane = f"M{_ACTION_RIGHT} {top:g}H{lane_x - 8}q8 0 8 8"
    down_lane = f"V{bottom - 8:g}q0 8 -8 8"
    in_to_box = f"H{_ACTION_RIGHT + 20}L{_ACTION_RIGHT + 6} {tip_y:g}"
    arrow = _arrow(out_to_lane + down_lane + in_to_box, _ACTION_RIGHT, tip_y, angle=180, dashed=edge.assumed)
    return [arrow, _label(edge.label, _ACTION_RIGHT + 22, bottom - 3, _LABEL_WIDTH - 16)]


def _arrow(path: str, tip_x: float, tip_y: float, *, angle: int, dashed: bool = False, colour: str = _GREY) -> str:
    dashes = ' stroke-dasharray="4 3"' if dashed else ""
    return (
        f'<path d="{path}" fill="none" stroke="{colour}" stroke-width="1.3"{dashes}/>'
        f'<path d="M0 0l-8 4v-8z" transform="translate({tip_x:g} {tip_y:g}) rotate({angle})" fill="{colour}"/>'
    )


def _label(text: str, x: float, y: float, width: float) -> str:
    """One line in smaller type. The action's own box has the whole of a label that is cut short."""
    if not text.strip():
        return ""
    first_line, *more_lines = _wrapped(text, width * 1.3)
    ellipsis = "…" if more_lines else ""
    return f'<text x="{x:g}" y="{y:g}" font-size="10" fill="{_GREY}">{escape(first_line)}{ellipsis}</text>'


def _wrapped(text: str, width: float) -> list[str]:
    text = one_line(text)
    mean_extra_width = sum(map(_extra_width, text)) / max(len(text), 1)
    line_characters = int((width - 2 * _PADDING) / (_CHARACTER_WIDTH * (1 + mean_extra_width)))
    return textwrap.wrap(text, line_characters) or [""]


def _extra_width(character: str) -> float:
    """How much wider than the mean it is, as a share of that."""
    if east_asian_width(character) in ("W", "F"):
        return 1
    return 0.3 if character.isupper() else 0


def _height(lines: Sequence[str]) -> float:
    return _LINE_HEIGHT * len(lines) + 2 * _PADDING
