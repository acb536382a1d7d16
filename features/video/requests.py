"""What a decoder process can be asked."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from features.geometry import Geometry


@dataclass(frozen=True)
class Video:
    """A file, or a folder of pictures and their rate. Answered with its `Timeline`."""

    path: Path
    frame_rate: float | None = None

    def __post_init__(self) -> None:
        # FFmpeg would read the start of a relative name such as "concat:a.mp4" as a protocol.
        object.__setattr__(self, "path", self.path.absolute())


@dataclass(frozen=True)
class SuitsDecord:
    """Answered with whether decord can be trusted with the video that was opened last."""


@dataclass(frozen=True, kw_only=True)
class Decode:
    """Answered with (frame, pixels or a VideoError) for each of the rising `frames`, in their order."""

    video: Video
    frames: Sequence[int]
    geometry: Geometry | None
    times_s: Sequence[float]
    """The time of every frame, against which decord's own numbering is checked."""
