"""A table of a video stream's packets, made by reading the file without decoding it.

Headers cannot be trusted for this: Matroska gives no frame count, and seconds times rate is wrong at a variable rate.
"""

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

import av
import av.logging
from av.container import InputContainer
from av.video.stream import VideoStream

from features.video.errors import TimestampsRestart, VideoError
from features.video.timeline import Hole, Timeline

_TRANSPORT_BLOCK_BYTES = (188, 192, 204)
_MPEG4_PICTURE_MARK = b"\0\0\1\xb6"
_LEAST_LEAD_S = Fraction(1, 1000)
_MOST_STEP_BACK_S = 0.5
_RESTARTS = "the file's timestamps restart, as when two streams are joined; encode it again as MP4 or Matroska"
_UNTIMED = "the file does not say when its frames are shown; encode it again as MP4 or Matroska"


@dataclass(slots=True, kw_only=True)
class PacketRow:
    """One packet. Times are in ticks of the stream's time base."""

    position: int  # in the order of decoding
    pts: int  # when it is shown
    dts: int | None  # when it is decoded
    duration: int
    size: int
    is_keyframe: bool
    is_hidden: bool  # needed for decoding, but cut out by an edit list
    is_packed: bool  # holds a second picture, as Xvid and DivX store B-frames


class PacketTable:
    """`rows` is in the order of decoding; `shown` and `keyframes` are in the order of display."""

    def __init__(self, container: InputContainer, stream: VideoStream, on_progress: Callable[[], None]) -> None:
        self.rows, self._breaks = _scan(container, stream, on_progress)
        _require_usable_times(container, stream, self.rows)
        self.keyframes = sorted((row for row in self.rows if row.is_keyframe), key=_pts)
        # A recording that starts in the middle of a group of pictures shows nothing before its first keyframe.
        first_pts = self.keyframes[0].pts if self.keyframes else math.inf
        self.shown = sorted((row for row in self.rows if not row.is_hidden and row.pts >= first_pts), key=_pts)
        if not self.shown or not stream.time_base:
            raise VideoError("the file holds no frame that can be shown; fetch or convert it again")
        if 0 in self._breaks or _indexes_earlier_keyframe(stream, self.keyframes[0]):
            # Without the first frame, nothing tells where the times start.
            raise VideoError("the file is damaged at its start; fetch it again")
        self.is_packed = any(row.is_packed for row in self.rows)
        self._tick_s: Fraction = stream.time_base
        self._frame_rate = stream.guessed_rate
        self._lead_s = _lead_s(container, self.shown[0], self._tick_s)

    @property
    def is_plain(self) -> bool:
        """Whether each packet is one shown frame with a time of its own, and none is lost."""
        return not self._breaks and len({row.pts for row in self.shown}) == len(self.rows)

    def keyframe_before(self, pts: int) -> PacketRow:
        """The last keyframe shown at or before `pts`, or else the first one.

        Going by display time sends the leading frames of an open group to the group before, which they refer to.
        """
        shown_by_then = bisect_right(self.keyframes, pts, key=_pts)
        return self.keyframes[max(shown_by_then - 1, 0)]

    def timeline(self) -> Timeline:
        times_s = [self._seconds(row.pts) for row in self.shown]
        last_frame_s = float(self.shown[-1].duration * self._tick_s)
        if not last_frame_s and self._frame_rate:
            last_frame_s = float(1 / self._frame_rate)
        return Timeline(
            times_s=times_s,
            duration_s=times_s[-1] + last_frame_s,
            # An edit list may hide the first keyframe, and the first shown frame then stands in for it.
            keyframes=[frame for frame, row in enumerate(self.shown) if row.is_keyframe or frame == 0],
            decoding_order=[row.position for row in self.shown],
            holes=[self._hole(position) for position in self._breaks],
            is_revised=self._lead_s > 0 or self.is_packed,
        )

    def _seconds(self, ticks: int) -> float:
        return self._lead_s + (ticks - self.shown[0].pts) * self._tick_s.numerator / self._tick_s.denominator

    def _hole(self, position: int) -> Hole:
        """What is lost with the packets before `position`: none is shown before the last sound one is decoded."""
        last_sound = self.rows[position - 1]
        start_s = 0.0 if last_sound.dts is None else max(self._seconds(last_sound.dts), 0.0)
        for keyframe in self.keyframes:
            if keyframe.position >= position:
                reason = f"the file is damaged at {start_s:.1f} s; fetch it again"
                return Hole(start_s=start_s, end_s=self._seconds(keyframe.pts), reason=reason)
        return Hole(start_s=start_s, end_s=math.inf, reason=f"the file is cut short at {start_s:.1f} s; fetch it again")


def _pts(row: PacketRow) -> int:
    return row.pts


def _scan(
    container: InputContainer, stream: VideoStream, on_progress: Callable[[], None]
) -> tuple[list[PacketRow], list[int]]:
    """The sound packets, and the breaks: the positions before which some packets are lost."""
    rows: list[PacketRow] = []
    breaks: set[int] = set()
    may_pack = stream.codec_context.name == "mpeg4"
    with av.logging.Capture() as log:
        try:
            for packet in container.demux(stream):
                on_progress()
                # Demuxers step over damage and only log it, under their own name.
                demuxer_complained = any(name == container.format.name for _, name, _ in log)
                log.clear()
                if packet.is_corrupt or demuxer_complained:
                    breaks.add(len(rows))
                if packet.is_corrupt or not packet.size:
                    continue
                if packet.pts is None:
                    raise VideoError(_UNTIMED)
                row = PacketRow(
                    position=len(rows),
                    pts=packet.pts,
                    dts=packet.dts,
                    duration=packet.duration or 0,
                    size=packet.size,
                    is_keyframe=packet.is_keyframe,
                    is_hidden=packet.is_discard,
                    is_packed=may_pack and bytes(packet).count(_MPEG4_PICTURE_MARK) > 1,
                )
                rows.append(row)
        except av.FFmpegError:
            breaks.add(len(rows))
    if not breaks and _ends_early(container, stream, len(rows)):
        breaks.add(len(rows))
    return rows, sorted(breaks)


def _ends_early(container: InputContainer, stream: VideoStream, packet_count: int) -> bool:
    """For the containers whose demuxer may end without a complaint."""
    if container.format.name == "mpegts":
        size = container.size or 0
        return all(size % block != 0 for block in _TRANSPORT_BLOCK_BYTES)
    return "mp4" in container.format.name and packet_count < len(stream.index_entries)


def _require_usable_times(container: InputContainer, stream: VideoStream, rows: Sequence[PacketRow]) -> None:
    if stream.time_base:
        decoding_times = [row.dts for row in rows if row.dts is not None]
        step_back = max((earlier - later for earlier, later in pairwise(decoding_times)), default=0)
        if step_back * stream.time_base > _MOST_STEP_BACK_S:
            raise TimestampsRestart(_RESTARTS)

    # AVI keeps decoding times only, and FFmpeg cannot always work out the order of display from them.
    if container.format.name == "avi" and stream.codec_context.has_b_frames:
        never_reordered = all(earlier.pts < later.pts for earlier, later in pairwise(rows))
        if never_reordered and not any(row.is_packed for row in rows):
            raise VideoError(_UNTIMED)


def _indexes_earlier_keyframe(stream: VideoStream, first_keyframe: PacketRow) -> bool:
    """Whether the file's index knows of a keyframe before the first one that could be read."""
    if first_keyframe.position == 0 or first_keyframe.dts is None:
        return False
    for entry in stream.index_entries:
        if entry.is_keyframe:
            return entry.timestamp < first_keyframe.dts
    return False


def _lead_s(container: InputContainer, first_shown: PacketRow, tick_s: Fraction) -> float:
    """How long after the file's start its first picture is shown."""
    first_ticks = first_shown.pts
    if container.format.name == "avi" and first_shown.dts is not None:
        first_ticks = first_shown.dts  # AVI has no times of display, and FFmpeg's guess includes the decoder's delay.
    first_s = first_ticks * tick_s

    starts_s: list[Fraction] = []
    for stream in (*container.streams.audio, *container.streams.video):
        if stream.start_time is not None and stream.time_base:
            starts_s.append(stream.start_time * stream.time_base)
    earliest_s = min(starts_s, default=first_s)
    file_start_s = max(earliest_s, Fraction(0))  # Sound before time 0 only primes the decoder.

    lead_s = first_s - file_start_s
    return float(lead_s) if lead_s > _LEAST_LEAD_S else 0.0
