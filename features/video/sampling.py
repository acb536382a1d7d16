"""Which moments of a segment are looked at."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

from storage.digests import digest_json
from storage.errors import unknown

Mode = Literal["exact", "keyframes"]
Segment = tuple[float, float]
"""Start and end, in seconds from the start of the file."""

FRAMES_PER_SEGMENT = 5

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


def draw_times(video_id: str, segment: Segment, seed: int) -> tuple[float, ...]:
    """One time from each fifth of a segment.

    The draw is a digest, not a generator's stream, so no version of Python or NumPy can change it.
    """
    start_s, end_s = map(float, segment)
    clip_s = (end_s - start_s) / FRAMES_PER_SEGMENT
    return tuple(
        start_s + clip_s * (clip + int(digest_json([seed, video_id, start_s, end_s, clip])[:12], 16) / 16**12)
        for clip in range(FRAMES_PER_SEGMENT)
    )
