"""The segments of videos as items. A job is one video, which is opened once."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from features.encoding_queue import EncodingQueue
from features.extractor import Compute, Context, Outcome, Part, Plan
from features.frames.planning import Content, plan_segments
from features.video.reader import ReaderPool, SegmentFailure, SegmentFrames
from features.video.videos import Videos, video_identity
from storage.cache.file_digests import FileDigests
from storage.cache.identity import FRAMES_PER_SEGMENT, FeatureSet
from storage.cache.index import SetIndex
from storage.cache.items import Segment
from storage.cache.revised_videos import filed_digest
from storage.cache.shards import Item, Vectors
from storage.document import Document
from storage.progress import Progress

_COMMIT_EVERY_S = 6.0
_CLAMPED = (
    "{count} of the segments end up to a second after their video ({names}). "
    "Its last frame stands in for what is missing."
)


class FrameExtractor:
    subjects_name = "segments"

    def __init__(self, videos: Videos, *, overwrite: bool = False) -> None:
        """`overwrite` lets a video take the place of another that the cache holds under its id."""
        self._videos = videos
        self._overwrite = overwrite

    def plan(self, documents: Sequence[Document], index: SetIndex, digests: FileDigests, progress: Progress) -> Plan:
        return plan_segments(documents, self._videos, index, digests, progress, overwrite=self._overwrite)

    def jobs(self, parts: Sequence[Part], features: FeatureSet, *, on_gpu: bool) -> list[list[Part]]:
        """Longest first, so that the workers end together."""
        return [[part] for part in sorted(parts, key=lambda part: -len(part.subjects))]

    @contextmanager
    def start(self, context: Context) -> Iterator[Compute]:
        def compute(parts: Sequence[Part], outcome: Outcome) -> None:
            [part] = parts
            with outcome.timing("hash"):
                content = part.source.current(FileDigests(None))
            if isinstance(content, str):
                return outcome.fail(part.subjects, content)
            if part.source.digest not in ("", content.digest):
                reason = f"{content.video.path} has other content on its worker than the run began with; run again"
                return outcome.fail(part.subjects, reason)
            shards = _Shards(content, context, outcome)
            pending: deque[tuple[SegmentFrames, NDArray[np.intp], Future[Vectors | str]]] = deque()

            def collect() -> None:
                decoded, copies, future = pending.popleft()
                shards.add(decoded, vectors if isinstance(vectors := future.result(), str) else vectors[copies])

            segments = [subject for subject in part.subjects if isinstance(subject, Segment)]
            with readers.borrow() as reader:
                before_s = reader.cpu_s
                for decoded in reader.read(content.video, segments, sampling=sampling, geometry=geometry):
                    if isinstance(decoded, SegmentFailure):
                        outcome.fail([decoded.segment], decoded.reason)
                    else:
                        # A still, a short segment or a keyframe may be drawn several times, and is encoded once.
                        _, firsts, copies = np.unique(decoded.times_s, return_index=True, return_inverse=True)
                        pending.append((decoded, copies, submit(list(decoded.frames[firsts]), outcome)))
                    while pending and (pending[0][2].done() or len(pending) > ahead):
                        collect()
                outcome.spent_s["decode"] += reader.cpu_s - before_s
            while pending:
                collect()
            return shards.commit()

        readers = ReaderPool(decoder=self._videos.decoder, deadline_s=context.deadline_s)
        encoder = context.load()
        assert encoder.geometry is not None
        sampling, geometry = self._videos.sampling, encoder.geometry
        queue = EncodingQueue(encoder, context, shape_of=lambda frame: (encoder.width,))
        batch = max(1, encoder.batch_frames(context.device) // FRAMES_PER_SEGMENT)
        ahead = 2 * batch  # So that a job goes on decoding while its last segments are encoded.
        with closing(readers), queue.in_batches(batch) as submit:
            yield compute


@dataclass
class _Shards:
    """The encoded segments of one video, committed every few seconds."""

    content: Content
    context: Context
    outcome: Outcome

    def __post_init__(self) -> None:
        self._items: dict[Segment, Item] = {}
        self._last_commit = time.monotonic()

    def add(self, decoded: SegmentFrames, vectors: Vectors | str) -> None:
        segment = decoded.segment
        if isinstance(vectors, str):
            self.outcome.fail([segment], vectors)
            return
        self.content = replace(self.content, filed=filed_digest(self.content.digest, is_revised=decoded.is_revised))
        self._items[segment] = Item.of_segment(
            segment, self.content.filed, vectors, frame_times_s=decoded.times_s, decoder=decoded.decoder
        )
        if decoded.clamped:
            self.outcome.notes[_CLAMPED].append(segment.video)
        if time.monotonic() - self._last_commit > _COMMIT_EVERY_S:
            self.commit()

    def commit(self) -> None:
        """Vectors are filed under the video's digest, so they are dropped if it was written to meanwhile."""
        content, outcome, items, identity = self.content, self.outcome, self._items, None
        self._items, self._last_commit = {}, time.monotonic()
        with suppress(OSError):
            identity = video_identity(content.video)
        if identity != content.identity:
            outcome.fail(items, f"{content.video.path} changed while it was being read; run again")
        elif items:
            self.context.commit(list(items.values()), outcome)
            outcome.computed += len(items)
            outcome.units += len(items) * FRAMES_PER_SEGMENT
            outcome.contents[content.id] = content.filed
            outcome.file_digests |= content.records()
