"""How a checkpoint wants its pictures cut to size. Plain data, so that a decoder process can apply it."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Geometry:
    """Resize, then crop the centre. Pairs are (height, width).

    `resize` is an exact size, which squashes, or the length of the shorter side, which keeps the proportions.
    Of an odd margin, transformers cuts the smaller half first, while timm `rounds_margin` to an even number.
    """

    resize: tuple[int, int] | int
    crop: tuple[int, int] | None = None
    interpolation: Literal["nearest", "bilinear", "bicubic", "lanczos"] = "bilinear"
    rounds_margin: bool = False
