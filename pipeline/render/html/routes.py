"""Route arrows so that none crosses a word or runs along another.

Gap `i` lies above line `i`. An arrow leaves the top of its anaphor and follows a track in that gap. If its antecedent
does not border on the same gap, it goes on by a lane in the left margin and a track in the antecedent's gap.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from pipeline.render.html.lines import Box

Point = tuple[float, float]
_Key = TypeVar("_Key", bound=Hashable)

_PORT_SPACING = 13
_CLEARANCE = 9
_CORNER = 7


class Track(NamedTuple):
    gap: int
    level: int


@dataclass(frozen=True)
class Route:
    """`lane` counts outwards from the text. Without one, the two tracks are the same."""

    start_x: float
    end_x: float
    first: Track
    last: Track
    lane: int | None
    points_down: bool


def route(pairs: Sequence[tuple[Box, Box]], *, margin: float) -> list[Route]:
    """A route for each (anaphor, antecedent). The lanes lie left of `margin`."""
    gaps = [(source.line, target.line + (target.line < source.line)) for source, target in pairs]
    ports = _ports(pairs, gaps, margin)
    stretches: dict[int, dict[tuple[int, int], Point]] = defaultdict(dict)
    for arrow, (first, last) in enumerate(gaps):
        if first == last:
            left, right = sorted((ports[arrow, 0], ports[arrow, 1]))
            stretches[first][arrow, 0] = left - _CLEARANCE, right + _CLEARANCE
        else:
            stretches[first][arrow, 0] = margin, ports[arrow, 0] + _CLEARANCE
            stretches[last][arrow, 1] = margin, ports[arrow, 1] + _CLEARANCE

    def height(key: tuple[int, int]) -> tuple[int, float]:
        """From the top: arrivals, arrows within the gap, departures; each in the order in which they do not cross."""
        arrow, side = key
        start, end = ports[arrow, 0], ports[arrow, 1]
        if gaps[arrow][0] == gaps[arrow][1]:
            return 1, -start if end < start else start
        return (0, end) if side else (2, -start)

    tracks = {}
    for gap, waiting in stretches.items():
        for key, index in _stack({key: waiting[key] for key in sorted(waiting, key=height)}).items():
            tracks[key] = Track(gap, index)
    far = {arrow: (min(ends), max(ends)) for arrow, ends in enumerate(gaps) if ends[0] != ends[1]}
    lanes = _pack(dict(sorted(far.items(), key=lambda item: (item[1][1] - item[1][0], ports[item[0], 1]))))
    routes = []
    for at, (source, target) in enumerate(pairs):
        out, back = tracks[at, 0], tracks.get((at, 1), tracks[at, 0])
        routes.append(Route(ports[at, 0], ports[at, 1], out, back, lanes.get(at), target.line >= source.line))
    return routes


def rounded(points: Sequence[Point]) -> str:
    """An SVG path through points, with its corners rounded."""
    points = [point for index, point in enumerate(points) if index == 0 or point != points[index - 1]]
    path = f"M{_xy(points[0])}"
    for before, corner, after in zip(points, points[1:], points[2:], strict=False):
        path += f"L{_xy(_towards(corner, before))}Q{_xy(corner)} {_xy(_towards(corner, after))}"
    return f"{path}L{_xy(points[-1])}"


def _ports(
    pairs: Sequence[tuple[Box, Box]], gaps: Sequence[tuple[int, int]], margin: float
) -> dict[tuple[int, int], float]:
    """Where each end of each arrow meets its box: spread along the edge, in the order of where they lead."""
    edges = defaultdict(list)
    for arrow, (pair, (first, last)) in enumerate(zip(pairs, gaps, strict=True)):
        for side, gap in enumerate((first, last)):
            other = pair[1 - side]
            edges[pair[side], gap].append((_middle(other) if first == last else margin, arrow, side))
    ports: dict[tuple[int, int], float] = {}
    taken: dict[int, list[tuple[float, int]]] = defaultdict(list)
    for (box, gap), ends in edges.items():
        spacing = min(_PORT_SPACING, (box.right - box.left - 6) / len(ends))
        for place, (_, arrow, side) in enumerate(sorted(ends)):
            x = _middle(box) + spacing * (place - (len(ends) - 1) / 2)
            # Words often stand right below each other, and two arrows would then share one upright.
            free = (
                near
                for near in (x + shift for shift in (0, 7, -7, 14, -14, 21, -21))
                if box.left + 3 <= near <= box.right - 3
                and all(abs(near - other) > 6 for other, owner in taken[gap] if owner != arrow)
            )
            ports[arrow, side] = next(free, x)
            taken[gap].append((ports[arrow, side], arrow))
    return ports


def _stack(stretches: Mapping[_Key, Point]) -> dict[_Key, int]:
    """Put each stretch below all earlier ones that it overlaps."""
    levels: dict[_Key, int] = {}
    for key, stretch in stretches.items():
        levels[key] = 1 + max((at for other, at in levels.items() if _overlap(stretch, stretches[other])), default=-1)
    return levels


def _pack(stretches: Mapping[_Key, Point]) -> dict[_Key, int]:
    """Put each stretch on the first level that has room."""
    levels: dict[_Key, int] = {}
    for key, stretch in stretches.items():
        full = {at for other, at in levels.items() if _overlap(stretch, stretches[other])}
        levels[key] = min(set(range(len(full) + 1)) - full)
    return levels


def _overlap(one: Point, other: Point) -> bool:
    return one[0] <= other[1] and other[0] <= one[1]


def _middle(box: Box) -> float:
    return (box.left + box.right) / 2


def _towards(corner: Point, other: Point) -> Point:
    share = min(0.5, _CORNER / math.dist(corner, other))
    return corner[0] + share * (other[0] - corner[0]), corner[1] + share * (other[1] - corner[1])


def _xy(point: Point) -> str:
    return f"{round(point[0], 1):g} {round(point[1], 1):g}"
