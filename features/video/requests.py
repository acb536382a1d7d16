"""What a decoder process can be asked."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from features.geometry import Geometry


@dataclass(frozen=True)
class Open:
    """Answered with the video's `Timeline`."""

    path: Path
    frame_rate: float | None


@dataclass(frozen=True)
class SuitsDecord:
    """Answered with whether decord can be trusted with the video that was opened last."""


@dataclass(frozen=True, kw_only=True)
class Decode:
    """Answered with (frame, pixels or a VideoError) for each of the rising `frames`, in their order."""

    video: Open
    frames: Sequence[int]
    geometry: Geometry | None
    times_s: Sequence[float]
    """The time of every frame, against which decord's own numbering is checked."""
