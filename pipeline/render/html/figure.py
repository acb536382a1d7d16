"""A document with links as a figure: steps, boxed mentions, arrows and frames, each at its place in pixels."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import TYPE_CHECKING

from pipeline.render.html.lines import Box, Lines, set_lines
from pipeline.render.html.routes import Point, Route, Track, rounded, route
from pipeline.render.html.sheet import Mark, Sheet, Tie
from storage.cache.items import Segment, segments_of

if TYPE_CHECKING:
    from workflows.thumbnails import Thumbnails

FRAME_WIDTH, FRAME_HEIGHT, FRAME_PITCH = 88, 56, 91

_MARGIN = 84
_TIMES_WIDTH = 92
_FRAMES_WIDTH = 5 * FRAME_PITCH
_HALF_BOX = 12
_LANE_SPACING = 10
_ABOVE_TRACKS, _BELOW_TRACKS = 21, 12
_HEAD = 9


@dataclass(frozen=True)
class Chip:
    """`relation` is that of the mention's first link, if it is an anaphor. `inset` shrinks one inside another.

    If a part of a discontinuous mention follows, a dotted line runs on to `continued`.
    """

    mark: Mark
    box: Box
    relation: str | None
    inset: int
    continued: float | None


@dataclass(frozen=True)
class Arrow:
    tie: Tie
    path: str
    tip: Point
    points_down: bool
    badge: Point
    corner: Point


@dataclass(frozen=True)
class Step:
    box: Box
    last_line: int
    keys: str
    time: tuple[float, float] | None
    segment: Segment | None


@dataclass(frozen=True)
class Figure:
    """`ys` holds the middle of each line. The frames begin at `frames_x`, and the times end there."""

    width: int
    height: float
    frames_x: int
    lines: Lines
    ys: Sequence[float]
    steps: Sequence[Step]
    chips: Sequence[Chip]
    arrows: Sequence[Arrow]


def draw_figure(sheet: Sheet, thumbnails: "Thumbnails", *, width: int, numbered: bool = False) -> Figure:
    """`numbered` leaves room for the number of each arrow's label."""
    segments = [segment if segment in thumbnails else None for segment in segments_of(sheet.text)]
    frames_x = width - _FRAMES_WIDTH * any(segments)
    has_times = any(sentence.time for sentence in sheet.text.sentences)
    lines = set_lines(sheet, left=_MARGIN, right=frames_x - (_TIMES_WIDTH if has_times else _LANE_SPACING))
    pairs = [(lines.boxes[tie.anaphor.end][0], lines.boxes[tie.antecedent.end][-1]) for tie in sheet.ties]
    routes = route(pairs, margin=_MARGIN)
    ys, track_ys = _heights(lines, routes, track_spacing=13 if sheet.gold or numbered else 8, has_frames=any(segments))
    lanes = 1 + max((each.lane or 0 for each in routes), default=0)
    lane_spacing = min(_LANE_SPACING, (_MARGIN - 14) / lanes)

    arrows = []
    for tie, (source, target), way in zip(sheet.ties, pairs, routes, strict=True):
        side = -1 if way.points_down else 1
        first_y, last_y = track_ys[way.first], track_ys[way.last]
        turn_x = way.end_x if way.lane is None else _MARGIN - 14 - lane_spacing * way.lane
        tip = way.end_x, ys[target.line] + side * _HALF_BOX
        points = [(way.start_x, ys[source.line] - _HALF_BOX), (way.start_x, first_y), (turn_x, first_y)]
        points += [(turn_x, last_y), (way.end_x, last_y), (tip[0], tip[1] + side * _HEAD)]
        badge_x = way.start_x + max(-18, min(18, (turn_x - way.start_x) / 2))
        arrows.append(Arrow(tie, rounded(points), tip, way.points_down, (badge_x, first_y), points[1]))

    keys = defaultdict(list)
    for end, mark in sheet.marks.items():
        if end.kind == "step":
            keys[sheet.number(end) - 1].append(str(mark.key))
    last_lines = {line.step: index for index, line in enumerate(lines.lines)}
    steps = [
        Step(lines.numbers[index], last_lines[index], " ".join(keys[index]), sentence.time, segments[index])
        for index, sentence in enumerate(sheet.text.sentences)
    ]
    height = max(ys, default=0) + FRAME_HEIGHT / 2 + 2
    return Figure(width, height, frames_x, lines, ys, steps, list(_chips(sheet, lines)), arrows)


def _heights(
    lines: Lines, routes: Sequence[Route], *, track_spacing: int, has_frames: bool
) -> tuple[list[float], Mapping[Track, float]]:
    """Each gap is as high as its tracks need, and the steps are as far apart as their frames need."""
    counts: dict[int, int] = defaultdict(int)
    for gap, index in (track for each in routes for track in (each.first, each.last)):
        counts[gap] = max(counts[gap], index + 1)
    entered_from_above = {each.last.gap for each in routes if each.points_down}
    ys: list[float] = []
    track_ys = {}
    step_y = -FRAME_HEIGHT / 2 - 4
    for gap, line in enumerate(lines.lines):
        top = ys[-1] + _HALF_BOX if ys else 0
        begins_step = lines.numbers[line.step].line == gap
        below = _ABOVE_TRACKS if gap in entered_from_above else _BELOW_TRACKS
        needed = _ABOVE_TRACKS + track_spacing * (counts[gap] - 1) + below if counts[gap] else 4 + 10 * begins_step
        y = top + needed + _HALF_BOX
        if begins_step and has_frames:
            y = step_y = max(y, step_y + FRAME_HEIGHT + 6)
        slack = y - _HALF_BOX - top - needed
        for index in range(counts[gap]):
            track_ys[Track(gap, index)] = top + _ABOVE_TRACKS + slack / 2 + track_spacing * index
        ys.append(y)
    return ys, track_ys


def _chips(sheet: Sheet, lines: Lines) -> Iterator[Chip]:
    # What the model said comes before what it missed.
    ties = sorted(sheet.ties, key=lambda tie: tie.verdict == "missed")
    relations = {tie.anaphor.end: tie.relations[0] for tie in reversed(ties)}
    reaches: list[int] = []
    for end in sorted(sheet.marks, key=lambda end: (end.start, -end.end)):
        inset = 0
        if end.kind == "phrase":
            reaches = [reach for reach in reaches if reach > end.start]
            inset = min(2 * len(reaches), 4)
            reaches.append(end.end)
        boxes = lines.boxes[end] if end.kind != "step" else ()
        for box, following in zip_longest(boxes, boxes[1:]):
            continued = None
            if end.parts and following:
                continued = following.left if following.line == box.line else box.right + _LANE_SPACING
            yield Chip(sheet.marks[end], box, relations.get(end), inset, continued)
