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
_WIDTH = 192
_HEIGHT = 144


def write_video(recipe: Document, path: Path) -> None:
    """Each phrase of the recipe is a piece, which enters the pan when its step begins."""
    pieces = _timed_phrases(recipe)
    last_end_s = max((step.time[1] for step in recipe.sentences if step.time), default=0)
    frame_count = math.ceil((last_end_s + 1) * _RATE)
    with atomic_file(path) as temporary, av.open(temporary, "w", format="mp4") as container:
        stream = container.add_stream("libx264", _RATE, options={"preset": "veryfast"})
        stream.codec_context.width = _WIDTH
        stream.codec_context.height = _HEIGHT
        stream.codec_context.thread_count = 1
        for frame in range(frame_count):
            time_s = frame / _RATE
            in_pan = [phrase for start_s, phrase in pieces if start_s <= time_s]
            picture = _draw(recipe.id, in_pan, time_s)
            in_rgb = av.VideoFrame.from_ndarray(np.asarray(picture), format="rgb24")
            # With threads of its own, PyAV's converter would hang every later fork of this process.
            container.mux(stream.encode(in_rgb.reformat(format="yuv420p", threads=1)))
        container.mux(stream.encode())


def _timed_phrases(recipe: Document) -> list[tuple[float, str]]:
    """Each phrase, with the time at which its step begins."""
    phrases = []
    for mention in recipe.mentions:
        step = recipe.sentences[recipe.sentence_index(mention.start)]
        if mention.kind == "phrase" and step.time:
            phrases.append((step.time[0], " ".join(recipe.words[mention.start : mention.end])))
    return phrases


def _draw(recipe_id: str, pieces: list[str], time_s: float) -> Image.Image:
    pale_table = tuple(176 + channel // 4 for channel in ImageColor.getrgb(_colour(recipe_id)))
    picture = Image.new("RGB", (_WIDTH, _HEIGHT), pale_table)
    pen = ImageDraw.Draw(picture)
    x, y = _WIDTH / 2, _HEIGHT / 2
    pen.line((x, y, _WIDTH, y), fill="black", width=12)  # the handle
    pen.circle((x, y), 64, fill="dimgray", outline="black", width=4)
    for number, name in enumerate(pieces):
        angle = time_s + 2.4 * number
        distance = 12 + 9 * (number % 5)
        pen.circle((x + distance * math.cos(angle), y + distance * math.sin(angle)), 10, fill=_colour(name))
    return picture


def _colour(name: str) -> str:
    return f"#{digest_json(name)[:6]}"
