"""Compare the segments of a corpus with a set, by the content of their videos."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Self

from features.extractor import Part, Plan
from features.frames.revision import find_filed_digest, memo_key
from features.video.reader import ReaderPool
from features.video.requests import Video
from features.video.videos import Videos, segments_by_video, video_digest, video_identity
from storage.cache.failures import Failure
from storage.cache.file_digests import FileDigests
from storage.cache.index import SetIndex
from storage.cache.items import segment_key
from storage.document import Document
from storage.errors import name_some, warn
from storage.progress import Progress

_HASHING_THREADS = 8


@dataclass(frozen=True)
class Content:
    """A video's `digest`, and the `identity` of the files that had it. Both are empty until it has been read.

    `filed` is the digest that its vectors are filed under, where that is known.
    """

    id: str
    video: Video
    identity: str = ""
    digest: str = ""
    filed: str = ""

    def learnt(self) -> dict[str, str]:
        """What the cache's `FileDigests` should remember of it."""
        filed = dict.fromkeys(map(memo_key, (self.digest, self.filed)), self.filed) if self.filed else {}
        return {self.identity: self.digest} | filed

    def current(self, digests: FileDigests | None = None) -> Self | str:
        """As it is now, or why that cannot be told. It is read only if its files are new."""
        try:
            identity = video_identity(self.video)
            known = self.digest if identity == self.identity else digests and digests.recall(identity)
            digest = known or video_digest(self.video)
            filed = (digests and digests.recall(memo_key(digest))) or ""
            return replace(self, identity=identity, digest=digest, filed=filed)
        except OSError as error:
            return f"{self.video.path} cannot be read ({error.strerror or error}); check the file and its permissions"


def plan_segments(
    documents: Sequence[Document], videos: Videos, index: SetIndex, digests: FileDigests, progress: Progress
) -> Plan:
    """A video that is no longer at hand keeps the vectors that it has."""
    by_video = segments_by_video(documents)
    plan = Plan(subjects={segment for segments in by_video.values() for segment in segments})
    replaced, revised = list[str](), list[str]()
    for id, content in _contents(videos.find(by_video), index, digests, progress).items():
        wanted, before = by_video[id], index.video_digest(id)
        digest = before if isinstance(content, str) else content.filed or content.digest
        if before not in (None, digest) and not isinstance(content, str):
            (revised if before == content.digest else replaced).append(id)
        missing = [segment for segment in wanted if not digest or segment_key(segment, digest) not in index.places]
        plan.cached += len(wanted) - len(missing)
        if isinstance(content, str):
            plan.failures += [Failure.of(segment, content) for segment in missing]
            continue
        # Content with no vector yet may be a broken download, which must not hide the vectors that the id has.
        if len(missing) < len(wanted) or revised[-1:] == [id]:
            plan.contents[id] = content.filed or content.digest
        if missing:
            plan.missing.append(Part(missing, content))
            plan.reads.append(content.video.path)
    if replaced:
        warn(
            f"{len(replaced)} of the videos changed since they were extracted ({name_some(replaced)}). "
            "The cache serves their new content as soon as some of it is encoded."
        )
    if revised:
        digests_of = {id: index.video_digest(id) or "" for id in sorted(index.videos)}
        unseen = [id for id, digest in digests_of.items() if not digests.recall(memo_key(digest))]
        others = f" Extract with the set's other videos too, to check them ({name_some(unseen)})." if unseen else ""
        warn(
            f"{len(revised)} of the videos were extracted by an earlier release, which took other frames than a player "
            f"shows, and are extracted again: {', '.join(revised)}.{others}"
        )
    return plan


def _contents(
    videos: Mapping[str, Video | str], index: SetIndex, digests: FileDigests, progress: Progress
) -> dict[str, Content | str]:
    """Nothing of a new id can be cached, so its reading is left to its worker."""
    found = {id: video if isinstance(video, str) else Content(id, video) for id, video in videos.items()}
    known = [each for id, each in found.items() if isinstance(each, Content) and index.video_digest(id)]
    pool, readers = ThreadPoolExecutor(_HASHING_THREADS), ReaderPool()

    def compared(each: Content) -> Content | str:
        now = each.current(digests)
        if isinstance(now, str) or now.filed:
            return now
        return replace(now, filed=find_filed_digest(now.video, now.digest, readers) or "")

    try:
        for done, content in enumerate(pool.map(compared, known), 1):
            found[known[done - 1].id] = content
            if isinstance(content, Content) and not all(map(digests.recall, content.learnt())):
                for identity, digest in content.learnt().items():
                    digests.remember(identity, digest)
                progress("comparing videos", done, len(known))
    finally:
        pool.shutdown(cancel_futures=True)
        readers.close()
    return found
