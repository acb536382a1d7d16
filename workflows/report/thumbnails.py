"""Small pictures of the very frames that extraction encodes."""

import io
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from features.frames.planning import require_same_videos
from features.geometry import Geometry
from features.hardware import allowed_cpus
from features.video.finding import Video
from features.video.pictures import Pixels
from features.video.reader import ReaderPool, SegmentFailure
from features.video.sampling import Sampling, stored_sampling
from features.video.videos import Videos
from storage.cache.failures import Failure
from storage.cache.file_digests import FileDigests
from storage.cache.identity import FeatureSet
from storage.cache.index import SetIndex
from storage.cache.items import Segment
from storage.cache.reader import Cache
from storage.errors import PipelineError
from storage.progress import Progress

_SHORTER_SIDE = Geometry(resize=90)
_QUALITY = 70
_MOST_DECODERS = 8
_SEGMENTS_IN_A_STRETCH = 12


@dataclass(frozen=True)
class Thumbnail:
    time_s: float
    jpeg: bytes


Thumbnails = Mapping[Segment, Sequence[Thumbnail] | Failure]
"""For each segment its five frames, or why it has none."""


@dataclass(frozen=True)
class Footage:
    """The videos of a report. `extracted` is the set of a cache whose frames they are meant to show, if any."""

    videos: Videos
    extracted: SetIndex | None

    def locate(self, ids: Iterable[str]) -> dict[str, Video | str]:
        """Each id's video, or why it has none to read."""
        located = self.videos.find(ids)
        if self.extracted is not None:
            present = {video_id: video for video_id, video in located.items() if not isinstance(video, str)}
            require_same_videos(present, self.extracted, FileDigests(self.extracted.root))
        return located


def footage_to_show(
    folder: str | Path | None,
    *,
    frame_rate: float | None,
    sampling: Sampling,
    cache: str | Path | Cache | None,
    visual_features: str | None,
) -> Footage | None:
    """The videos, sampled as the visual set of `cache` was, or without a cache by `sampling`."""
    if folder is None:
        if cache is not None:
            raise PipelineError("A cache holds no pictures, only the times of its frames. Give --videos too.")
        return None
    if cache is None:
        return Footage(Videos(folder, frame_rate, sampling), extracted=None)
    opened = cache if isinstance(cache, Cache) else Cache(cache)
    features = opened.select("visual", visual_features)
    decoded = [part for part in features.stored if part.encoder.decodes_videos]
    videos = Videos(folder, frame_rate, _sampling_of(decoded, name=features.digest, given=sampling))
    return Footage(videos, extracted=SetIndex(opened.path, decoded[0]))


def _sampling_of(decoded: Sequence[FeatureSet], *, name: str, given: Sampling) -> Sampling:
    """That of the `decoded` parts of the set `name`. Only the default, as `given`, may differ from it."""
    samplings = set()
    for part in decoded:
        settings = part.encoder.settings.get("sampling")
        if settings:
            samplings.add(stored_sampling(settings))
    if len(samplings) != 1:
        raise PipelineError(f"Set {name} has no one sampling of frames. Give other --visual-features.")
    [known] = samplings
    if given not in (Sampling(), Sampling(known.mode, known.seed)):
        raise PipelineError(
            f"Set {name} has sampling '{known.mode}' with seed {known.seed}. Leave out --sampling and --sampling-seed."
        )
    return known


def read_thumbnails(
    segments: Mapping[str, Sequence[Segment]],
    located: Mapping[str, Video | str],
    sampling: Sampling,
    progress: Progress,
) -> Thumbnails:
    """Both mappings are by the video's id. Several videos, or several stretches of a long one, are decoded at once."""
    stretches = []
    for of_video in segments.values():
        for start in range(0, len(of_video), _SEGMENTS_IN_A_STRETCH):
            stretches.append(of_video[start : start + _SEGMENTS_IN_A_STRETCH])
    readers = ReaderPool()

    def read_stretch(stretch: Sequence[Segment]) -> Thumbnails:
        video = located[stretch[0].video]
        if isinstance(video, str):  # It says why there is no video to read.
            return {segment: Failure.of(segment, video) for segment in stretch}
        pictures: dict[Segment, Sequence[Thumbnail] | Failure] = {}
        with readers.borrow() as reader:
            for result in reader.read(video, stretch, sampling=sampling, geometries=[_SHORTER_SIDE]):
                if isinstance(result, SegmentFailure):
                    pictures[result.segment] = Failure.of(result.segment, result.reason)
                else:
                    frames = zip(result.times_s, result.frames, strict=True)
                    pictures[result.segment] = [Thumbnail(time_s, _jpeg(pixels)) for time_s, pixels in frames]
        return pictures

    found: dict[Segment, Sequence[Thumbnail] | Failure] = {}
    thread_count = min(allowed_cpus(), _MOST_DECODERS)  # The threads only wait for their decoders.
    with closing(readers), ThreadPoolExecutor(thread_count) as threads:
        try:
            for done, thumbnails in enumerate(threads.map(read_stretch, stretches), 1):
                found |= thumbnails
                progress("reading videos", done, len(stretches))
        finally:
            threads.shutdown(cancel_futures=True)  # After Ctrl-C, no further video is begun.
    return found


def _jpeg(pixels: Pixels) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=_QUALITY, optimize=True)
    return file.getvalue()
