"""Cut a decoded picture to the size that an encoder wants."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from features.geometry import Geometry
from features.video.errors import VideoError

Pixels = NDArray[np.uint8]

Geometries = Sequence[Geometry | None]
"""The sizes in which a picture is wanted, one for each encoder. None is its own size."""

Fitted = Mapping[Geometry | None, Pixels]
"""A picture in each of those sizes."""

MAX_PIXELS = 8192 * 4352
"""Room for 8K video. A small file can declare frames large enough to exhaust the memory."""


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise VideoError(f"frames of {width}x{height} pixels are over the limit of 8192x4352; scale the video down")


def fit_each(picture: Image.Image, geometries: Geometries) -> Fitted:
    return {geometry: fit(picture, geometry) for geometry in set(geometries)}


def fit(picture: Image.Image, geometry: Geometry | None) -> Pixels:
    """Resize and crop as transformers and timm do, rounding included. Gives [height, width, 3]."""
    if geometry is None:
        return np.asarray(picture)
    picture = _resize(picture, geometry)
    if geometry.crop:
        picture = _crop_centre(picture, geometry.crop, rounds_margin=geometry.rounds_margin)
    return np.asarray(picture)


def _resize(picture: Image.Image, geometry: Geometry) -> Image.Image:
    if isinstance(geometry.resize, int):
        shorter_side = min(picture.size)
        width = int(geometry.resize * picture.width / shorter_side)
        height = int(geometry.resize * picture.height / shorter_side)
        check_size(width, height)  # A long thin picture grows.
    else:
        height, width = geometry.resize
    return picture.resize((width, height), Image.Resampling[geometry.interpolation.upper()])


def _crop_centre(picture: Image.Image, size: tuple[int, int], *, rounds_margin: bool) -> Image.Image:
    height, width = size
    to_whole_pixels = round if rounds_margin else math.floor
    top = to_whole_pixels((picture.height - height) / 2)
    left = to_whole_pixels((picture.width - width) / 2)
    return picture.crop((left, top, left + width, top + height))
