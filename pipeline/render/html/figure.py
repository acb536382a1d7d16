"""A document with links as a figure: steps, boxed mentions, arrows and frames, each at its place in pixels.

`lines` sets the words from left to right, and `routes` finds a way for each arrow. The heights come last, since the
gap between two lines is as high as the arrows in it need.
"""

from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from heads.metrics.verdicts import End
from pipeline.render.html.lines import Box, Lines, set_lines
from pipeline.render.html.routes import Point, Route, Track, rounded_path, route
from storage.cache.items import Segment, segments_of
from workflows.report.sheets import Mark, Sheet, Tie

FRAME_WIDTH = 88
FRAME_HEIGHT = 56
FRAME_PITCH = 91
"""From the left edge of one frame to that of the next."""

_MARGIN = 84
_FIRST_LANE_X = _MARGIN - 14
_LANE_SPACING = 10
_TIMES_WIDTH = 92
_FRAMES_WIDTH = 5 * FRAME_PITCH
_HALF_BOX = 12
_ARROWHEAD = 9
_BADGE_REACH = 18

_ROOM_FOR_ARROWHEADS = 21
_ROOM_WITHOUT_ARROWHEADS = 12
_EMPTY_GAP_IN_STEP = 4
_EMPTY_GAP_BETWEEN_STEPS = 14
_TRACK_SPACING = 8
_TRACK_SPACING_WITH_BADGES = 13


@dataclass(frozen=True)
class Chip:
    """The box around a mention, or a piece of it. `relation` is that of its first link, if it is an anaphor.

    `inset` shrinks one that lies inside another. If a further part of a discontinuous mention follows, a dotted line
    runs on to the x in `continued`.
    """

    mark: Mark
    box: Box
    relation: str | None
    inset: int
    continued: float | None


@dataclass(frozen=True)
class Arrow:
    """`badge` is the place of the verdict's sign, and `corner` that of the label's number."""

    tie: Tie
    path: str
    tip: Point
    points_down: bool
    badge: Point
    corner: Point


@dataclass(frozen=True)
class Step:
    """`box` holds its number, and `keys` are those of the marks that stand for the whole step.

    Steps that share a `segment` share its frames, which are stored once, at the `first_step_of_segment`.
    """

    box: Box
    last_line: int
    keys: str
    time: tuple[float, float] | None
    segment: Segment | None
    first_step_of_segment: int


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


def draw_figure(sheet: Sheet, filmed: Container[Segment | None], *, width: int, numbered: bool = False) -> Figure:
    """The `filmed` segments get room for their frames. `numbered` leaves room for the number of each arrow's label."""
    segments = [segment if segment in filmed else None for segment in segments_of(sheet.text)]
    has_frames = any(segments)
    has_times = any(sentence.time for sentence in sheet.text.sentences)
    frames_x = width - _FRAMES_WIDTH if has_frames else width
    text_right = frames_x - _TIMES_WIDTH if has_times else frames_x - _LANE_SPACING
    lines = set_lines(sheet, left=_MARGIN, right=text_right)

    pairs = [(lines.boxes[tie.anaphor.end][0], lines.boxes[tie.antecedent.end][-1]) for tie in sheet.ties]
    routes = route(pairs, margin=_MARGIN)
    track_spacing = _TRACK_SPACING_WITH_BADGES if sheet.gold or numbered else _TRACK_SPACING
    ys, track_ys = _heights(lines, routes, track_spacing=track_spacing, has_frames=has_frames)

    lane_count = 1 + max((way.lane or 0 for way in routes), default=0)
    lane_spacing = min(_LANE_SPACING, _FIRST_LANE_X / lane_count)
    arrows = []
    for tie, (anaphor, antecedent), way in zip(sheet.ties, pairs, routes, strict=True):
        arrows.append(_arrow(tie, way, ys[anaphor.line], ys[antecedent.line], track_ys, lane_spacing))

    height = max(ys, default=0) + FRAME_HEIGHT / 2 + 2
    return Figure(width, height, frames_x, lines, ys, _steps(sheet, lines, segments), _chips(sheet, lines), arrows)


def _heights(
    lines: Lines, routes: Sequence[Route], *, track_spacing: int, has_frames: bool
) -> tuple[list[float], Mapping[Track, float]]:
    """The y of each line and track. A gap is as high as its tracks need, and steps as far apart as their frames."""
    track_counts: defaultdict[int, int] = defaultdict(int)
    for way in routes:
        for track in (way.first, way.last):
            track_counts[track.gap] = max(track_counts[track.gap], track.level + 1)
    gaps_with_arrows_down = {way.last.gap for way in routes if way.points_down}

    ys: list[float] = []
    track_ys = {}
    earliest_step_y = FRAME_HEIGHT / 2 + 2
    for gap, line in enumerate(lines.lines):
        begins_step = lines.numbers[line.step].line == gap
        if track_counts[gap]:
            below = _ROOM_FOR_ARROWHEADS if gap in gaps_with_arrows_down else _ROOM_WITHOUT_ARROWHEADS
            gap_height = _ROOM_FOR_ARROWHEADS + track_spacing * (track_counts[gap] - 1) + below
        else:
            gap_height = _EMPTY_GAP_BETWEEN_STEPS if begins_step else _EMPTY_GAP_IN_STEP

        gap_top = ys[-1] + _HALF_BOX if ys else 0
        y = tightest_y = gap_top + gap_height + _HALF_BOX
        if begins_step and has_frames:
            y = max(y, earliest_step_y)
            earliest_step_y = y + FRAME_HEIGHT + 6
        ys.append(y)

        first_track_y = gap_top + _ROOM_FOR_ARROWHEADS + (y - tightest_y) / 2
        for level in range(track_counts[gap]):
            track_ys[Track(gap, level)] = first_track_y + track_spacing * level
    return ys, track_ys


def _arrow(
    tie: Tie, way: Route, anaphor_y: float, antecedent_y: float, track_ys: Mapping[Track, float], lane_spacing: float
) -> Arrow:
    if way.points_down:
        tip_y = antecedent_y - _HALF_BOX
        shaft_end_y = tip_y - _ARROWHEAD
    else:
        tip_y = antecedent_y + _HALF_BOX
        shaft_end_y = tip_y + _ARROWHEAD
    first_y, last_y = track_ys[way.first], track_ys[way.last]
    turn_x = way.end_x if way.lane is None else _FIRST_LANE_X - lane_spacing * way.lane
    corner = (way.start_x, first_y)
    points = [
        (way.start_x, anaphor_y - _HALF_BOX),
        corner,
        (turn_x, first_y),
        (turn_x, last_y),
        (way.end_x, last_y),
        (way.end_x, shaft_end_y),
    ]
    halfway = (turn_x - way.start_x) / 2
    badge_x = way.start_x + max(-_BADGE_REACH, min(_BADGE_REACH, halfway))
    return Arrow(tie, rounded_path(points), (way.end_x, tip_y), way.points_down, (badge_x, first_y), corner)


def _steps(sheet: Sheet, lines: Lines, segments: Sequence[Segment | None]) -> list[Step]:
    keys = defaultdict(list)
    for end, mark in sheet.marks.items():
        if end.kind == "step":
            keys[sheet.step(end)].append(str(mark.key))
    last_lines = {line.step: index for index, line in enumerate(lines.lines)}

    steps = []
    first_steps: dict[Segment | None, int] = {}
    for index, sentence in enumerate(sheet.numbers):
        segment = segments[sentence]
        step = Step(
            box=lines.numbers[index],
            last_line=last_lines[index],
            keys=" ".join(keys[index]),
            time=sheet.text.sentences[sentence].time,
            segment=segment,
            first_step_of_segment=first_steps.setdefault(segment, index),
        )
        steps.append(step)
    return steps


def _chips(sheet: Sheet, lines: Lines) -> list[Chip]:
    relations: dict[End, str] = {}
    for tie in sorted(sheet.ties, key=lambda tie: tie.verdict == "missed"):  # What the model said comes first.
        relations.setdefault(tie.anaphor.end, tie.relations[0])

    chips = []
    enclosing_ends: list[int] = []
    for end in sorted(sheet.marks, key=lambda end: (end.start, -end.end)):
        if end.kind == "step":
            continue
        inset = 0
        if end.kind == "phrase":
            enclosing_ends = [word for word in enclosing_ends if word > end.start]
            inset = min(2 * len(enclosing_ends), 4)
            enclosing_ends.append(end.end)
        boxes = lines.boxes[end]
        for box, following in zip_longest(boxes, boxes[1:]):
            continued = None
            if end.parts and following:
                continued = following.left if following.line == box.line else box.right + _LANE_SPACING
            chips.append(Chip(sheet.marks[end], box, relations.get(end), inset, continued))
    return chips
