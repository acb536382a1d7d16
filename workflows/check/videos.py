"""Which steps have a video that is long enough for them, told from the files' timelines without decoding a frame."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from features.video.errors import VideoError
from features.video.finding import Video, find_videos
from features.video.reader import FrameReader
from features.video.sampling import Sampling
from features.video.timeline import Timeline
from features.video.videos import Videos
from storage.cache.items import Segment, segments_of
from storage.document import Document
from storage.progress import Progress


@dataclass(frozen=True, kw_only=True)
class VideoFault:
    """Why some `steps` of a video would get no vector."""

    video: str
    path: str
    steps: int
    reason: str


@dataclass(frozen=True, kw_only=True)
class VideoCheck:
    """`short` videos end before a segment does; `unusable` lists every other reason why `extract` would fail."""

    found: int
    steps: int
    steps_with_video: int
    missing: tuple[str, ...]
    short: tuple[VideoFault, ...]
    unusable: tuple[VideoFault, ...]


def check_videos(documents: Sequence[Document], videos: Videos, progress: Progress) -> VideoCheck:
    steps: dict[str, Counter[Segment]] = defaultdict(Counter)
    for document in documents:
        for segment in filter(None, segments_of(document)):
            steps[segment.video][segment] += 1
    paths = find_videos(Path(videos.folder).expanduser(), steps)
    short: list[VideoFault] = []
    unusable: list[VideoFault] = []
    with FrameReader() as reader:
        for done, (video, path) in enumerate(sorted(paths.items()), 1):
            try:
                timeline = reader.timeline(Video(path.absolute(), videos.frame_rate))
            except VideoError as error:
                unusable.append(VideoFault(video=video, path=str(path), steps=steps[video].total(), reason=str(error)))
            else:
                for is_short, reasons in _refused(steps[video], timeline).items():
                    lost = sum(steps[video][segment] for segment in reasons)
                    reason = reasons[max(reasons, key=lambda segment: segment.end_s)]
                    (short if is_short else unusable).append(
                        VideoFault(video=video, path=str(path), steps=lost, reason=reason)
                    )
            progress("checking videos", done, len(paths))
    return VideoCheck(
        found=len(paths),
        steps=sum(len(document.sentences) for document in documents),
        steps_with_video=sum(steps[video].total() for video in paths) - sum(each.steps for each in (*short, *unusable)),
        missing=tuple(sorted(steps.keys() - paths.keys())),
        short=tuple(short),
        unusable=tuple(unusable),
    )


def _refused(segments: Iterable[Segment], timeline: Timeline) -> dict[bool, dict[Segment, str]]:
    """The reason for each segment that gets no frames, apart for those that end after the video."""
    refused: dict[bool, dict[Segment, str]] = defaultdict(dict)
    for segment in segments:
        try:
            Sampling().choose_frames(segment, timeline)
        except VideoError as error:
            is_short = segment.start_s <= segment.end_s and segment.end_s > timeline.duration_s
            refused[is_short][segment] = str(error)
    return refused
