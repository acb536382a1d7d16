"""Videos like those of YouCook2: H.264 High profile with B-frames, a keyframe every 5 s, under 2 Mbit/s at 720p.

Encoding an hour of 720p would take longer than all the timings together. So a pool of closed five-second scenes is
encoded once, and each video copies them in an order of its own. Decoding costs the same as for unique footage.
"""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from PIL import Image

from storage.atomic import atomic_file
from storage.document import Document, Sentence

_RATE = 30
_SCENE_S = 5
_SEGMENT_S = 16
_SEGMENT_EVERY_S = 30
_POOL = 12
_BITS_PER_PIXEL = 0.072


def make_videos(folder: Path, *, count: int, seconds: int, height: int) -> list[Path]:
    """Makes what is not there yet."""
    folder = folder / f"{height}p-{seconds}s"
    paths = [folder / "videos" / f"video{number:04d}.mp4" for number in range(count)]
    scenes = [folder / "scenes" / f"{number}.mp4" for number in range(_POOL)]
    for seed, scene in enumerate(scenes):
        if not scene.exists():
            _encode_scene(scene, seed, height)
    for seed, path in enumerate(paths):
        if not path.exists():
            _join([scenes[n] for n in np.random.default_rng(seed).integers(_POOL, size=seconds // _SCENE_S)], path)
    return paths


def documents_for(video_ids: Iterable[str], *, seconds: int) -> list[Document]:
    """A recipe for each video, with a 16 s step of twelve words in every 30 s."""
    starts_s = range(7, seconds - _SEGMENT_S + 1, _SEGMENT_EVERY_S)
    steps = [Sentence(12 * n, 12 * (n + 1), (start_s, start_s + _SEGMENT_S)) for n, start_s in enumerate(starts_s)]
    step = "stir the sauce into the rice and add the salt of {}"
    return [
        Document(video, tuple(step.format(video).split() * len(steps)), tuple(steps), video=video)
        for video in video_ids
    ]


def _encode_scene(path: Path, seed: int, height: int) -> None:
    width = height * 16 // 9 // 2 * 2
    options = {
        "preset": "veryfast",
        "x264-params": f"keyint={_RATE * _SCENE_S}:scenecut=0:bframes=3:ref=3:stitchable=1",
    }
    with atomic_file(path) as temporary, av.open(temporary, "w", format="mp4") as container:
        stream = container.add_stream("libx264", _RATE, options=options)
        stream.width, stream.height, stream.thread_count = width, height, 1
        stream.bit_rate = round(_BITS_PER_PIXEL * width * height * _RATE)
        for planes in _scene(np.random.default_rng(seed), width, height):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(planes.reshape(-1, width), format="yuv420p")))
        container.mux(stream.encode())


def _scene(random: np.random.Generator, width: int, height: int) -> Iterator[np.ndarray]:
    """A camera that pans and zooms by fractions of a pixel, over a texture on which patches move. Flat YUV 4:2:0."""
    sizes = [(width, height), (width // 2, height // 2), (width // 2, height // 2)]
    backdrops = [_texture(random, size, contrast) for size, contrast in zip(sizes, (22, 7, 7), strict=True)]
    patches = [(_texture(random, (height // 4, height // 4), 25), random.uniform(0.5, 4, 2)) for _ in range(4)]
    pan = random.uniform(0.3, 1, 2)
    for t in np.linspace(0, 1, _RATE * _SCENE_S):
        view = 0.85 - 0.05 * t
        left, top = pan * (1 - view) * t
        planes = [
            plane.resize((w, h), Image.Resampling.BILINEAR, (left * w, top * h, (left + view) * w, (top + view) * h))
            for plane, (w, h) in zip(backdrops, sizes, strict=True)
        ]
        for patch, speed in patches:
            x, y = 0.4 + 0.35 * np.sin(speed * (t + 5))
            planes[0].paste(patch, (int(x * width), int(y * height)))
        yield np.concatenate([np.asarray(plane).ravel() for plane in planes])


def _texture(random: np.random.Generator, size: tuple[int, int], contrast: float) -> Image.Image:
    """Noise at every scale, stronger at the coarse ones, as in a photograph."""
    total = np.full(size[::-1], 128, np.float32)
    for grain in (2, 4, 8, 16, 32, 64, 128):
        noise = random.standard_normal((size[1] // grain + 2, size[0] // grain + 2), np.float32)
        total += contrast * (grain / 128) ** 0.3 * np.asarray(Image.fromarray(noise).resize(size))
    return Image.fromarray(total.clip(16, 235).astype(np.uint8))


def _join(scenes: list[Path], path: Path) -> None:
    with atomic_file(path) as temporary, av.open(temporary, "w", format="mp4") as video:
        for number, scene in enumerate(scenes):
            with av.open(scene) as source:
                stream = source.streams.video[0]
                if number == 0:
                    copy = video.add_stream_from_template(stream)
                shift = round(Fraction(number * _SCENE_S) / stream.time_base)
                for packet in source.demux(stream):
                    if packet.size:
                        packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, copy
                        video.mux(packet)
