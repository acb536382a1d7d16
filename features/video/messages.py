"""What a decoder process and its parent send each other, as pickles over a socket.

The parent sends a request. The child sends its answers one by one, and ends with `Signal.DONE` or a `VideoError`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

from features.video.finding import Video
from features.video.pictures import Geometries
from storage.formats.webvtt import TimedText


@dataclass(frozen=True)
class Open:
    """Answered with the video's `Timeline`."""

    video: Video


@dataclass(frozen=True)
class SuitsDecord:
    """Answered with whether decord can be trusted with the video that was opened last."""


@dataclass(frozen=True, kw_only=True)
class Decode:
    """Answered with (frame, its `Fitted` pictures or a VideoError) for each of the rising `frames`, in their order."""

    video: Video
    frames: Sequence[int]
    geometries: Geometries
    times_s: Sequence[float]
    """The time of every frame, against which decord's own numbering is checked."""


@dataclass(frozen=True)
class ListTracks:
    """Answered with the video's `Tracks`."""

    video: Video


@dataclass(frozen=True)
class ReadSound:
    """Answered with each second of the video's `Sound`."""

    video: Video


Request = Open | SuitsDecord | Decode | ListTracks | ReadSound


@dataclass(frozen=True)
class CaptionTrack:
    language: str | None
    """As the file states it, mostly in three letters."""
    cues: list[TimedText]


@dataclass(frozen=True, kw_only=True)
class Tracks:
    duration_s: float
    has_sound: bool
    captions: Sequence[CaptionTrack]


class Signal(Enum):
    WORKING = "working"
    """No answer, but a sign of life, which puts off the parent's deadline."""
    DONE = "done"
