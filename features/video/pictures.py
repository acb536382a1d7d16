"""Cut a decoded picture to the size that an encoder wants."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from features.geometry import Geometry
from features.video.errors import VideoError

Pixels = NDArray[np.uint8]

MAX_PIXELS = 8192 * 4352
"""Room for 8K video. A small file can declare frames large enough to exhaust the memory."""


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise VideoError(f"frames of {width}x{height} pixels are over the limit of 8192x4352; scale the video down")


def fit(picture: Image.Image, geometry: Geometry | None) -> Pixels:
    """Resize and crop as transformers and timm do, rounding included. Gives [height, width, 3]."""
    if geometry is None:
        return np.asarray(picture)
    if isinstance(geometry.resize, int):
        width, height = (int(geometry.resize * side / min(picture.size)) for side in picture.size)
        check_size(width, height)
    else:
        height, width = geometry.resize
    picture = picture.resize((width, height), Image.Resampling[geometry.interpolation.upper()])
    if geometry.crop:
        margins = height - geometry.crop[0], width - geometry.crop[1]
        top, left = (round(margin / 2) if geometry.rounds_margin else margin // 2 for margin in margins)
        picture = picture.crop((left, top, left + geometry.crop[1], top + geometry.crop[0]))
    return np.asarray(picture)
