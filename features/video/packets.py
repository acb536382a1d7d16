"""A table of a video stream's packets, made by reading the file without decoding it.

Headers cannot be trusted for this: Matroska gives no frame count, and seconds times rate is wrong at a variable rate.
"""

import math
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

import av
import av.logging
from av.container import InputContainer
from av.video.stream import VideoStream

from features.video.errors import RESTARTS, VideoError
from features.video.timeline import Hole, Timeline

_TRANSPORT_BLOCK_BYTES = (188, 192, 204)
_MPEG4_PICTURE = b"\0\0\1\xb6"
_LEAST_LEAD_S = Fraction(1, 1000)


@dataclass(slots=True)
class Row:
    """One packet. `position` counts in decoding order; times are in ticks of the stream's time base."""

    position: int
    pts: int
    dts: int | None
    duration: int
    size: int
    is_keyframe: bool
    is_hidden: bool  # needed for decoding, but cut out by an edit list
    is_packed: bool  # holds a second picture, as Xvid and DivX store B-frames


class PacketTable:
    """`rows` is in decoding order; `shown` and `keyframes` are in the order of display."""

    def __init__(self, container: InputContainer, stream: VideoStream, on_progress: Callable[[], None]) -> None:
        self.rows, self._breaks = _scan(container, stream, on_progress)
        self.keyframes = sorted((row for row in self.rows if row.is_keyframe), key=_pts)
        # A recording that starts in the middle of a group of pictures shows nothing before its first keyframe.
        first_pts = self.keyframes[0].pts if self.keyframes else math.inf
        self.shown = sorted((row for row in self.rows if not row.is_hidden and row.pts >= first_pts), key=_pts)
        if not self.shown or not stream.time_base:
            raise VideoError("the file holds no frame that can be shown; fetch or convert it again")
        if 0 in self._breaks or _indexes_earlier_keyframe(stream, self.keyframes[0]):
            # Without the first frame, nothing tells where the times start.
            raise VideoError("the file is damaged at its start; fetch it again")
        self._tick_s: Fraction = stream.time_base
        self._rate = stream.guessed_rate
        self.is_packed = any(row.is_packed for row in self.rows)
        self._lead_s = _lead_s(container, self.shown[0], self._tick_s)

    @property
    def is_plain(self) -> bool:
        """Whether each packet is one shown frame with a time of its own, and none is lost."""
        return not self._breaks and len({row.pts for row in self.shown}) == len(self.rows)

    def keyframe_before(self, pts: int) -> Row:
        """The last keyframe shown at or before `pts`, or else the first one.

        Going by display time sends the leading frames of an open group to the group before, which they refer to.
        """
        return self.keyframes[max(bisect_right(self.keyframes, pts, key=_pts) - 1, 0)]

    def timeline(self) -> Timeline:
        times_s = [self._seconds(row.pts) for row in self.shown]
        last = self.shown[-1]
        last_s = float(last.duration * self._tick_s) or (float(1 / self._rate) if self._rate else 0.0)
        return Timeline(
            times_s=times_s,
            duration_s=times_s[-1] + last_s,
            # An edit list may hide the first keyframe, and the first shown frame then stands in for it.
            keyframes=[frame for frame, row in enumerate(self.shown) if row.is_keyframe or frame == 0],
            holes=[self._hole(position) for position in self._breaks],
            is_revised=bool(self._lead_s) or self.is_packed,
        )

    def _seconds(self, ticks: int) -> float:
        return self._lead_s + (ticks - self.shown[0].pts) * self._tick_s.numerator / self._tick_s.denominator

    def _hole(self, position: int) -> Hole:
        """What is lost with the packets before `position`: none is shown before the last sound one is decoded."""
        dts = self.rows[position - 1].dts
        start_s = 0.0 if dts is None else max(self._seconds(dts), 0.0)
        end_s = next((self._seconds(row.pts) for row in self.keyframes if row.position >= position), math.inf)
        fault = "cut short" if end_s == math.inf else "damaged"
        return Hole(start_s=start_s, end_s=end_s, reason=f"the file is {fault} at {start_s:.1f} s; fetch it again")


def _pts(row: Row) -> int:
    return row.pts


def _lead_s(container: InputContainer, first: Row, tick_s: Fraction) -> float:
    """How long after the file's start its first picture is shown. Sound before time 0 only primes the decoder."""
    streams = (*container.streams.audio, *container.streams.video)
    starts_s = [each.start_time * each.time_base for each in streams if each.start_time is not None and each.time_base]
    # AVI has no times of display, and FFmpeg's guess at them includes the decoder's delay.
    first_s = (first.dts if container.format.name == "avi" and first.dts is not None else first.pts) * tick_s
    start_s: Fraction = min(starts_s, default=first_s)
    lead_s = first_s - max(start_s, Fraction(0))
    return float(lead_s) if lead_s > _LEAST_LEAD_S else 0.0


def _indexes_earlier_keyframe(stream: VideoStream, first: Row) -> bool:
    indexed = next((entry.timestamp for entry in stream.index_entries if entry.is_keyframe), None)
    return indexed is not None and first.position > 0 and first.dts is not None and indexed < first.dts


def _ends_early(container: InputContainer, stream: VideoStream, packets: int) -> bool:
    """For the containers whose demuxer may end without a complaint."""
    if container.format.name == "mpegts":
        return all((container.size or 0) % block for block in _TRANSPORT_BLOCK_BYTES)
    return "mp4" in container.format.name and packets < len(stream.index_entries)


def _scan(
    container: InputContainer, stream: VideoStream, on_progress: Callable[[], None]
) -> tuple[list[Row], list[int]]:
    """The sound packets, and the positions before which some are lost."""
    rows: list[Row] = []
    breaks: set[int] = set()
    may_pack = stream.codec_context.name == "mpeg4"
    # Demuxers step over damage and only log it, under their own name.
    with av.logging.Capture() as log:
        try:
            for packet in container.demux(stream):
                on_progress()
                if packet.is_corrupt or (log and any(name == container.format.name for _, name, _ in log)):
                    breaks.add(len(rows))
                log.clear()
                if packet.is_corrupt or not packet.size:
                    continue
                if packet.pts is None:
                    raise _untimed()
                times = packet.pts, packet.dts, packet.duration or 0
                is_packed = may_pack and bytes(packet).count(_MPEG4_PICTURE) > 1
                rows.append(Row(len(rows), *times, packet.size, packet.is_keyframe, packet.is_discard, is_packed))
        except av.FFmpegError:
            breaks.add(len(rows))
    if not breaks and _ends_early(container, stream, len(rows)):
        breaks.add(len(rows))
    decoded = [row.dts for row in rows if row.dts is not None]
    if stream.time_base and any((earlier - later) * stream.time_base > 0.5 for earlier, later in pairwise(decoded)):
        raise VideoError(RESTARTS)
    # AVI keeps decoding times only, and FFmpeg cannot always work out the order of display from them.
    in_order = all(earlier.pts < later.pts for earlier, later in pairwise(rows))
    if (
        container.format.name == "avi"
        and stream.codec_context.has_b_frames
        and in_order
        and not any(row.is_packed for row in rows)
    ):
        raise _untimed()
    return rows, sorted(breaks)


def _untimed() -> VideoError:
    return VideoError("the file does not say when its frames are shown; encode it again as MP4 or Matroska")
