"""The frames of a video's segments, decoded in a child process."""

import threading
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import Literal, Self, get_args

import numpy as np

from features.geometry import Geometry
from features.video.errors import DecoderLost, VideoError
from features.video.finding import Video
from features.video.messages import Decode, Open, SuitsDecord
from features.video.pictures import Fitted, Geometries, Pixels
from features.video.process import DecoderProcess
from features.video.sampling import Sampling
from features.video.timeline import Timeline
from storage.cache.items import Segment
from storage.errors import PipelineError, unknown

Decoder = Literal["pyav", "decord"]

DEADLINE_S = 60.0
_LOSSES_PER_VIDEO = 2  # Then the video is given up, or it could cost a deadline for each of its frames.


@dataclass(frozen=True)
class SegmentFrames:
    segment: Segment
    by_geometry: Mapping[Geometry | None, Pixels]
    """For each geometry that was asked for, uint8 [5, height, width, 3]."""
    times_s: tuple[float, ...]
    """When each frame is first shown."""
    decoder: str
    """What really read them: pyav, decord or pillow."""
    clamped: bool
    """The segment ends just past its video, whose last frame stands in for the rest."""
    is_revised: bool
    """That of the video's `Timeline`."""

    @property
    def frames(self) -> Pixels:
        """Where only one geometry was asked for."""
        [frames] = self.by_geometry.values()
        return frames


@dataclass(frozen=True)
class SegmentFailure:
    segment: Segment
    reason: str


@dataclass(frozen=True)
class _Decoded:
    frame: int
    outcome: Fitted | VideoError
    decoder: str


class FrameReader:
    """Reads one video at a time. A decoder that makes no progress for `deadline_s` is ended and replaced."""

    def __init__(self, *, decoder: Decoder = "pyav", deadline_s: float = DEADLINE_S) -> None:
        check_decoder(decoder)
        # PyAV is always needed: it makes the timeline, and reads whatever decord cannot.
        self._pyav = DecoderProcess("pyav", deadline_s=deadline_s)
        self._decord = DecoderProcess("decord", deadline_s=deadline_s) if decoder == "decord" else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._pyav.close()
        if self._decord:
            self._decord.close()

    @property
    def cpu_s(self) -> float:
        """The CPU time of its decoders so far."""
        if self._decord:
            return self._pyav.cpu_s + self._decord.cpu_s
        return self._pyav.cpu_s

    def timeline(self, video: Video) -> Timeline:
        """When a video's frames are shown, without decoding one. A bad video raises `VideoError`."""
        answers: list[Timeline] = list(self._pyav.ask(Open(video)))
        return answers[0]

    def read(
        self, video: Video, segments: Iterable[Segment], *, sampling: Sampling, geometries: Geometries
    ) -> Iterator[SegmentFrames | SegmentFailure]:
        """One result for each segment, in the order in which they are finished. A bad video raises nothing.

        A frame is decoded once, however many `geometries` it is cut to.
        """
        try:
            timeline = self.timeline(video)
        except VideoError as error:
            for segment in segments:
                yield SegmentFailure(segment, f"{video.path}: {error}")
            return

        chosen: list[tuple[Segment, list[int]]] = []
        for segment in segments:
            try:
                chosen.append((segment, sampling.choose_frames(segment, timeline)))
            except VideoError as error:
                yield SegmentFailure(segment, f"{video.path}: {error}")

        # Frames come in rising order, so a segment is finished with its last one. A frame is held while it is needed.
        chosen.sort(key=lambda choice: max(choice[1]))
        uses_left = Counter(frame for _, frames in chosen for frame in frames)
        request = Decode(video=video, frames=sorted(uses_left), geometries=geometries, times_s=timeline.times_s)
        waiting = deque(chosen)
        held: dict[int, _Decoded] = {}
        for decoded in self._decode(request):
            held[decoded.frame] = decoded
            while waiting:
                segment, frames = waiting[0]
                if max(frames) > decoded.frame:
                    break
                waiting.popleft()
                try:
                    yield _assemble(segment, frames, held, timeline)
                except VideoError as error:
                    yield SegmentFailure(segment, f"{video.path}: {error}")
                uses_left.subtract(frames)
                held = {frame: kept for frame, kept in held.items() if uses_left[frame]}

    def _decode(self, request: Decode) -> Iterator[_Decoded]:
        """Each requested frame once and in order: from decord as far as it gets, and then from PyAV."""
        left = deque(request.frames)
        if left and self._decord:
            with suppress(VideoError):
                [suits_decord] = self._pyav.ask(SuitsDecord())
                if suits_decord:
                    for _, pixels in self._decord.ask(request):
                        yield _Decoded(left.popleft(), pixels, "decord")

        decoder = "pillow" if request.video.path.is_dir() else "pyav"
        losses = 0
        while left:
            try:
                for _, outcome in self._pyav.ask(replace(request, frames=list(left))):
                    yield _Decoded(left.popleft(), outcome, decoder)
            except VideoError as error:
                losses += 1
                may_go_on = isinstance(error, DecoderLost) and losses < _LOSSES_PER_VIDEO
                while left:
                    yield _Decoded(left.popleft(), error, decoder)
                    if may_go_on:
                        break  # Only the frame in hand fails, and a new process tries the rest.


class ReaderPool:
    """Lends each thread a reader, and keeps its decoder running for the next video."""

    def __init__(self, *, decoder: Decoder = "pyav", deadline_s: float = DEADLINE_S) -> None:
        check_decoder(decoder)
        self._decoder = decoder
        self._deadline_s = deadline_s
        self._idle: list[FrameReader] = []
        self._is_closed = False
        self._lock = threading.Lock()

    @contextmanager
    def borrow(self) -> Iterator[FrameReader]:
        with self._lock:
            reader = self._idle.pop() if self._idle else FrameReader(decoder=self._decoder, deadline_s=self._deadline_s)
        try:
            yield reader
        finally:
            self._idle.append(reader)
            if self._is_closed:  # The pool was closed while this reader was out.
                self.close()

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            while self._idle:
                self._idle.pop().close()


def check_decoder(decoder: str) -> None:
    """Refuse a decoder that is unknown or not installed, without importing it."""
    if decoder not in get_args(Decoder):
        raise unknown("decoder", decoder, get_args(Decoder))
    if decoder == "decord" and find_spec("decord") is None:
        raise PipelineError("decord is not installed; it is built for Linux on x86-64 only. Use --decoder pyav.")


def _assemble(
    segment: Segment, frames: Sequence[int], held: Mapping[int, _Decoded], timeline: Timeline
) -> SegmentFrames:
    pictures = []
    for frame in frames:
        outcome = held[frame].outcome
        if isinstance(outcome, VideoError):
            raise outcome
        pictures.append(outcome)
    by_geometry = {}
    for geometry in pictures[0]:
        fitted = [picture[geometry] for picture in pictures]
        if len({pixels.shape for pixels in fitted}) > 1:
            raise VideoError("the frames change size within the segment; convert the video to one size")
        by_geometry[geometry] = np.stack(fitted)
    return SegmentFrames(
        segment=segment,
        by_geometry=by_geometry,
        times_s=tuple(timeline.times_s[frame] for frame in frames),
        decoder=held[frames[-1]].decoder,
        clamped=timeline.ends_before(segment.end_s),
        is_revised=timeline.is_revised,
    )
