"""The process in which decord runs. Importing decord breaks CUDA and PyAV, so nothing else ever does."""

import os
import tempfile
from collections.abc import Iterator, Sequence

import decord
import numpy as np
from PIL import Image

from features.video.child import Parent
from features.video.errors import VideoError
from features.video.messages import Decode
from features.video.pictures import Fitted, fit_each

# decord ignores a tolerance of 0 repeated frames, but takes a share of the video that rounds to none.
_NO_REPEATED_FRAMES = "0.000000001"


def decode(request: Decode) -> Iterator[tuple[int, Fitted]]:
    """Gives up at the first doubt, which leaves the remaining frames to PyAV."""
    with tempfile.TemporaryFile() as log:
        os.dup2(log.fileno(), 2)  # decord patches over damage, and only its FFmpeg's log tells.
        reader = decord.VideoReader(str(request.video.path), num_threads=1, fault_tol=_NO_REPEATED_FRAMES)
        _require_same_numbering(reader, request.times_s)
        for frame in request.frames:
            pixels = reader.get_batch([frame]).asnumpy()[0]
            if os.fstat(log.fileno()).st_size > 0:
                raise VideoError("decord met damage")
            yield frame, fit_each(Image.fromarray(pixels), request.geometries)


def _require_same_numbering(reader: decord.VideoReader, times_s: Sequence[float]) -> None:
    """decord has its own origin of time, so both lists are compared from their first frame."""
    starts_s = reader.get_frame_timestamp(range(len(reader)))[:, 0]  # [frames, (start, end)] -> [frames]
    expected_s = np.subtract(times_s, times_s[0])
    if len(starts_s) != len(expected_s) or not np.allclose(starts_s - starts_s[0], expected_s, atol=1e-3):
        raise VideoError("decord numbers the frames differently")


if __name__ == "__main__":
    Parent().serve(decode)
