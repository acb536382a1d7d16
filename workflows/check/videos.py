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
    steps_by_video: dict[str, Counter[Segment]] = defaultdict(Counter)
    for document in documents:
        for segment in segments_of(document):
            if segment:
                steps_by_video[segment.video][segment] += 1
    paths = find_videos(Path(videos.folder).expanduser(), steps_by_video)

    short: list[VideoFault] = []
    unusable: list[VideoFault] = []
    with FrameReader() as reader:
        for done, (video, path) in enumerate(sorted(paths.items()), 1):
            steps = steps_by_video[video]
            try:
                timeline = reader.timeline(Video(path.absolute(), videos.frame_rate))
            except VideoError as error:
                unusable.append(VideoFault(video=video, path=str(path), steps=steps.total(), reason=str(error)))
            else:
                past_the_end, others = _refused_segments(steps, timeline)
                if past_the_end:
                    short.append(_fault(path, past_the_end, steps))
                if others:
                    unusable.append(_fault(path, others, steps))
            progress("checking videos", done, len(paths))

    steps_of_found = sum(steps_by_video[video].total() for video in paths)
    steps_lost = sum(fault.steps for fault in short + unusable)
    return VideoCheck(
        found=len(paths),
        steps=sum(len(document.sentences) for document in documents),
        steps_with_video=steps_of_found - steps_lost,
        missing=tuple(sorted(steps_by_video.keys() - paths.keys())),
        short=tuple(short),
        unusable=tuple(unusable),
    )


def _refused_segments(segments: Iterable[Segment], timeline: Timeline) -> tuple[dict[Segment, str], dict[Segment, str]]:
    """Why segments get no frames: first for those that end after the video, then for all others."""
    past_the_end = {}
    others = {}
    for segment in segments:
        try:
            Sampling().choose_frames(segment, timeline)
        except VideoError as error:
            if segment.start_s <= segment.end_s and segment.end_s > timeline.duration_s:
                past_the_end[segment] = str(error)
            else:
                others[segment] = str(error)
    return past_the_end, others


def _fault(path: Path, reasons: dict[Segment, str], steps: Counter[Segment]) -> VideoFault:
    """One fault for several segments of a video, with the reason of the last."""
    last = max(reasons, key=lambda segment: segment.end_s)
    lost = sum(steps[segment] for segment in reasons)
    return VideoFault(video=last.video, path=str(path), steps=lost, reason=reasons[last])
