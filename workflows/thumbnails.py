"""Small pictures of the very frames that extraction encodes."""

import io
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from features.geometry import Geometry
from features.hardware import allowed_cpus
from features.video.pictures import Pixels
from features.video.reader import ReaderPool, SegmentFailure
from features.video.sampling import Sampling
from features.video.videos import Videos, segments_by_video
from storage.cache.failures import Failure
from storage.cache.items import Segment
from storage.cache.reader import Cache
from storage.document import Document
from storage.errors import PipelineError
from storage.progress import Progress

_SHORTER_SIDE = Geometry(resize=90)
_QUALITY = 70
_MOST_DECODERS = 8


@dataclass(frozen=True)
class Thumbnail:
    time_s: float
    jpeg: bytes


Thumbnails = Mapping[Segment, Sequence[Thumbnail] | Failure]


def sampling_of(cache: str | Path | Cache | None, name: str | None, given: Sampling) -> Sampling:
    """That of a cache's visual set, which the `given` one may not contradict, unless it is the default."""
    if cache is None:
        return given
    features = (cache if isinstance(cache, Cache) else Cache(cache)).select("visual", name)
    settings = [each.encoder.settings.get("sampling") for each in features.stored if not each.encoder.imported]
    samplings = {Sampling(each["mode"], each["seed"]) for each in settings if each}
    if len(samplings) != 1:
        raise PipelineError(f"Set {features.digest} has no one sampling of frames. Give other --visual-features.")
    [known] = samplings
    if given not in (Sampling(), known):
        raise PipelineError(
            f"Set {features.digest} has sampling '{known.mode}' with seed {known.seed}. "
            "Leave out --sampling and --sampling-seed."
        )
    return known


def read_thumbnails(documents: Sequence[Document], videos: Videos, progress: Progress) -> Thumbnails:
    """Each segment's five frames, or why it has none."""
    wanted = segments_by_video(documents)
    located, readers = videos.find(wanted), ReaderPool(decoder=videos.decoder)

    def read(id: str) -> Thumbnails:
        if isinstance(video := located[id], str):
            return {segment: Failure.of(segment, video) for segment in wanted[id]}
        pictures: dict[Segment, Sequence[Thumbnail] | Failure] = {}
        with readers.borrow() as reader:
            for result in reader.read(video, wanted[id], sampling=videos.sampling, geometry=_SHORTER_SIDE):
                segment = result.segment
                if isinstance(result, SegmentFailure):
                    pictures[segment] = Failure.of(segment, result.reason)
                else:
                    pictures[segment] = list(map(Thumbnail, result.times_s, map(_jpeg, result.frames)))
        return pictures

    found: dict[Segment, Sequence[Thumbnail] | Failure] = {}
    with ExitStack() as stack:
        stack.callback(readers.close)
        threads = ThreadPoolExecutor(min(allowed_cpus(), _MOST_DECODERS))  # They only wait for their decoders.
        stack.callback(threads.shutdown, cancel_futures=True)
        for done, thumbnails in enumerate(threads.map(read, wanted), 1):
            found |= thumbnails
            progress("reading videos", done, len(wanted))
    return found


def _jpeg(pixels: Pixels) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=_QUALITY, optimize=True)
    return file.getvalue()
