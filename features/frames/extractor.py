"""The segments of videos as items. A job is one video, which is decoded once for all the sets that lack some of it."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from features.encoding_queue import Answer, EncodingQueue, Submit
from features.extractor import Compute, Context, Outcome, Part, Plan
from features.frames.planning import Content, plan_segments
from features.geometry import Geometry
from features.video.reader import ReaderPool, SegmentFailure, SegmentFrames
from features.video.sampling import Sampling
from features.video.videos import Videos, video_identity
from storage.cache.file_digests import FileDigests
from storage.cache.identity import FRAMES_PER_SEGMENT, FeatureSet
from storage.cache.index import SetIndex
from storage.cache.items import Segment
from storage.cache.revised_videos import filed_digest
from storage.cache.shards import Item
from storage.document import Document
from storage.progress import Progress

_COMMIT_EVERY_S = 6.0
_CLAMPED = (
    "{count} of the segments end up to a second after their video ({names}). "
    "Its last frame stands in for what is missing."
)


class FrameExtractor:
    """The source of a part is a video's `Content`, and its subjects are the segments that the set lacks."""

    subjects_name = "segments"
    needs_encoder = True

    def __init__(self, videos: Videos, *, overwrite: bool = False) -> None:
        """`overwrite` lets a video take the place of another that the cache holds under its id."""
        self.videos = videos
        self._overwrite = overwrite

    def plan(self, documents: Sequence[Document], index: SetIndex, digests: FileDigests, progress: Progress) -> Plan:
        return plan_segments(documents, self.videos, index, digests, progress, overwrite=self._overwrite)

    def jobs(self, parts: Sequence[Part], features: FeatureSet, *, on_gpu: bool) -> list[list[Part]]:
        """Longest first, so that the workers end together."""
        return [[part] for part in sorted(parts, key=lambda part: len(part.subjects), reverse=True)]

    @contextmanager
    def start(self, context: Context) -> Iterator[Compute]:
        encoder = context.load()
        assert encoder.geometry is not None
        queue = EncodingQueue(encoder, context, shape_of=lambda frame: (encoder.width,))
        segments_in_a_batch = max(1, encoder.batch_frames(context.device) // FRAMES_PER_SEGMENT)
        readers = ReaderPool(decoder=self.videos.decoder, deadline_s=context.deadline_s)
        with closing(readers), queue.in_batches(segments_in_a_batch) as submit:
            yield FrameEncoding(
                context=context,
                readers=readers,
                sampling=self.videos.sampling,
                geometry=encoder.geometry,
                submit=submit,
                most_in_flight=2 * segments_in_a_batch,  # So that decoding goes on while a batch is encoded.
            )


@dataclass(frozen=True, kw_only=True)
class FrameEncoding:
    """What a worker's jobs for one set share. Calling it does a job for that set alone."""

    context: Context
    readers: ReaderPool
    sampling: Sampling
    geometry: Geometry
    submit: Submit
    most_in_flight: int

    def __call__(self, parts: Sequence[Part], outcome: Outcome) -> None:
        encode_video([VideoShare(self, parts, outcome)])


class VideoShare(NamedTuple):
    """What one set lacks of a video, and what came of it."""

    encoding: FrameEncoding
    parts: Sequence[Part]
    outcome: Outcome


def encode_video(shares: Sequence[VideoShare]) -> None:
    """Do one job. Its sets all have the same sampling, and the time to read the video is booked to the first."""
    first = shares[0]
    with first.outcome.timing("hash"):
        content = first.parts[0].source.current(FileDigests(None))

    sets = []
    for encoding, [part], outcome in shares:
        planned: Content = part.source
        if isinstance(content, str):
            outcome.fail(part.subjects, content)
        elif planned.digest and planned.digest != content.digest:
            reason = f"{content.video.path} has other content on its worker than the run began with; run again"
            outcome.fail(part.subjects, reason)
        else:
            sets.append(_VideoInSet(encoding, content, part, outcome))
    if not sets:
        return

    segments = sorted({segment for video_in_set in sets for segment in video_in_set.lacking})
    geometries = [video_in_set.encoding.geometry for video_in_set in sets]
    with first.encoding.readers.borrow() as reader:
        cpu_before_s = reader.cpu_s
        for decoded in reader.read(content.video, segments, sampling=first.encoding.sampling, geometries=geometries):
            for video_in_set in sets:
                video_in_set.take(decoded)
        first.outcome.spent_s["decode"] += reader.cpu_s - cpu_before_s
    for video_in_set in sets:
        video_in_set.finish()


class _InFlight(NamedTuple):
    """A segment whose distinct frames are with the encoder. `frame_rows` says which of them each of the five is."""

    decoded: SegmentFrames
    frame_rows: NDArray[np.intp]
    answer: Future[Answer]


class _VideoInSet:
    """Leads the decoded segments that a set lacks through its encoder, and into its shards."""

    def __init__(self, encoding: FrameEncoding, content: Content, part: Part, outcome: Outcome) -> None:
        self.encoding = encoding
        self.lacking = {subject for subject in part.subjects if isinstance(subject, Segment)}
        self._outcome = outcome
        self._shards = _VideoShards(content, encoding.context, outcome)
        self._in_flight: deque[_InFlight] = deque()

    def take(self, decoded: SegmentFrames | SegmentFailure) -> None:
        """Waits only while too many segments are with the encoder."""
        if decoded.segment not in self.lacking:
            return
        if isinstance(decoded, SegmentFailure):
            self._outcome.fail([decoded.segment], decoded.reason)
            return
        in_flight = self._in_flight
        in_flight.append(self._send(decoded))
        while in_flight and (in_flight[0].answer.done() or len(in_flight) > self.encoding.most_in_flight):
            self._shards.add(in_flight.popleft())

    def finish(self) -> None:
        while self._in_flight:
            self._shards.add(self._in_flight.popleft())
        self._shards.commit()

    def _send(self, decoded: SegmentFrames) -> _InFlight:
        """A still, or a frame of a short segment, may be drawn several times, and is encoded once."""
        _, distinct, frame_rows = np.unique(decoded.times_s, return_index=True, return_inverse=True)
        frames = decoded.by_geometry[self.encoding.geometry]
        return _InFlight(decoded, frame_rows, self.encoding.submit([frames[row] for row in distinct], self._outcome))


class _VideoShards:
    """The encoded segments of one video, committed every few seconds."""

    def __init__(self, content: Content, context: Context, outcome: Outcome) -> None:
        self._content = content
        self._context = context
        self._outcome = outcome
        self._items: dict[Segment, Item] = {}
        self._committed_at = time.monotonic()

    def add(self, sent: _InFlight) -> None:
        """Waits for the segment's vectors."""
        decoded, answer = sent.decoded, sent.answer.result()
        if isinstance(answer, str):
            self._outcome.fail([decoded.segment], answer)
            return
        filed = filed_digest(self._content.digest, is_revised=decoded.is_revised)
        self._content = replace(self._content, filed=filed)
        vectors = answer[sent.frame_rows]  # [5, width]
        self._items[decoded.segment] = Item.of_segment(
            decoded.segment, filed, vectors, frame_times_s=decoded.times_s, decoder=decoded.decoder
        )
        if decoded.clamped:
            self._outcome.notes[_CLAMPED].append(self._content.id)
        if time.monotonic() - self._committed_at > _COMMIT_EVERY_S:
            self.commit()

    def commit(self) -> None:
        """Vectors are filed under the video's digest, so they are dropped if it was written to meanwhile."""
        content, outcome, items = self._content, self._outcome, self._items
        self._items = {}
        self._committed_at = time.monotonic()
        if not self._is_unchanged():
            outcome.fail(items, f"{content.video.path} changed while it was being read; run again")
        elif items:
            self._context.commit(list(items.values()), outcome)
            outcome.computed += len(items)
            outcome.units += len(items) * FRAMES_PER_SEGMENT
            outcome.contents[content.id] = content.filed
            outcome.file_digests |= content.records()

    def _is_unchanged(self) -> bool:
        try:
            return video_identity(self._content.video) == self._content.identity
        except OSError:
            return False
