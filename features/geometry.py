"""How an encoder wants its pictures cut to size. Plain data, so that a decoder process can apply it."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Geometry:
    """How a frame is cut to size for an encoder: it is resized, and then its centre is cropped."""

    resize: tuple[int, int] | int
    """An exact (height, width), which squashes, or the length of the shorter side, which keeps the proportions."""

    crop: tuple[int, int] | None = None
    """The (height, width) of the centre that is kept. It is needed if `resize` gives only the shorter side."""

    interpolation: Literal["nearest", "bilinear", "bicubic", "lanczos"] = "bilinear"
    """The filter of resizing."""

    rounds_margin: bool = False
    """Of an odd margin, transformers cuts the smaller half first. With this, half of it is rounded as timm does."""
