"""A video file read with PyAV, decoding no more than the wanted frames depend on.

A frame's number counts in the order of display. Its `pts` is its time of display, in ticks of the stream.
"""

import math
import struct
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import av
import av.logging
from av.container import InputContainer
from av.packet import Packet
from av.sidedata.sidedata import SideDataContainer
from av.stream import Disposition
from av.video.frame import VideoFrame
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream
from PIL import Image

from features.video.errors import VideoError
from features.video.packets import PacketRow, PacketTable
from features.video.pictures import MAX_PIXELS, Fitted, Geometries, check_size, fit_each

# Playlists are left out: whatever its suffix, a file must not make FFmpeg open other files or addresses.
_CONTAINERS = {"format_whitelist": "mov,matroska,avi,flv,mpeg,mpegts,mpegvideo,ogg,asf", "protocol_whitelist": "file"}
_SIZE_LIMIT = {"max_pixels": str(MAX_PIXELS)}
# PyAV 18, the last for Python 3.11, refuses a file whose title is not UTF-8 unless it is told otherwise.
_LENIENT_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
_CODECS_THAT_SKIP = ("h264", "hevc")

_reformatter = VideoReformatter()  # It keeps its conversion tables from frame to frame.


@dataclass
class _Pass:
    """What came of decoding from a keyframe: the wanted `pictures` by pts, and the pts of all that came out whole."""

    pictures: dict[int, Fitted] = field(default_factory=dict)
    whole_pts: set[int] = field(default_factory=set)
    had_trouble: bool = False


class VideoFile:
    """`on_progress` is called for every packet, to show that the work has not hung."""

    def __init__(self, path: Path, on_progress: Callable[[], None]) -> None:
        # FFmpeg tells of much damage only in its log.
        av.logging.set_level(av.logging.ERROR)
        av.logging.set_skip_repeated(False)
        self._on_progress = on_progress
        with _as_video():
            self._open(path)

        # After a seek, this tells which packet of the table has come.
        self._positions: dict[tuple[int | None, int], int] = {
            (row.pts, row.size): row.position for row in self._table.rows
        }
        self.timeline = self._table.timeline()
        if self._stream is not _picture_streams(self._container)[0]:
            self.timeline = replace(self.timeline, is_revised=True)

    def _open(self, path: Path) -> None:
        with av.logging.Capture() as log:
            self._container = open_container(path)
        self._stream = _shown_stream(self._container)
        self._codec = self._stream.codec_context
        check_size(self._codec.width, self._codec.height)
        self._codec.options = dict(_SIZE_LIMIT)
        self._codec.thread_count = 1
        self._codec.open()
        if log and "matroska" in self._container.format.name:
            self._container.seek(0)  # Opening read ahead and met damage; read that again to learn where it is.
        self._table = PacketTable(self._container, self._stream, self._on_progress)

    def close(self) -> None:
        self._container.close()

    def decode(self, frames: Sequence[int], geometries: Geometries) -> Iterator[tuple[int, Fitted | VideoError]]:
        """Frames that follow one keyframe are decoded in one pass, and all between two passes is jumped over."""
        table = self._table
        if table.is_packed:
            yield from self._decode_from_start(frames, geometries)
            return
        for keyframe, group in groupby(frames, key=lambda frame: table.keyframe_before(table.shown[frame].pts)):
            rows = {frame: table.shown[frame] for frame in group}
            wanted = list(rows.values())
            pictures = self._hasty_pass(keyframe, wanted, geometries)
            if any(row.pts not in pictures for row in wanted):
                pictures = self._careful_pass(keyframe, wanted, geometries)
            for frame, row in rows.items():
                yield frame, pictures.get(row.pts, self._damage(frame))

    def suits_decord(self) -> bool:
        """Whether decord gives this file's pixels as PyAV does.

        It cannot open AV1, ignores edit lists and some display matrices, and rounds other pixel formats differently.
        """
        codec = self._codec
        if not self._table.is_plain or len(self._container.streams.video) > 1:
            return False
        if codec.name not in ("h264", "vp9") or codec.pix_fmt not in ("yuv420p", "yuvj420p"):
            return False
        if codec.width % 2 or codec.height % 2:
            return False
        keyframe = self._table.keyframes[0]
        first_frame = next(self._frames(start=keyframe, keyframe=keyframe, last=keyframe), None)
        return first_frame is not None and _display_matrix(first_frame) is None

    def _hasty_pass(
        self, keyframe: PacketRow, wanted: Sequence[PacketRow], geometries: Geometries
    ) -> dict[int, Fitted]:
        """The wanted pictures by pts, skipping frames that no other refers to. Any complaint leaves none."""
        last = max(wanted, key=lambda row: row.position)
        wanted_pts = {row.pts for row in wanted}
        frames = self._frames(start=keyframe, keyframe=keyframe, last=last, only_pts=wanted_pts)
        decoded = _collect(frames, wanted_pts, geometries)
        return {} if decoded.had_trouble else decoded.pictures

    def _careful_pass(
        self, keyframe: PacketRow, wanted: Sequence[PacketRow], geometries: Geometries
    ) -> dict[int, Fitted]:
        """Tell damage from harmless complaints: a picture is sound if every frame decoded before it came out whole."""
        last = max(wanted, key=lambda row: row.position)
        # Some keyframes only begin a gradual refresh, so this starts a keyframe earlier.
        earlier = self._table.keyframe_before(keyframe.pts - 1)
        frames = self._frames(start=earlier, keyframe=keyframe, last=last)
        decoded = _collect(frames, {row.pts for row in wanted}, geometries)

        first_damaged = last.position + 1
        for row in self._table.rows[keyframe.position : last.position + 1]:
            is_due = row.pts >= keyframe.pts and not row.is_hidden
            if is_due and row.pts not in decoded.whole_pts:
                first_damaged = row.position
                break
        sound_pts = {row.pts for row in wanted if row.position < first_damaged}
        return {pts: picture for pts, picture in decoded.pictures.items() if pts in sound_pts}

    def _decode_from_start(
        self, frames: Sequence[int], geometries: Geometries
    ) -> Iterator[tuple[int, Fitted | VideoError]]:
        """A packed picture has another's time, but pictures come out in order, a fixed number of packets late."""
        left = deque(frames)
        delay = None
        packets = chain(self._packets_from(self._table.keyframes[0]), [None])  # None drains the decoder.
        with suppress(av.FFmpegError):
            for position, packet in enumerate(packets):
                self._on_progress()
                with av.logging.Capture() as log:
                    pictures = self._codec.decode(packet)
                if not left or log or any(picture.is_corrupt for picture in pictures):
                    break
                if not pictures:
                    continue
                if delay is None:
                    delay = position
                current = position - delay
                while left and left[0] < current:
                    lost = left.popleft()
                    yield lost, self._damage(lost)
                if left and left[0] == current:
                    yield left.popleft(), fit_each(_upright_rgb(pictures[0]), geometries)
        for lost in left:
            yield lost, self._damage(lost)

    def _frames(
        self, *, start: PacketRow, keyframe: PacketRow, last: PacketRow, only_pts: set[int] | None = None
    ) -> Iterator[VideoFrame | None]:
        """Decode the packets from `start` to `last`. With `only_pts`, other frames are skipped where that is safe.

        None marks a packet that the decoder refused. From `keyframe` on, that is the end.
        """
        if self._codec.name not in _CODECS_THAT_SKIP:
            only_pts = None
        positions = range(start.position, last.position + 1)
        for position, packet in zip(positions, self._packets_from(start), strict=False):
            self._on_progress()
            is_wanted = only_pts is None or packet.pts in only_pts
            self._codec.skip_frame = "DEFAULT" if is_wanted else "NONREF"
            try:
                yield from self._codec.decode(packet)
            except av.FFmpegError:
                yield None
                if position >= keyframe.position:
                    break
        # Draining gives up the frames held back for reordering, without decoding any further packet.
        with suppress(av.FFmpegError):
            yield from self._codec.decode(None)

    def _packets_from(self, start: PacketRow) -> Iterator["Packet[VideoStream]"]:
        """The table's packets from a keyframe on. A container that seeks past its mark is sent further back."""
        earlier = self._table.keyframe_before(start.pts - 1)
        before_all = min(self._table.rows[0].pts, 0) - 1
        for ticks in (start.pts, start.dts, earlier.dts, before_all):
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

    def _damage(self, frame: int) -> VideoError:
        return VideoError(f"the file is damaged at or before {self.timeline.times_s[frame]:.1f} s; fetch it again")


def open_container(path: Path) -> InputContainer:
    with _as_video():
        container: InputContainer = av.open(str(path), "r", options=_CONTAINERS | _SIZE_LIMIT, **_LENIENT_TAGS)
    return container


@contextmanager
def _as_video() -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        if isinstance(error, OSError):
            raise
        raise VideoError(f"not a video, or cut short ({error.strerror}); fetch it again") from error


def _picture_streams(container: InputContainer) -> list[VideoStream]:
    """The video streams that can be decoded, without cover art."""
    streams = container.streams.video
    return [stream for stream in streams if stream.codec_context and not stream.disposition & Disposition.attached_pic]


def _shown_stream(container: InputContainer) -> VideoStream:
    """The one that a player shows."""
    streams = _picture_streams(container)
    if not streams:
        raise VideoError("the file has no video stream that can be decoded; fetch it with its picture")
    for stream in streams:
        if stream.disposition & Disposition.default:
            return stream
    return streams[0]


def _collect(frames: Iterator[VideoFrame | None], wanted_pts: set[int], geometries: Geometries) -> _Pass:
    """Run a pass to its end. A frame is whole if it is not marked as corrupt, and comes in the order of display."""
    decoded = _Pass()
    latest_pts = -math.inf
    with av.logging.Capture() as log:
        for frame in frames:
            if frame is None or frame.is_corrupt or frame.pts is None or frame.pts < latest_pts:
                decoded.had_trouble = True
                continue
            latest_pts = frame.pts
            decoded.whole_pts.add(frame.pts)
            if frame.pts in wanted_pts:
                decoded.pictures[frame.pts] = fit_each(_upright_rgb(frame), geometries)
    if log:
        decoded.had_trouble = True
    return decoded


def _upright_rgb(frame: VideoFrame) -> Image.Image:
    """The picture as a player shows it, by the frame's colour matrix, range and display matrix."""
    # Pillow keeps four bytes a pixel, so this layout is the cheapest for it to take over.
    plane = _reformatter.reformat(frame, format="rgb0", threads=1).planes[0]
    picture = Image.frombytes("RGB", (frame.width, frame.height), memoryview(plane), "raw", "RGBX", plane.line_size)
    matrix = _display_matrix(frame)
    if matrix is None:
        return picture

    a, b, c, d = matrix
    if abs(b) > abs(a):  # A quarter turn swaps the axes.
        picture = picture.transpose(Image.Transpose.TRANSPOSE)
        x_direction, y_direction = c, b
    else:
        x_direction, y_direction = a, d
    if x_direction < 0:
        picture = picture.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    if y_direction < 0:
        picture = picture.transpose(Image.Transpose.FLIP_TOP_BOTTOM)
    return picture


def _display_matrix(frame: VideoFrame) -> tuple[int, ...] | None:
    """The (a, b, c, d) by which a player moves the point (x, y) to (a x + c y, b x + d y), if the frame has them."""
    # `frame.side_data` would tie the frame into a cycle, and its pixels would wait for the garbage collector.
    matrix = SideDataContainer(frame).get("DISPLAYMATRIX")  # type: ignore[call-arg]
    if matrix is None:
        return None
    return struct.unpack_from("2i4x2i", bytes(matrix))  # the top left corner of 3 x 3 integers
