"""Route arrows so that none crosses a word or runs along another.

Gap `i` lies above line `i`. An arrow leaves the top of its anaphor and follows a horizontal track in that gap. If its
antecedent borders on the same gap, the arrow is near, and ends there. A far one goes on by a vertical lane in the left
margin, and then by a track in the antecedent's gap.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pipeline.render.html.lines import Box
from pipeline.render.views.svg import pack_into_lanes

Point = tuple[float, float]

_PORT_SPACING = 13
_PORT_SHIFTS = (0, 7, -7, 14, -14, 21, -21)
_PORT_CLEARANCE = 6
_BOX_EDGE = 3
_TRACK_CLEARANCE = 9
_CORNER = 7


class Track(NamedTuple):
    """`level` counts from the top of the gap."""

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


@dataclass(eq=False)
class _Port:
    """Where an arrow meets a box. `x` and `level`, that of the track which it joins, are filled in by steps."""

    box: Box
    gap: int
    x: float = 0
    level: int = 0


@dataclass(eq=False)
class _Arrow:
    start: _Port
    end: _Port
    lane: int | None = None

    @property
    def is_far(self) -> bool:
        return self.start.gap != self.end.gap

    @property
    def gaps(self) -> range:
        """Those that it passes, both ends included."""
        return range(min(self.start.gap, self.end.gap), max(self.start.gap, self.end.gap) + 1)


@dataclass(frozen=True)
class _Stretch:
    """The part of a track that joins these ports, or one port and the margin. Those of lower `rank` lie higher."""

    ports: Sequence[_Port]
    left: float
    right: float
    rank: tuple[int, float]


def route(pairs: Sequence[tuple[Box, Box]], *, margin: float) -> list[Route]:
    """A route for each (anaphor, antecedent). The lanes lie left of `margin`."""
    arrows = []
    for anaphor, antecedent in pairs:
        end_gap = antecedent.line + 1 if antecedent.line < anaphor.line else antecedent.line
        arrows.append(_Arrow(_Port(anaphor, anaphor.line), _Port(antecedent, end_gap)))
    _place_ports(arrows, margin)
    _choose_tracks(arrows, margin)
    _choose_lanes(arrows)
    return [
        Route(
            start_x=arrow.start.x,
            end_x=arrow.end.x,
            first=Track(arrow.start.gap, arrow.start.level),
            last=Track(arrow.end.gap, arrow.end.level),
            lane=arrow.lane,
            points_down=arrow.end.box.line >= arrow.start.box.line,
        )
        for arrow in arrows
    ]


def _place_ports(arrows: Sequence[_Arrow], margin: float) -> None:
    """Spread the ports along the edge of each box, in the order of where they lead."""
    by_edge: defaultdict[tuple[Box, int], list[tuple[float, _Arrow, _Port]]] = defaultdict(list)
    for arrow in arrows:
        for port, other in ((arrow.start, arrow.end), (arrow.end, arrow.start)):
            leads_to = margin if arrow.is_far else _middle(other.box)
            by_edge[port.box, port.gap].append((leads_to, arrow, port))

    placed: defaultdict[int, list[tuple[float, _Arrow]]] = defaultdict(list)
    for (box, gap), ports in by_edge.items():
        ports.sort(key=lambda entry: entry[0])
        spacing = min(_PORT_SPACING, (box.right - box.left - 2 * _BOX_EDGE) / len(ports))
        for position, (_, arrow, port) in enumerate(ports):
            wanted_x = _middle(box) + spacing * (position - (len(ports) - 1) / 2)
            port.x = _free_x(wanted_x, box, taken=[x for x, owner in placed[gap] if owner is not arrow])
            placed[gap].append((port.x, arrow))


def _free_x(wanted_x: float, box: Box, taken: Sequence[float]) -> float:
    """Words often stand right below each other, and two arrows would then share one upright."""
    for shift in _PORT_SHIFTS:
        x = wanted_x + shift
        is_on_box = box.left + _BOX_EDGE <= x <= box.right - _BOX_EDGE
        if is_on_box and all(abs(x - other) > _PORT_CLEARANCE for other in taken):
            return x
    return wanted_x


def _choose_tracks(arrows: Sequence[_Arrow], margin: float) -> None:
    """From the top of a gap: far arrows that arrive, near arrows, far arrows that leave; each so that none cross."""
    by_gap: defaultdict[int, list[_Stretch]] = defaultdict(list)
    for arrow in arrows:
        start, end = arrow.start, arrow.end
        if arrow.is_far:
            by_gap[end.gap].append(_Stretch([end], margin, end.x + _TRACK_CLEARANCE, rank=(0, end.x)))
            by_gap[start.gap].append(_Stretch([start], margin, start.x + _TRACK_CLEARANCE, rank=(2, -start.x)))
        else:
            left, right = sorted((start.x, end.x))
            rank = (1, -start.x if end.x < start.x else start.x)
            by_gap[start.gap].append(_Stretch([start, end], left - _TRACK_CLEARANCE, right + _TRACK_CLEARANCE, rank))

    for stretches in by_gap.values():
        stretches.sort(key=lambda stretch: stretch.rank)
        for position, stretch in enumerate(stretches):
            above = [other.ports[0].level for other in stretches[:position] if _overlap(stretch, other)]
            for port in stretch.ports:
                port.level = max(above, default=-1) + 1


def _choose_lanes(arrows: Sequence[_Arrow]) -> None:
    """Shorter arrows lie further in, so that an arrow inside another does not cross it."""
    far = sorted((arrow for arrow in arrows if arrow.is_far), key=lambda arrow: (len(arrow.gaps), arrow.end.x))
    for arrow, lane in zip(far, pack_into_lanes(arrow.gaps for arrow in far), strict=True):
        arrow.lane = lane


def _overlap(one: _Stretch, other: _Stretch) -> bool:
    return one.left <= other.right and other.left <= one.right


def _middle(box: Box) -> float:
    return (box.left + box.right) / 2


def rounded_path(points: Sequence[Point]) -> str:
    """An SVG path through points, with its corners rounded."""
    points = [point for index, point in enumerate(points) if index == 0 or point != points[index - 1]]
    path = f"M{_xy(points[0])}"
    for before, corner, after in zip(points, points[1:], points[2:], strict=False):
        path += f"L{_xy(_towards(corner, before))}Q{_xy(corner)} {_xy(_towards(corner, after))}"
    return f"{path}L{_xy(points[-1])}"


def _towards(corner: Point, other: Point) -> Point:
    """Where the curve of a corner meets the line to another point: halfway there at most."""
    share = min(0.5, _CORNER / math.dist(corner, other))
    return corner[0] + share * (other[0] - corner[0]), corner[1] + share * (other[1] - corner[1])


def _xy(point: Point) -> str:
    return f"{round(point[0], 1):g} {round(point[1], 1):g}"
