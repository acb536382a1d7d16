"""When each frame of a video is shown."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

from features.video.errors import VideoError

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
    """Frames are numbered in the order shown, and times count from the file's start, as in a player."""

    times_s: Sequence[float]
    duration_s: float
    keyframes: Sequence[int]
    holes: Sequence[Hole] = ()
    is_revised: bool = False
    """The picture starts late, is not the first video stream, or has packed B-frames.

    A cache files such a video apart: see `storage.cache.revised_videos`.
    """

    def frame_at(self, time_s: float) -> int:
        """The frame on the screen. A time before the first or past the last gets that one."""
        shown_by_then = bisect_right(self.times_s, time_s)
        return max(shown_by_then - 1, 0)

    def nearest_keyframe(self, time_s: float) -> int:
        after = bisect_right(self.keyframes, time_s, key=lambda frame: self.times_s[frame])
        neighbours = self.keyframes[max(after - 1, 0) : after + 1]
        return min(neighbours, key=lambda frame: abs(self.times_s[frame] - time_s))

    def ends_before(self, time_s: float) -> bool:
        """By more than an error of rounding."""
        return time_s > self.duration_s + 1e-6

    def require_frames(self, start_s: float, end_s: float, drawn_s: Sequence[float]) -> None:
        """Refuse a segment that lies outside the video, or that has a drawn time whose frame is lost."""
        if not 0 <= start_s <= end_s < math.inf:
            raise VideoError(f"the segment runs from {start_s:g} s to {end_s:g} s; correct its times in the corpus")
        for hole in self.holes:
            if any(hole.start_s <= time_s < hole.end_s for time_s in drawn_s):
                raise VideoError(hole.reason)
        if end_s > self.duration_s + MAX_OVERRUN_S:
            raise VideoError(
                f"the segment ends at {end_s:g} s but the video at {self.duration_s:.1f} s; "
                "check the times, and that this is the whole video"
            )
        if end_s < self.times_s[0] - MAX_OVERRUN_S:
            raise VideoError(f"the segment ends at {end_s:g} s but the picture starts at {self.times_s[0]:.1f} s")
