"""Compare a corpus with a cache: what is there, what must be computed, and what cannot be."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from features.video.finding import find_videos
from storage.cache.failures import Failure
from storage.cache.file_digests import FileDigests
from storage.cache.index import SetIndex
from storage.cache.items import Segment, segment_key, segments_of, words_key
from storage.document import Document
from storage.errors import name_some, warn
from storage.progress import Progress
from workflows.extract.fingerprints import unreadable, video_digest, video_identity
from workflows.extract.job import Fingerprint
from workflows.extract.text_task import Text
from workflows.extract.video_task import VideoTask

_HASHING_THREADS = 8


@dataclass(kw_only=True)
class Plan:
    """For one set. `subjects` are the document ids or segments asked for; `contents` the digests of cached videos."""

    subjects: Collection[str | Segment]
    cached: int = 0
    texts: list[Text] = field(default_factory=list)
    videos: list[VideoTask] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    contents: dict[str, str] = field(default_factory=dict)

    @property
    def missing(self) -> int:
        return sum(len(text.ids) for text in self.texts) + sum(map(len, self.videos))


def plan_text(documents: Sequence[Document], index: SetIndex) -> Plan:
    plan = Plan(subjects={document.id for document in documents})
    missing: dict[str, Text] = {}
    for document in documents:
        key = words_key(document.words)
        if key in index.places:
            plan.cached += 1
        else:
            missing.setdefault(key, Text([], document.words)).ids.append(document.id)
    plan.texts = list(missing.values())
    return plan


def distinct_segments(documents: Sequence[Document]) -> set[Segment]:
    return {segment for document in documents for segment in segments_of(document) if segment}


def plan_video(
    segments: Collection[Segment],
    index: SetIndex,
    *,
    folder: Path,
    frame_rate: float | None,
    digests: FileDigests,
    progress: Progress,
) -> Plan:
    """A video that is no longer at hand keeps the vectors that it has."""
    by_video: dict[str, list[Segment]] = defaultdict(list)
    for segment in sorted(segments):
        by_video[segment.video].append(segment)
    paths = find_videos(folder, by_video)
    found = _look_at(paths, index, frame_rate, digests, progress)

    plan, replaced = Plan(subjects=segments), []
    for video, wanted in by_video.items():
        state = found.get(video, f"no video has this id under {folder}; put it there and run again")
        digest = before = index.video_digest(video)
        if isinstance(state, Fingerprint):
            digest = state.digest
            if before not in (None, digest):
                replaced.append(video)
        missing = [segment for segment in wanted if not digest or segment_key(segment, digest) not in index.places]
        plan.cached += len(wanted) - len(missing)
        # Content with no vector yet may be a broken download, which must not hide the vectors that the id has.
        if isinstance(state, Fingerprint) and len(missing) < len(wanted):
            plan.contents[video] = state.digest
        if isinstance(state, str):
            plan.failures += [Failure.of(segment, state) for segment in missing]
        elif missing:
            plan.videos.append(VideoTask(video=video, path=paths[video], segments=missing, fingerprint=state))
    # Longest first, so that the workers end together.
    plan.videos.sort(key=len, reverse=True)
    if replaced:
        warn(
            f"{len(replaced)} of the videos changed since they were extracted ({name_some(replaced)}). "
            "The cache serves their new content as soon as some of it is encoded."
        )
    return plan


def _look_at(
    paths: Mapping[str, Path], index: SetIndex, frame_rate: float | None, digests: FileDigests, progress: Progress
) -> dict[str, Fingerprint | str | None]:
    """Each video's fingerprint, or why it is of no use. None for a new id: nothing of it can be cached."""
    found: dict[str, Fingerprint | str | None] = {}
    unread: dict[str, str] = {}
    for video, path in paths.items():
        try:
            if frame_rate is None and path.is_dir():
                found[video] = f"{path} is a folder of pictures; give its pictures a second with --frame-rate"
            elif index.video_digest(video) is None:
                found[video] = None
            elif digest := digests.recall(identity := video_identity(path, frame_rate)):
                found[video] = Fingerprint(identity, digest)
            else:
                unread[video] = identity
        except OSError as error:
            found[video] = unreadable(path, error)

    pool = ThreadPoolExecutor(_HASHING_THREADS)
    try:
        readings = {video: pool.submit(video_digest, paths[video], frame_rate) for video in unread}
        for done, (video, reading) in enumerate(readings.items(), 1):
            try:
                found[video] = Fingerprint(unread[video], reading.result())
                digests.remember(unread[video], reading.result())
            except OSError as error:
                found[video] = unreadable(paths[video], error)
            progress("comparing videos", done, len(readings))
    finally:
        pool.shutdown(cancel_futures=True)
    return found
