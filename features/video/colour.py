"""From a frame as PyAV decodes it to an upright RGB picture."""

import struct

from av.video.frame import VideoFrame
from av.video.reformatter import VideoReformatter
from PIL import Image

_reformatter = VideoReformatter()  # keeps its conversion tables from frame to frame


def upright_rgb(frame: VideoFrame) -> Image.Image:
    """Follows the frame's colour matrix, range and display matrix."""
    # Pillow keeps four bytes a pixel, so this layout is the cheapest for it to take over.
    plane = _reformatter.reformat(frame, format="rgb0", threads=1).planes[0]
    picture = Image.frombytes("RGB", (frame.width, frame.height), memoryview(plane), "raw", "RGBX", plane.line_size)
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return picture
    # The matrix moves the point (x, y) to (a x + c y, b x + d y).
    a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
    if abs(b) > abs(a):
        picture, a, d = picture.transpose(Image.Transpose.TRANSPOSE), c, b
    if a < 0:
        picture = picture.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    if d < 0:
        picture = picture.transpose(Image.Transpose.FLIP_TOP_BOTTOM)
    return picture
