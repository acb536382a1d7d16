"""A video file read with PyAV, decoding no more than the wanted frames depend on."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import av
import av.logging
from av.packet import Packet
from av.stream import Disposition
from av.video.frame import VideoFrame
from av.video.stream import VideoStream

from features.geometry import Geometry
from features.video.colour import display_matrix, upright_rgb
from features.video.errors import VideoError
from features.video.packets import PacketTable, Row
from features.video.pictures import MAX_PIXELS, Pixels, check_size, fit

# Playlists are left out: whatever its suffix, a file must not make FFmpeg open other files or addresses.
_CONTAINERS = {"format_whitelist": "mov,matroska,avi,flv,mpeg,mpegts,mpegvideo,ogg,asf", "protocol_whitelist": "file"}
# PyAV 18, the last for Python 3.11, refuses a file whose title is not UTF-8 unless it is told otherwise.
_LENIENT_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
_CODECS_THAT_SKIP = ("h264", "hevc")


class VideoFile:
    def __init__(self, path: Path, on_progress: Callable[[], None]) -> None:
        # FFmpeg tells of much damage only in its log.
        av.logging.set_level(av.logging.ERROR)
        av.logging.set_skip_repeated(False)
        self._on_progress = on_progress
        limit = {"max_pixels": str(MAX_PIXELS)}
        try:
            with av.logging.Capture() as log:
                self._container = av.open(str(path), "r", options=_CONTAINERS | limit, **_LENIENT_TAGS)
            self._stream = self._video_stream()
            self._codec = self._stream.codec_context
            check_size(self._codec.width, self._codec.height)
            self._codec.options, self._codec.thread_count = limit, 1
            self._codec.open()
            if log and "matroska" in self._container.format.name:
                self._container.seek(0)  # Opening read ahead and met damage; read that again to learn where it is.
            self._table = PacketTable(self._container, self._stream, on_progress)
        except av.FFmpegError as error:
            if isinstance(error, OSError):
                raise
            raise VideoError(f"not a video, or cut short ({error.strerror}); fetch it again") from error
        self._positions: dict[tuple[int | None, int], int] = {
            (row.pts, row.size): row.position for row in self._table.rows
        }
        self.timeline = self._table.timeline()
        if self._stream is not self._pictured()[0]:
            self.timeline = replace(self.timeline, is_revised=True)

    def decode(self, frames: Sequence[int], geometry: Geometry | None) -> Iterator[tuple[int, Pixels | VideoError]]:
        """Frames that follow one keyframe are decoded in one pass, and all between two passes is jumped over."""
        table = self._table
        if table.is_packed:
            yield from self._decode_all(frames, geometry)
            return
        for keyframe, group in groupby(frames, key=lambda frame: table.keyframe_before(table.shown[frame].pts)):
            rows = {frame: table.shown[frame] for frame in group}
            wanted = list(rows.values())
            pictures = self._pass(keyframe, wanted, geometry, hasty=True)
            if any(row.pts not in pictures for row in wanted):
                pictures = self._pass(keyframe, wanted, geometry, hasty=False)
            for frame, row in rows.items():
                yield frame, pictures.get(row.pts, self._damage(frame))

    def suits_decord(self) -> bool:
        """Whether decord gives this file's pixels as PyAV does.

        It cannot open AV1, ignores edit lists and some display matrices, and rounds other pixel formats differently.
        """
        codec = self._codec
        if not self._table.is_plain or len(self._container.streams.video) > 1 or codec.name not in ("h264", "vp9"):
            return False
        if codec.pix_fmt not in ("yuv420p", "yuvj420p") or codec.width % 2 or codec.height % 2:
            return False
        keyframe = self._table.keyframes[0]
        first = next(self._frames(keyframe, keyframe.position + 1, keyframe, only_pts=None), None)
        return first is not None and display_matrix(first) is None

    def close(self) -> None:
        self._container.close()

    def _pictured(self) -> list[VideoStream]:
        streams = self._container.streams.video
        return [each for each in streams if each.codec_context and not each.disposition & Disposition.attached_pic]

    def _video_stream(self) -> VideoStream:
        """The one that a player shows."""
        if not (streams := self._pictured()):
            raise VideoError("the file has no video stream that can be decoded; fetch it with its picture")
        return next((each for each in streams if each.disposition & Disposition.default), streams[0])

    def _damage(self, frame: int) -> VideoError:
        return VideoError(f"the file is damaged at or before {self.timeline.times_s[frame]:.1f} s; fetch it again")

    def _decode_all(
        self, frames: Sequence[int], geometry: Geometry | None
    ) -> Iterator[tuple[int, Pixels | VideoError]]:
        """A packed picture has another's time, but pictures come out in order, a fixed number of packets late."""
        left, delay = deque(frames), None
        with suppress(av.FFmpegError):
            for fed, packet in enumerate(chain(self._packets_from(self._table.keyframes[0]), [None])):
                self._on_progress()
                with av.logging.Capture() as log:
                    pictures = self._codec.decode(packet)
                if not left or log or any(each.is_corrupt for each in pictures):
                    break
                delay = fed if delay is None and pictures else delay
                while left and pictures and delay is not None and left[0] <= fed - delay:
                    frame = left.popleft()
                    yield (
                        frame,
                        fit(upright_rgb(pictures[0]), geometry) if frame == fed - delay else self._damage(frame),
                    )
        yield from ((frame, self._damage(frame)) for frame in left)

    def _pass(
        self, keyframe: Row, wanted: Sequence[Row], geometry: Geometry | None, *, hasty: bool
    ) -> dict[int, Pixels]:
        """The wanted pictures that are sound, by pts.

        A hasty pass skips the frames that no other refers to, and gives nothing if the decoder complains at all.
        A careful pass tells damage from harmless complaints: it starts a keyframe earlier, since some keyframes only
        begin a gradual refresh, and it trusts a picture if every frame decoded before it came out whole.
        """
        start = keyframe if hasty else self._table.keyframe_before(keyframe.pts - 1)
        stop = max(row.position for row in wanted) + 1
        wanted_pts = {row.pts for row in wanted}
        pictures: dict[int, Pixels] = {}
        whole: set[int] = set()
        latest_pts, troubled = -math.inf, False
        with av.logging.Capture() as log:
            for frame in self._frames(start, stop, keyframe, only_pts=wanted_pts if hasty else None):
                if frame is None or frame.is_corrupt or frame.pts is None or frame.pts < latest_pts:
                    troubled = True
                    continue
                latest_pts = frame.pts
                whole.add(frame.pts)
                if frame.pts in wanted_pts:
                    pictures[frame.pts] = fit(upright_rgb(frame), geometry)
        if hasty:
            return {} if troubled or log else pictures
        due = (row for row in self._table.rows[keyframe.position : stop] if row.pts >= keyframe.pts)
        first_bad = next((row.position for row in due if not row.is_hidden and row.pts not in whole), stop)
        return {row.pts: pictures[row.pts] for row in wanted if row.position < first_bad and row.pts in pictures}

    def _frames(
        self, start: Row, stop: int, keyframe: Row, *, only_pts: set[int] | None
    ) -> Iterator[VideoFrame | None]:
        """Decode from `start` up to position `stop`. None marks a refused packet, the last if `keyframe` is reached."""
        needed = only_pts if self._codec.name in _CODECS_THAT_SKIP else None
        for position, packet in zip(range(start.position, stop), self._packets_from(start), strict=False):
            self._on_progress()
            self._codec.skip_frame = "DEFAULT" if needed is None or packet.pts in needed else "NONREF"
            try:
                yield from self._codec.decode(packet)
            except av.FFmpegError:
                yield None
                if position >= keyframe.position:
                    break
        # Draining gives up the frames held back for reordering, without decoding any further packet.
        with suppress(av.FFmpegError):
            yield from self._codec.decode(None)

    def _packets_from(self, start: Row) -> Iterator["Packet[VideoStream]"]:
        """The table's packets from a keyframe on. A container that seeks past its mark is sent further back."""
        earlier = self._table.keyframe_before(start.pts - 1)
        for ticks in (start.pts, start.dts, earlier.dts, min(self._table.rows[0].pts, 0) - 1):
            if ticks is None:
                continue
            try:
                self._container.seek(ticks, stream=self._stream)
                expected = start.position
                for packet in self._container.demux(self._stream):
                    position = self._positions.get((packet.pts, packet.size), -1)
                    if position > expected:
                        break
                    if position == expected:
                        expected += 1
                        yield packet
            except av.FFmpegError:
                continue
            if expected > start.position:
                return
