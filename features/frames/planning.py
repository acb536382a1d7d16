"""Compare the segments of a corpus with a feature set, by the content of their videos."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

from features.extractor import Part, Plan
from features.video.errors import TimestampsRestart, VideoError
from features.video.finding import Video
from features.video.reader import ReaderPool
from features.video.videos import Videos, segments_by_video, video_digest, video_identity
from storage.cache.failures import Failure
from storage.cache.file_digests import FileDigests
from storage.cache.index import SetIndex
from storage.cache.items import Segment, segment_key
from storage.cache.revised_videos import (
    filed_digest,
    filing_records,
    is_same_video,
    recall_filed_digest,
    supersedes,
    warn_of_revised,
)
from storage.cache.video_ids import other_videos
from storage.document import Document
from storage.errors import PipelineError, name_some, warn
from storage.progress import Progress, silent

_READING_THREADS = 8


@dataclass(frozen=True)
class Content:
    """A video, the `digest` of its bytes, and the `identity` that its files had then. Both are empty until it is read.

    `filed` is the digest that its vectors are filed under, where that is known.
    """

    id: str
    video: Video
    identity: str = ""
    digest: str = ""
    filed: str = ""

    def current(self, digests: FileDigests) -> "Content | str":
        """As it is now, or why that cannot be told. The video is read only if its files are new."""
        try:
            identity = video_identity(self.video)
            if identity == self.identity:
                return self
            digest = digests.recall(identity) or video_digest(self.video)
        except OSError as error:
            return f"{self.video.path} cannot be read ({error.strerror or error}); check the file and its permissions"
        return Content(self.id, self.video, identity, digest, filed=recall_filed_digest(digests, digest) or "")

    def records(self) -> dict[str, str]:
        """What the cache's `FileDigests` should remember of it."""
        records = {self.identity: self.digest}
        if self.filed:
            records |= filing_records(self.digest, self.filed)
        return records


def plan_segments(
    documents: Sequence[Document],
    videos: Videos,
    index: SetIndex,
    digests: FileDigests,
    progress: Progress,
    *,
    overwrite: bool,
) -> Plan:
    """Which segments the set lacks. A video that is no longer at hand keeps the vectors that it has."""
    segments = segments_by_video(documents)
    found = videos.find(segments)
    in_use = index.videos_in_use([id for id, video in found.items() if isinstance(video, Video)])
    contents = _read_known_videos(found, index, in_use, digests, progress)

    replaced = _replaced_videos(contents, in_use)
    if replaced and not overwrite:
        raise _refusal(index, replaced)
    if replaced:
        warn(
            f"{len(replaced)} of the videos changed since they were extracted ({name_some(replaced)}). "
            "The cache serves their new content as soon as some of it is encoded."
        )

    plan = Plan(subjects={segment for of_video in segments.values() for segment in of_video})
    revised = []
    for id, content in contents.items():
        former_digest = index.video_digest(id)
        if former_digest:
            plan.former_contents[id] = former_digest
        if isinstance(content, str):
            missing = _missing_segments(segments[id], former_digest, index)
            plan.failures += [Failure.of(segment, content) for segment in missing]
            plan.cached += len(segments[id]) - len(missing)
            continue
        _plan_video(plan, content, segments[id], index)
        if id in in_use and supersedes(content.filed, in_use[id]):
            revised.append(id)
            plan.contents[id] = content.filed  # Its older vectors must stop serving, even if it now fails.
    if revised:
        warn_of_revised(revised, index.videos(), digests)
    return plan


def _plan_video(plan: Plan, content: Content, segments: Sequence[Segment], index: SetIndex) -> None:
    digest = content.filed or content.digest
    missing = _missing_segments(segments, digest, index)
    plan.cached += len(segments) - len(missing)
    if missing:
        plan.missing.append(Part(missing, content))
        plan.reads.append(content.video.path)
    # Content with no vector yet may be a broken download, which must not hide the vectors that the id has.
    if len(missing) < len(segments):
        plan.contents[content.id] = digest


def require_same_videos(videos: Mapping[str, Video], index: SetIndex, digests: FileDigests) -> None:
    """For a job that extracts nothing: refuse videos whose ids stand for other content in the cache."""
    in_use = index.videos_in_use(videos)
    known = [Content(id, videos[id]) for id in in_use]
    contents = dict(_read_all(known, lambda content: content.current(digests), digests, silent))
    replaced = _replaced_videos(contents, in_use)
    if replaced:
        raise _refusal(index, replaced)


def _read_known_videos(
    found: Mapping[str, Video | str],
    index: SetIndex,
    in_use: Mapping[str, str],
    digests: FileDigests,
    progress: Progress,
) -> dict[str, Content | str]:
    """Each id's content, or why it has none. Nothing of a new id can be cached, so its worker will read it."""
    contents: dict[str, Content | str] = {}
    known = []
    for id, video in found.items():
        if isinstance(video, str):
            contents[id] = video
            continue
        contents[id] = Content(id, video)
        if id in in_use or index.video_digest(id):
            known.append(Content(id, video))
    with closing(ReaderPool()) as readers:
        read = partial(_with_filed_digest, digests=digests, readers=readers)
        contents.update(_read_all(known, read, digests, progress))
    return contents


def _read_all(
    contents: Sequence[Content], read: Callable[[Content], Content | str], digests: FileDigests, progress: Progress
) -> Iterator[tuple[str, Content | str]]:
    """Read several videos at a time, and remember their digests. Progress is shown only for those that are new."""
    pool = ThreadPoolExecutor(_READING_THREADS)
    try:
        for done, (unread, content) in enumerate(zip(contents, pool.map(read, contents), strict=True), 1):
            if isinstance(content, Content) and not all(digests.recall(key) for key in content.records()):
                digests.remember(content.records())
                progress("comparing videos", done, len(contents))
            yield unread.id, content
    finally:
        pool.shutdown(cancel_futures=True)


def _with_filed_digest(unread: Content, *, digests: FileDigests, readers: ReaderPool) -> Content | str:
    """Read a video's digest, and open it, if nobody has yet, to learn what its vectors are filed under."""
    content = unread.current(digests)
    if isinstance(content, str) or content.filed:
        return content
    if content.video.path.is_dir():
        return replace(content, filed=content.digest)
    try:
        with readers.borrow() as reader:
            is_revised = reader.timeline(content.video).is_revised
    except TimestampsRestart:
        is_revised = True  # A cache may hold vectors of it, and they are wrong.
    except VideoError:
        return content  # Its worker will say what is wrong with it.
    return replace(content, filed=filed_digest(content.digest, is_revised=is_revised))


def _replaced_videos(contents: Mapping[str, Content | str], in_use: Mapping[str, str]) -> list[str]:
    replaced = []
    for id, digest in in_use.items():
        content = contents[id]
        if isinstance(content, Content) and not is_same_video(content.digest, digest):
            replaced.append(id)
    return sorted(replaced)


def _refusal(index: SetIndex, replaced: Sequence[str]) -> PipelineError:
    assert index.root is not None  # An index of no cache has no video in use.
    return other_videos(index.root, replaced, how_to_replace="run `pipeline extract` with --overwrite")


def _missing_segments(segments: Sequence[Segment], digest: str | None, index: SetIndex) -> list[Segment]:
    if not digest:
        return list(segments)
    return [segment for segment in segments if segment_key(segment, digest) not in index.places]
