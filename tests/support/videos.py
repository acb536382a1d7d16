"""Real clips, small enough to encode in milliseconds, whose frames all differ."""

import math
from bisect import bisect_right
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from functools import wraps
from pathlib import Path

import av
import numpy as np
from PIL import Image

_BITS = 12
_ENCODER_OPTIONS = {
    "libx264": {"preset": "veryfast", "crf": "18", "x264-params": "bframes=3:b-adapt=0:scenecut=0"},
    "libx265": {"preset": "ultrafast", "x265-params": "log-level=none:pools=none:frame-threads=1:scenecut=0"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8", "crf": "20", "b": "0"},
    "libsvtav1": {"preset": "11", "crf": "20", "svtav1-params": "lp=1"},
}


def numbered_picture(number, *, size=(96, 64), seed=0):
    """A smooth drifting pattern, which depends on `seed`, under a bar code of `number`. `size` is (width, height)."""
    width, height = size
    pattern = np.random.default_rng(seed).integers(30, 226, (4, 6, 3), np.uint8)
    picture = np.roll(Image.fromarray(pattern).resize(size, Image.Resampling.BICUBIC), number, axis=1)
    bits = number >> (np.arange(width) * _BITS // width) & 1
    picture[: height // 4] = 255 * bits[:, None]
    return picture


def picture_number(picture):
    """Read the bar code of an upright `numbered_picture`, at any size."""
    height, width, _ = picture.shape
    return sum(int(picture[height // 8, int((bit + 0.5) * width / _BITS)].mean() > 127) << bit for bit in range(_BITS))


def _in_own_thread(function):
    """For root, SVT-AV1 gives its caller's thread real-time priority for good, which starves all other tests."""

    @wraps(function)
    def call(*arguments, **options):
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(function, *arguments, **options).result()

    return call


@_in_own_thread
def write_video(
    path,
    pictures=None,
    *,
    seconds=6,
    rate=10,
    size=(96, 64),
    seed=0,
    codec="libx264",
    keyframe_every=15,
    times_s=None,
    pixel_format="yuv420p",
    colour=None,
    rotation=0,
    mirrored=False,
    options=None,
):
    """Encode RGB `pictures`, or else `seconds` of numbered ones. By default H.264 with B-frames.

    `times_s` gives each frame's time, for a variable rate or a late start. `colour` is (matrix, range), as in
    ("ITU709", "JPEG"). `rotation` is what a player must turn the frames by, in degrees counter-clockwise.
    """
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    if pictures is None:
        count = len(times_s) if times_s else round(seconds * rate)
        pictures = [numbered_picture(number, size=size, seed=seed) for number in range(count)]
    tick_s = Fraction(1, 1000) if times_s else 1 / Fraction(rate)
    matrix, colour_range = colour or (None, None)
    # With its index in front, as on the web, an MP4 that is cut short still opens.
    with av.open(path, "w", options={"movflags": "faststart"} if path.suffix == ".mp4" else {}) as container:
        stream = container.add_stream(codec, rate, options=_ENCODER_OPTIONS.get(codec, {}) | (options or {}))
        encoder = stream.codec_context
        encoder.height, encoder.width = pictures[0].shape[:2]
        encoder.pix_fmt = pixel_format
        encoder.gop_size = keyframe_every
        encoder.thread_count = 1
        encoder.time_base = tick_s
        if rotation or mirrored:
            stream.set_display_rotation(rotation, hflip=mirrored)
        for number, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), format="rgb24")
            frame = frame.reformat(format=pixel_format, dst_colorspace=matrix, dst_color_range=colour_range, threads=1)
            if colour and number == 0:
                encoder.colorspace, encoder.color_range = frame.colorspace, frame.color_range
            frame.pts, frame.time_base = round(times_s[number] * 1000) if times_s else number, tick_s
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def write_frame_folder(folder, *, count=12, size=(96, 64), seed=0, name="frame_{:05d}.png", first=1):
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        Image.fromarray(numbered_picture(number, size=size, seed=seed)).save(folder / name.format(first + number))
    return folder


def cut_without_encoding(source, path, *, start_s):
    """What `ffmpeg -ss START -i SOURCE -c copy` makes: an edit list hides the frames from the keyframe to the cut."""
    with av.open(source) as original, av.open(path, "w") as copy:
        stream = original.streams.video[0]
        copied = copy.add_stream_from_template(stream)
        shift = round(start_s / stream.time_base)
        original.seek(shift, stream=stream)
        for packet in original.demux(stream):
            if packet.size:
                packet.pts, packet.dts, packet.stream = packet.pts - shift, packet.dts - shift, copied
                copy.mux(packet)
    return path


def truncate(path, *, keep=0.5):
    """Leave the first part of a file, as a broken download does."""
    content = path.read_bytes()
    size = int(len(content) * keep)
    # x264's output varies a little between runs, and a transport stream cut between two blocks looks whole.
    while path.suffix == ".ts" and not all(size % block for block in (188, 192, 204)):
        size -= 1
    path.write_bytes(content[:size])
    return path


def decode_from_start(path, *, until_s=math.inf):
    """The plain way to read a video, to compare with: (seconds from the first frame, RGB as stored) of every frame."""
    with av.open(path) as container:
        stream = container.streams.video[0]
        stream.codec_context.thread_count = 1
        frames, first_pts = [], None
        for frame in container.decode(stream):
            first_pts = frame.pts if first_pts is None else first_pts
            time_s = float((frame.pts - first_pts) * stream.time_base)
            if time_s > until_s:
                break
            frames.append((time_s, frame.to_ndarray(format="rgb24", threads=1)))
        return frames


def shown_at(frames, time_s):
    """The entry of `decode_from_start` that is on the screen at a time."""
    return frames[bisect_right(frames, time_s, key=lambda frame: frame[0]) - 1]
