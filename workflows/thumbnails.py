"""Small pictures of the very frames that extraction encodes."""

import io
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue

from PIL import Image

from features.geometry import Geometry
from features.hardware import allowed_cpus
from features.video.finding import find_videos
from features.video.pictures import Pixels
from features.video.reader import FrameReader, SegmentFailure
from storage.cache.failures import Failure
from storage.cache.items import Segment, segments_of
from storage.document import Document
from storage.progress import Progress
from workflows.extract.job import Decoding

_SHORTER_SIDE = Geometry(resize=90)
_QUALITY = 70
_MOST_DECODERS = 8


@dataclass(frozen=True)
class Thumbnail:
    time_s: float
    jpeg: bytes


Thumbnails = Mapping[Segment, Sequence[Thumbnail] | Failure]


def read_thumbnails(documents: Sequence[Document], folder: Path, decoding: Decoding, progress: Progress) -> Thumbnails:
    """Each segment's five frames, or why it has none."""
    wanted: dict[str, list[Segment]] = defaultdict(list)
    for segment in sorted({segment for document in documents for segment in segments_of(document) if segment}):
        wanted[segment.video].append(segment)
    paths = find_videos(folder, wanted)
    idle: SimpleQueue[FrameReader] = SimpleQueue()

    def read(video: str) -> Thumbnails:
        if video not in paths:
            return _failed(wanted[video], f"no video has this id under {folder}; put it there and run again")
        if decoding.frame_rate is None and paths[video].is_dir():
            reason = f"{paths[video]} is a folder of pictures; give its pictures a second with --frame-rate"
            return _failed(wanted[video], reason)
        reader = idle.get()
        try:
            return _decode(reader, paths[video], wanted[video], decoding)
        finally:
            idle.put(reader)

    found: dict[Segment, Sequence[Thumbnail] | Failure] = {}
    decoders = max(1, min(allowed_cpus(), _MOST_DECODERS, len(paths)))
    with ExitStack() as stack:
        for _ in range(decoders):
            idle.put(stack.enter_context(FrameReader(decoder=decoding.decoder, deadline_s=decoding.deadline_s)))
        threads = ThreadPoolExecutor(decoders)  # They only wait: each reader decodes in a process of its own.
        stack.callback(threads.shutdown, cancel_futures=True)
        for done, thumbnails in enumerate(threads.map(read, wanted), 1):
            found |= thumbnails
            progress("reading videos", done, len(wanted))
    return found


def _failed(segments: Sequence[Segment], reason: str) -> Thumbnails:
    return {segment: Failure.of(segment, reason) for segment in segments}


def _decode(reader: FrameReader, path: Path, segments: Sequence[Segment], decoding: Decoding) -> Thumbnails:
    video, times = segments[0].video, [(segment.start_s, segment.end_s) for segment in segments]
    found: dict[Segment, Sequence[Thumbnail] | Failure] = {}
    for result in reader.read(
        path, video, times, sampling=decoding.sampling, geometry=_SHORTER_SIDE, frame_rate=decoding.frame_rate
    ):
        segment = Segment(video, *result.segment)
        if isinstance(result, SegmentFailure):
            found[segment] = Failure.of(segment, result.reason)
        else:
            found[segment] = list(map(Thumbnail, result.times_s, map(_jpeg, result.frames)))
    return found


def _jpeg(pixels: Pixels) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=_QUALITY, optimize=True)
    return file.getvalue()
