"""When each frame of a video is shown."""

import math
from bisect import bisect_left, bisect_right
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
    decoding_order: Sequence[int] = ()
    """Each frame's place in the order of decoding. It is not needed where all are keyframes."""
    holes: Sequence[Hole] = ()
    is_revised: bool = False
    """The picture starts late, is not the first video stream, or has packed B-frames.

    A cache files such a video apart: see `storage.cache.revised_videos`.
    """

    def frame_at(self, time_s: float) -> int:
        """The frame on the screen. A time before the first or past the last gets that one."""
        shown_by_then = bisect_right(self.times_s, time_s)
        return max(shown_by_then - 1, 0)

    def frames_between(self, start_s: float, end_s: float) -> range:
        """Those that appear from `start_s` up to, but not including, `end_s`."""
        return range(bisect_left(self.times_s, start_s), bisect_left(self.times_s, end_s))

    def keyframes_among(self, frames: range) -> Sequence[int]:
        return self.keyframes[bisect_left(self.keyframes, frames.start) : bisect_left(self.keyframes, frames.stop)]

    def nearest(self, frames: Sequence[int], time_s: float) -> int:
        """Of some rising frames, the one that appears closest to a time."""
        after = bisect_right(frames, time_s, key=lambda frame: self.times_s[frame])
        neighbours = frames[max(after - 1, 0) : after + 1]
        return min(neighbours, key=lambda frame: abs(self.times_s[frame] - time_s))

    def first_decoded(self, frames: range) -> int:
        """A frame is decoded before the B-frames that are shown ahead of it, so it costs less than they do."""
        return min(frames, key=lambda frame: self.decoding_order[frame])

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
