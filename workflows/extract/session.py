"""What a worker keeps between the tasks of one job: its encoders, loaded once, and its decoder processes."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

import psutil

from features.video.reader import FrameReader
from storage.cache.identity import Modality
from storage.cache.shards import Item, write_shard
from storage.errors import PipelineError
from workflows.extract.job import Job, Outcome, Seat

if TYPE_CHECKING:
    from features.frames.encoder import VisionEncoder
    from features.text.encoder import TextEncoder

# A driver that is killed cannot end its sessions, so the next job on that worker does.
_ABANDONED_AFTER_S = 60.0


class Session:
    text: "TextEncoder"
    vision: "VisionEncoder"

    def __init__(self, job: Job, seat: Seat) -> None:
        self.job, self.threads = job, seat.threads
        self.closed = False
        self.idle_since = time.monotonic()
        self.running = 0
        self._encoding, self._lending = threading.Lock(), threading.Lock()
        self._idle_readers: list[FrameReader] = []
        self._decoding_s = _cpu_of_children_s()
        if features := job.sets.get("text"):
            from features.text.encoder import TextEncoder

            self.text = TextEncoder(
                seat.checkpoints["text"], layers=features.layers, precision=features.precision, device=seat.device
            )
        if features := job.sets.get("visual"):
            from features.frames.encoder import VisionEncoder

            self.vision = VisionEncoder(seat.checkpoints["visual"], precision=features.precision, device=seat.device)

    @contextmanager
    def encoding(self, outcome: Outcome) -> Iterator[None]:
        """One task encodes at a time, with all of the worker's threads, while the others decode and write."""
        import torch

        with self._encoding, outcome.timing("encode"):
            # Set here since OpenMP keeps the number for each calling thread, and since it may rise during a task.
            if self.threads and self.threads != torch.get_num_threads():
                torch.set_num_threads(self.threads)
            yield

    @contextmanager
    def reader(self, outcome: Outcome) -> Iterator[FrameReader]:
        """Lend a decoder. Decoders run beside the encoder, so what counts as their time is their CPU time."""
        decoding = self.job.decoding
        with self._lending:
            idle = self._idle_readers.pop() if self._idle_readers else None
        reader = idle or FrameReader(decoder=decoding.decoder, deadline_s=decoding.deadline_s)
        try:
            yield reader
        finally:
            with self._lending:
                before, self._decoding_s = self._decoding_s, max(self._decoding_s, _cpu_of_children_s())
                outcome.spent_s["decode"] += self._decoding_s - before
                self._idle_readers.append(reader)
            if self.closed:
                self.close()

    def commit(self, modality: Modality, items: Sequence[Item], outcome: Outcome) -> None:
        if not items:
            return
        try:
            with outcome.timing("write"):
                write_shard(self.job.cache, self.job.sets[modality], items)
        except OSError as error:
            raise PipelineError(
                f"Cannot write to the cache {self.job.cache}: {error.strerror or error}. "
                "Finished work is kept: check the free space and the permissions, then run again."
            ) from error

    def close(self) -> None:
        with self._lending:
            self.closed = True
            while self._idle_readers:
                self._idle_readers.pop().close()


_sessions: dict[str, Session] = {}
_lock = threading.Lock()


@contextmanager
def joined(job: Job, seat: Seat) -> Iterator[Session]:
    """This process's session of a job, which begins with the first call."""
    with _lock:
        if job.id not in _sessions:
            for other in list(_sessions.values()):
                if not other.running and time.monotonic() - other.idle_since > _ABANDONED_AFTER_S:
                    end_session(other.job.id)
            _sessions[job.id] = Session(job, seat)
        session = _sessions[job.id]
        session.running += 1
    try:
        yield session
    finally:
        with _lock:
            session.running -= 1
            session.idle_since = time.monotonic()


def begin_session(job: Job, seat: Seat) -> None:
    with joined(job, seat):
        pass


def set_threads(job_id: str, threads: int) -> None:
    if session := _sessions.get(job_id):
        session.threads = threads


def end_session(job_id: str) -> None:
    if session := _sessions.pop(job_id, None):
        session.close()


def _cpu_of_children_s() -> float:
    process = psutil.Process()
    ended = process.cpu_times()
    total = ended.children_user + ended.children_system
    for child in process.children():
        with suppress(psutil.Error):
            total += sum(child.cpu_times()[:2])
    return total
