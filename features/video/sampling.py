"""Which frames stand for a segment: it is cut into five equal clips, and a time is drawn from each."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

from features.video.timeline import Timeline
from storage.cache.identity import FRAMES_PER_SEGMENT
from storage.cache.items import Segment
from storage.digests import digest_json
from storage.errors import unknown

Mode = Literal["exact", "keyframes"]

_VERSION = 1  # Raise it when most videos would get other frames. For a few, see `Timeline.is_revised`.


@dataclass(frozen=True)
class Sampling:
    """`exact` takes the frame shown at each drawn time, and `keyframes` the keyframe nearest to it."""

    mode: Mode = "exact"
    seed: int = 0

    def __post_init__(self) -> None:
        if self.mode not in get_args(Mode):
            raise unknown("sampling", self.mode, get_args(Mode))

    def settings(self) -> dict[str, Any]:
        """All that decides the frames, for the identity of a feature set."""
        return {"version": _VERSION, "mode": self.mode, "seed": self.seed, "frames": FRAMES_PER_SEGMENT}

    def choose_frames(self, segment: Segment, timeline: Timeline) -> list[int]:
        """The number of one frame for each clip. A segment that the video does not have raises `VideoError`."""
        drawn_s = draw_times(segment, self.seed)
        timeline.require_frames(segment.start_s, segment.end_s, drawn_s)
        if self.mode == "keyframes":
            return [timeline.nearest_keyframe(time_s) for time_s in drawn_s]
        return [timeline.frame_at(time_s) for time_s in drawn_s]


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
