"""When each frame of a video is shown, and so which frames a segment gets."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

from features.video.errors import VideoError
from features.video.sampling import Mode, Segment

MAX_OVERRUN_S = 1.0
"""Annotators round times to whole seconds, so a segment may end this far past its video."""


@dataclass(frozen=True, kw_only=True)
class Hole:
    """A stretch whose frames are lost. It ends at infinity in a file that is cut short."""

    start_s: float
    end_s: float
    reason: str


@dataclass(frozen=True, kw_only=True)
class Timeline:
    """Frames are numbered in the order shown, and times count from the file's start, as in a player.

    `is_revised` says that cache format 1 was first filled with other frames of this file: its times then counted from
    the first picture, of the first video stream, and packed B-frames were not understood.
    """

    times_s: Sequence[float]
    duration_s: float
    keyframes: Sequence[int]
    holes: Sequence[Hole] = ()
    is_revised: bool = False

    def choose(self, segment: Segment, drawn_s: Sequence[float], mode: Mode) -> tuple[int, ...]:
        """The frame for each drawn time of a segment. A time before the first or past the last gets that one."""
        start_s, end_s = segment
        if not 0 <= start_s <= end_s < math.inf:
            raise VideoError(f"the segment runs from {start_s:g} s to {end_s:g} s; correct its times in the corpus")
        self._refuse_holes(drawn_s)
        if end_s > self.duration_s + MAX_OVERRUN_S:
            raise VideoError(
                f"the segment ends at {end_s:g} s but the video at {self.duration_s:.1f} s; "
                "check the times, and that this is the whole video"
            )
        if end_s < self.times_s[0] - MAX_OVERRUN_S:
            raise VideoError(f"the segment ends at {end_s:g} s but the picture starts at {self.times_s[0]:.1f} s")
        if mode == "exact":
            return tuple(max(bisect_right(self.times_s, time_s) - 1, 0) for time_s in drawn_s)
        return tuple(self._nearest_keyframe(time_s) for time_s in drawn_s)

    def _refuse_holes(self, drawn_s: Sequence[float]) -> None:
        for hole in self.holes:
            if any(hole.start_s <= time_s < hole.end_s for time_s in drawn_s):
                raise VideoError(hole.reason)

    def _nearest_keyframe(self, time_s: float) -> int:
        after = bisect_right(self.keyframes, time_s, key=self.times_s.__getitem__)
        around = self.keyframes[max(after - 1, 0) : after + 1]
        return min(around, key=lambda frame: abs(self.times_s[frame] - time_s))
