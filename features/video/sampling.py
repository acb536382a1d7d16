"""Which frames stand for a segment: it is cut into five equal clips, and a time is drawn from each."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal, get_args

from features.video.timeline import Timeline
from storage.cache.identity import FRAMES_PER_SEGMENT
from storage.cache.items import Segment
from storage.digests import digest_json
from storage.errors import unknown

Mode = Literal["exact", "keyframes"]

_VERSIONS: dict[Mode, int] = {"exact": 1, "keyframes": 2}
"""Raise one when most videos would get other frames. For a few, see `Timeline.is_revised`."""


@dataclass(frozen=True)
class Sampling:
    """`exact` takes the frame shown at each drawn time, and `keyframes` the frame of each clip that costs least."""

    mode: Mode = "exact"
    seed: int = 0

    def __post_init__(self) -> None:
        if self.mode not in get_args(Mode):
            raise unknown("sampling", self.mode, get_args(Mode))

    def settings(self) -> dict[str, Any]:
        """All that decides the frames, for the identity of a feature set."""
        return {"version": _VERSIONS[self.mode], "mode": self.mode, "seed": self.seed, "frames": FRAMES_PER_SEGMENT}

    def choose_frames(self, segment: Segment, timeline: Timeline) -> list[int]:
        """The number of one frame for each clip. A segment that the video does not have raises `VideoError`."""
        drawn_s = draw_times(segment, self.seed)
        timeline.require_frames(segment.start_s, segment.end_s, drawn_s)
        clips_s = pairwise(_clip_bounds(segment))
        return [self._choose(timeline, time_s, clip_s) for time_s, clip_s in zip(drawn_s, clips_s, strict=True)]

    def _choose(self, timeline: Timeline, drawn_s: float, clip_s: tuple[float, float]) -> int:
        if self.mode == "exact":
            return timeline.frame_at(drawn_s)
        frames = timeline.frames_between(*clip_s)
        if not frames:  # One frame stays on the screen for the whole clip.
            return timeline.frame_at(drawn_s)
        keyframes = timeline.keyframes_among(frames)
        if keyframes:
            return timeline.nearest(keyframes, drawn_s)
        return timeline.first_decoded(frames)


class _NearestKeyframes(Sampling):
    """Version 1 of `keyframes`, whose frames may lie outside their clips. Only its stored sets are continued so."""

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"version": 1}

    def _choose(self, timeline: Timeline, drawn_s: float, clip_s: tuple[float, float]) -> int:
        return timeline.nearest(timeline.keyframes, drawn_s)


def stored_sampling(settings: Mapping[str, Any]) -> Sampling:
    """The sampling whose `settings` a feature set has."""
    if settings["mode"] == "keyframes" and settings["version"] == 1:
        return _NearestKeyframes("keyframes", settings["seed"])
    return Sampling(settings["mode"], settings["seed"])


def _clip_bounds(segment: Segment) -> list[float]:
    clip_s = (segment.end_s - segment.start_s) / FRAMES_PER_SEGMENT
    return [segment.start_s + clip_s * clip for clip in range(FRAMES_PER_SEGMENT + 1)]


def draw_times(segment: Segment, seed: int) -> list[float]:
    """One time from each clip.

    The draw is a digest, not a generator's stream, so no version of Python or NumPy can change it.
    """
    start_s = float(segment.start_s)
    end_s = float(segment.end_s)
    clip_s = (end_s - start_s) / FRAMES_PER_SEGMENT
    times_s = []
    for clip in range(FRAMES_PER_SEGMENT):
        digest = digest_json([seed, segment.video, start_s, end_s, clip])
        share_of_clip = int(digest[:12], 16) / 16**12  # from 0 to just under 1
        times_s.append(start_s + clip_s * (clip + share_of_clip))
    return times_s
