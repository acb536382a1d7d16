"""The missing segments of one video, which is opened once. A segment is encoded while the next is decoded."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from features.video.reader import SegmentFailure, SegmentFrames
from storage.cache.failures import Failure
from storage.cache.identity import FRAMES_PER_SEGMENT, Modality
from storage.cache.items import Segment
from storage.cache.shards import Item
from storage.errors import PipelineError
from workflows.extract.fingerprints import unreadable, video_digest, video_identity
from workflows.extract.job import Fingerprint, Outcome
from workflows.extract.session import Session
from workflows.extract.text_task import NOT_FINITE, encoder_failed

_COMMIT_EVERY_S = 6.0


@dataclass(frozen=True, kw_only=True)
class VideoTask:
    """`fingerprint` is None for a video that is new to the cache: its worker reads it, so the driver need not."""

    modality: ClassVar[Modality] = "visual"

    video: str
    path: Path
    segments: Sequence[Segment]
    fingerprint: Fingerprint | None

    def __len__(self) -> int:
        return len(self.segments)

    def split(self) -> list["VideoTask"]:
        return [self]

    def failed(self, reason: str) -> Outcome:
        return Outcome(failures=[Failure.of(segment, reason) for segment in self.segments])

    def run(self, session: Session) -> Outcome:
        outcome, decoding = Outcome(), session.job.decoding
        try:
            with outcome.timing("hash"):
                outcome.fingerprint = fingerprint = self._take_fingerprint(decoding.frame_rate)
        except OSError as error:
            return self.failed(unreadable(self.path, error))
        if self.fingerprint and fingerprint.digest != self.fingerprint.digest:
            return self.failed(f"{self.path} has other content on its worker than the run began with; run again")

        finished: dict[Segment, Item] = {}
        last_commit = time.monotonic()
        with session.reader(outcome) as reader:
            for result in reader.read(
                self.path,
                self.video,
                [(segment.start_s, segment.end_s) for segment in self.segments],
                sampling=decoding.sampling,
                geometry=session.vision.geometry,
                frame_rate=decoding.frame_rate,
            ):
                segment = Segment(self.video, *result.segment)
                item = self._encode(segment, result, fingerprint, session, outcome)
                if isinstance(item, Item):
                    finished[segment] = item
                else:
                    outcome.failures.append(Failure.of(segment, item))
                if session.closed:
                    break
                if time.monotonic() - last_commit > _COMMIT_EVERY_S:
                    self._commit(finished, fingerprint, session, outcome)
                    finished, last_commit = {}, time.monotonic()
        self._commit(finished, fingerprint, session, outcome)
        return outcome

    def _take_fingerprint(self, frame_rate: float | None) -> Fingerprint:
        identity = video_identity(self.path, frame_rate)
        if self.fingerprint and self.fingerprint.identity == identity:
            return self.fingerprint
        return Fingerprint(identity, video_digest(self.path, frame_rate))

    @staticmethod
    def _encode(
        segment: Segment,
        decoded: SegmentFrames | SegmentFailure,
        fingerprint: Fingerprint,
        session: Session,
        outcome: Outcome,
    ) -> Item | str:
        """A segment's item, or the reason why it has none."""
        if isinstance(decoded, SegmentFailure):
            return decoded.reason
        try:
            with session.encoding(outcome):
                vectors = session.vision.encode(decoded.frames)
        except PipelineError:
            raise
        except Exception as error:
            return encoder_failed(error)
        if not np.isfinite(vectors).all():
            return NOT_FINITE
        outcome.clamped += decoded.clamped
        return Item.of_segment(
            segment, fingerprint.digest, vectors, frame_times_s=decoded.times_s, decoder=decoded.decoder
        )

    def _commit(self, items: dict[Segment, Item], fingerprint: Fingerprint, session: Session, outcome: Outcome) -> None:
        """Vectors are filed under the video's digest, so they are dropped if it was written to meanwhile."""
        try:
            unchanged = video_identity(self.path, session.job.decoding.frame_rate) == fingerprint.identity
        except OSError:
            unchanged = False
        if unchanged:
            session.commit("visual", list(items.values()), outcome)
            outcome.computed += len(items)
            outcome.units += len(items) * FRAMES_PER_SEGMENT
        else:
            reason = f"{self.path} changed while it was being read; run again"
            outcome.failures += [Failure.of(segment, reason) for segment in items]
