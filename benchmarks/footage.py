"""Videos like those of YouCook2: H.264 High profile with B-frames, a keyframe every 5 s, under 2 Mbit/s at 720p.

Encoding an hour of 720p would take longer than all the timings together. So a pool of closed five-second scenes is
encoded once, and each video copies them in an order of its own. Decoding costs the same as for unique footage.
"""

from argparse import ArgumentParser
from collections.abc import Iterable, Iterator
from pathlib import Path

import av
import numpy as np
from PIL import Image

from storage.atomic import atomic_file
from storage.digests import digest_file
from storage.document import Document, Sentence

_RATE = 30
_SCENE_S = 5
_SEGMENT_S = 16
_SEGMENT_EVERY_S = 30
_SCENES = 12
_BITS_PER_PIXEL = 0.072


def add_footage_options(parser: ArgumentParser) -> None:
    parser.add_argument("--work", type=Path, required=True, metavar="DIR", help="where the generated videos are kept")
    parser.add_argument("--videos", type=int, default=8, help="how many")
    parser.add_argument("--seconds", type=int, default=240, help="the length of each, 30 or more")
    parser.add_argument("--height", type=int, default=720, help="the height of their frames")


def make_videos(work: Path, *, count: int, seconds: int, height: int) -> list[Path]:
    """Makes what is not there yet. Each video is read once, so that no contestant waits for the disk."""
    scenes = [work.absolute() / f"{height}p-scenes" / f"{number}.mp4" for number in range(_SCENES)]
    for seed, scene in enumerate(scenes):
        if not scene.exists():
            _encode_scene(scene, seed, height)

    videos = [work.absolute() / f"{height}p-{seconds}s" / f"video{number:04d}.mp4" for number in range(count)]
    for seed, video in enumerate(videos):
        if not video.exists():
            order = np.random.default_rng(seed).integers(_SCENES, size=seconds // _SCENE_S)
            _join([scenes[number] for number in order], video)
    if len({digest_file(video) for video in videos}) < count:
        raise SystemExit("Two of the generated videos are the same. Raise --seconds.")
    return videos


def recipes_for(videos: Iterable[Path], *, seconds: int) -> list[Document]:
    """A recipe for each video, with a 16 s step of twelve words in every 30 s."""
    recipes = []
    for video in videos:
        step_words = f"stir the sauce into the rice and add the salt of {video.stem}".split()
        words: list[str] = []
        steps = []
        for start_s in range(7, seconds - _SEGMENT_S + 1, _SEGMENT_EVERY_S):
            steps.append(Sentence(len(words), len(words) + len(step_words), (start_s, start_s + _SEGMENT_S)))
            words += step_words
        recipes.append(Document(video.stem, tuple(words), tuple(steps), video=video.stem))
    return recipes


def _encode_scene(path: Path, seed: int, height: int) -> None:
    width = height * 16 // 9
    width -= width % 2
    options = {
        "preset": "veryfast",
        "x264-params": f"keyint={_RATE * _SCENE_S}:scenecut=0:bframes=3:ref=3:stitchable=1",
    }
    with atomic_file(path) as temporary, av.open(temporary, "w", format="mp4") as container:
        stream = container.add_stream("libx264", _RATE, options=options)
        encoder = stream.codec_context
        encoder.width = width
        encoder.height = height
        encoder.thread_count = 1
        encoder.bit_rate = round(_BITS_PER_PIXEL * width * height * _RATE)
        for picture in _scene(np.random.default_rng(seed), width, height):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="yuv420p")))
        container.mux(stream.encode())


def _scene(random: np.random.Generator, width: int, height: int) -> Iterator[np.ndarray]:
    """A camera that pans and zooms by fractions of a pixel, over a texture on which patches move.

    Each picture is YUV 4:2:0, with its three planes one after another: [1.5 * height, width].
    """
    half_size = (width // 2, height // 2)
    backdrops = [_texture(random, (width, height), 22), _texture(random, half_size, 7), _texture(random, half_size, 7)]
    patches = [(_texture(random, (height // 4, height // 4), 25), random.uniform(0.5, 4, 2)) for _ in range(4)]
    pan = random.uniform(0.3, 1, 2)
    for progress in np.linspace(0, 1, _RATE * _SCENE_S):
        # The part of the backdrop that is in view, in shares of its sides.
        view = 0.85 - 0.05 * progress
        left, top = pan * (1 - view) * progress
        planes = []
        for backdrop in backdrops:
            right = (left + view) * backdrop.width
            bottom = (top + view) * backdrop.height
            box = (left * backdrop.width, top * backdrop.height, right, bottom)
            planes.append(backdrop.resize(backdrop.size, Image.Resampling.BILINEAR, box))
        for patch, speed in patches:
            x, y = 0.4 + 0.35 * np.sin(speed * (progress + 5))
            planes[0].paste(patch, (int(x * width), int(y * height)))
        yield np.concatenate([np.asarray(plane).ravel() for plane in planes]).reshape(-1, width)


def _texture(random: np.random.Generator, size: tuple[int, int], contrast: float) -> Image.Image:
    """Noise at every scale, stronger at the coarse ones, as in a photograph."""
    width, height = size
    total = np.full((height, width), 128, np.float32)
    for grain in (2, 4, 8, 16, 32, 64, 128):
        noise = random.standard_normal((height // grain + 2, width // grain + 2), np.float32)
        total += contrast * (grain / 128) ** 0.3 * np.asarray(Image.fromarray(noise).resize(size))
    return Image.fromarray(total.clip(16, 235).astype(np.uint8))


def _join(scenes: list[Path], path: Path) -> None:
    """Copy the scenes' packets one after another, without encoding them again."""
    with atomic_file(path) as temporary, av.open(temporary, "w", format="mp4") as video:
        for number, scene in enumerate(scenes):
            with av.open(scene) as source:
                stream = source.streams.video[0]
                assert stream.time_base
                if number == 0:
                    joined_stream = video.add_stream_from_template(stream)
                shift = round(number * _SCENE_S / stream.time_base)
                for packet in source.demux(stream):
                    if packet.pts is not None and packet.dts is not None:  # The last one only marks the end.
                        packet.pts += shift
                        packet.dts += shift
                        packet.stream = joined_stream
                        video.mux(packet)
