"""A folder of numbered pictures, read as a video."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from PIL import Image, ImageOps

from features.video.errors import VideoError
from features.video.finding import numbered_pictures
from features.video.pictures import Fitted, Geometries, check_size, fit_each
from features.video.timeline import Hole, Timeline


class FrameFolder:
    """The first picture is shown at 0 s. Numbers may rise in any even step; one that is left out is a hole."""

    def __init__(self, folder: Path, frame_rate: float | None) -> None:
        if frame_rate is None or not 0 < frame_rate < math.inf:
            raise VideoError("a folder of pictures has no times; give its pictures a second with --frame-rate")
        pictures = numbered_pictures(folder)
        self._paths = [path for _, path in pictures]
        slots = _slots(pictures)

        holes = []
        for path, (slot, next_slot) in zip(self._paths, pairwise(slots), strict=False):
            if next_slot > slot + 1:
                reason = f"the picture after {path.name} is missing; restore it, or number them without gaps"
                holes.append(Hole(start_s=(slot + 1) / frame_rate, end_s=next_slot / frame_rate, reason=reason))
        self.timeline = Timeline(
            times_s=[slot / frame_rate for slot in slots],
            duration_s=(slots[-1] + 1) / frame_rate,
            keyframes=range(len(slots)),
            holes=holes,
        )

    def decode(self, frames: Sequence[int], geometries: Geometries) -> Iterator[tuple[int, Fitted | VideoError]]:
        for frame in frames:
            path = self._paths[frame]
            try:
                with Image.open(path, formats=("JPEG", "PNG", "WEBP", "BMP")) as picture:
                    check_size(*picture.size)
                    yield frame, fit_each(ImageOps.exif_transpose(picture).convert("RGB"), geometries)
            except VideoError as error:
                yield frame, error
            except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
                yield frame, VideoError(f"{path.name} is not a readable picture ({error}); replace it")

    def close(self) -> None:
        """No picture stays open."""


def _slots(pictures: Sequence[tuple[int, Path]]) -> list[int]:
    """Each picture's place in time, counted in pictures: the numbers 10, 20 and 40 have the slots 0, 1 and 3."""
    if not pictures:
        raise VideoError("the folder holds no numbered pictures; name them like 00001.jpg")
    for (number, path), (next_number, next_path) in pairwise(pictures):
        if number == next_number:
            raise VideoError(f"{path.name} and {next_path.name} have the same number; remove one")

    first_number, first_path = pictures[0]
    offsets = [number - first_number for number, _ in pictures]
    step = math.gcd(*offsets) or 1
    # Tools count from 0, 1 or their step. After a later start, every step of a recipe would get another's pictures.
    if first_number > step:
        raise VideoError(
            f"the pictures start at {first_path.name}, so nothing tells when that is shown; "
            "restore the earlier ones, or number them from 0 or 1 if the video starts there"
        )
    return [offset // step for offset in offsets]
