"""From a frame as PyAV decodes it to an upright RGB picture."""

import struct

from av.sidedata.sidedata import SideDataContainer
from av.video.frame import VideoFrame
from av.video.reformatter import VideoReformatter
from PIL import Image

_reformatter = VideoReformatter()  # keeps its conversion tables from frame to frame


def upright_rgb(frame: VideoFrame) -> Image.Image:
    """Follows the frame's colour matrix, range and display matrix."""
    # Pillow keeps four bytes a pixel, so this layout is the cheapest for it to take over.
    plane = _reformatter.reformat(frame, format="rgb0", threads=1).planes[0]
    picture = Image.frombytes("RGB", (frame.width, frame.height), memoryview(plane), "raw", "RGBX", plane.line_size)
    matrix = display_matrix(frame)
    if matrix is None:
        return picture
    a, b, c, d = matrix
    if abs(b) > abs(a):
        picture, a, d = picture.transpose(Image.Transpose.TRANSPOSE), c, b
    if a < 0:
        picture = picture.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    if d < 0:
        picture = picture.transpose(Image.Transpose.FLIP_TOP_BOTTOM)
    return picture


def display_matrix(frame: VideoFrame) -> tuple[int, ...] | None:
    """The (a, b, c, d) by which a player moves the point (x, y) to (a x + c y, b x + d y), if the frame has them."""
    # `frame.side_data` would tie the frame into a cycle, and its pixels would wait for the garbage collector.
    matrix = SideDataContainer(frame).get("DISPLAYMATRIX")  # type: ignore[call-arg]
    return None if matrix is None else struct.unpack_from("2i4x2i", bytes(matrix))
