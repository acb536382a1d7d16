"""Stand-in videos for the demo's recipes: coloured pieces that circle in a pan."""

import math
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageColor, ImageDraw

from storage.atomic import atomic_file
from storage.digests import digest_json
from storage.document import Document

_RATE = 8
_WIDTH, _HEIGHT = 192, 144


def write_video(recipe: Document, path: Path) -> None:
    """Each phrase of the recipe is a piece, which enters the pan when its step begins."""
    pieces = [
        (time[0], " ".join(recipe.words[mention.start : mention.end]))
        for mention in recipe.mentions
        if mention.kind == "phrase" and (time := recipe.sentences[recipe.sentence_index(mention.start)].time)
    ]
    duration_s = 1 + max((step.time[1] for step in recipe.sentences if step.time), default=0)
    with atomic_file(path) as temporary, av.open(temporary, "w", format="mp4") as container:
        stream = container.add_stream("libx264", _RATE, options={"preset": "veryfast"})
        stream.codec_context.width = _WIDTH
        stream.codec_context.height = _HEIGHT
        stream.codec_context.thread_count = 1
        for frame in range(math.ceil(duration_s * _RATE)):
            time_s = frame / _RATE
            picture = _draw(recipe.id, [name for start_s, name in pieces if start_s <= time_s], time_s)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.asarray(picture), format="rgb24")))
        container.mux(stream.encode())


def _draw(table: str, pieces: list[str], time_s: float) -> Image.Image:
    pale = tuple(176 + channel // 4 for channel in ImageColor.getrgb(_colour(table)))
    picture = Image.new("RGB", (_WIDTH, _HEIGHT), pale)
    pen = ImageDraw.Draw(picture)
    x, y = _WIDTH / 2, _HEIGHT / 2
    pen.line((x, y, _WIDTH, y), fill="black", width=12)
    pen.circle((x, y), 64, fill="dimgray", outline="black", width=4)
    for place, name in enumerate(pieces):
        angle, distance = time_s + 2.4 * place, 12 + 9 * (place % 5)
        pen.circle((x + distance * math.cos(angle), y + distance * math.sin(angle)), 10, fill=_colour(name))
    return picture


def _colour(name: str) -> str:
    return f"#{digest_json(name)[:6]}"
