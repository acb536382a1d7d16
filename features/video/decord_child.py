"""The process in which decord runs. Importing decord breaks CUDA and PyAV, so nothing else ever does."""

import os
import tempfile
from collections.abc import Iterator

import decord
import numpy as np
from PIL import Image

from features.video.child import Parent
from features.video.errors import VideoError
from features.video.pictures import Pixels, fit
from features.video.requests import Decode

# decord ignores a tolerance of 0 repeated frames, but takes a share of the video that rounds to none.
_NO_REPEATED_FRAMES = "0.000000001"


def decode(request: Decode) -> Iterator[tuple[int, Pixels]]:
    """Gives up at the first doubt, which leaves the remaining frames to PyAV."""
    with tempfile.TemporaryFile() as log:
        os.dup2(log.fileno(), 2)  # decord patches over damage, and only its FFmpeg's log tells.
        reader = decord.VideoReader(str(request.video.path), num_threads=1, fault_tol=_NO_REPEATED_FRAMES)
        times_s = reader.get_frame_timestamp(range(len(reader)))[:, 0]
        ours_s = np.subtract(request.times_s, request.times_s[0])
        if len(times_s) != len(ours_s) or not np.allclose(times_s - times_s[0], ours_s, atol=1e-3):
            raise VideoError("decord numbers the frames differently")
        for frame in request.frames:
            pixels = reader.get_batch([frame]).asnumpy()[0]
            if os.fstat(log.fileno()).st_size:
                raise VideoError("decord met damage")
            yield frame, fit(Image.fromarray(pixels), request.geometry)


if __name__ == "__main__":
    Parent().serve(decode)
