"""The executor on Dask: admit each worker whenever it joins, and hand out jobs until each has a result."""

import time
import uuid
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any, Self

from distributed import Client

from storage.cache.remote import Location
from storage.errors import PipelineError, warn
from workflows.executor import remote
from workflows.executor.budget import jobs_at_once, threads_each
from workflows.executor.executor import Device, Job, Key, Result, WorkerDied, Workload
from workflows.executor.pool import Answer, PoolWorker, WorkerPool
from workflows.executor.stalls import StallWatch

_INSPECT, _SET_UP = "inspect", "set up"
_ATTEMPTS = 2  # A worker may die of something other than its job, but hardly twice.
_SLOW_INSPECTION_S = 60.0  # How long fit workers wait for a slow one.
_DEATHS_BEFORE_READY = 3
_UNCOUNTED_JOBS = 8


@dataclass(frozen=True)
class _Attempt:
    """A job that has been on a dying worker runs alone from then on, so that the next death is surely its own."""

    key: Any
    job: Job
    losses: int = 0
    started_at: float = 0.0


@dataclass(kw_only=True)
class _Admitted:
    device: Device
    assignment: remote.Assignment
    slots: int
    is_ready: bool = False


class DaskExecutor:
    """`threads` is given for an embedded cluster, whose workers are all alike and share this machine's CPUs."""

    def __init__(self, client: Client, workload: Workload, *, device: str, threads: int | None) -> None:
        self._pool, self._workload, self._device, self._threads = WorkerPool(client), workload, device, threads
        self._stalls = StallWatch(self._pool.address, expects_answers=workload.streaming)
        self._admitted: dict[PoolWorker, _Admitted] = {}
        self._refused: set[PoolWorker] = set()
        self._dead: set[PoolWorker] = set()
        self._setup: Job | None = None
        self._started = 0

    def __enter__(self) -> Self:
        self._show_backlog(waiting=1)
        return self

    def __exit__(self, error: object, *details: object) -> None:
        self._pool.show_backlog(0)
        for worker in self._pool.workers.values():
            self._pool.withdraw(worker)
        if not self._threads:
            self._pool.tell(self._fit, partial(remote.end, self._ids), wait_s=3)
        if self._dead and not error:
            warn(f"{len(self._dead)} of the workers died, perhaps for lack of memory. Their tasks were run again.")

    def devices(self) -> list[Device]:
        deadline = None
        while True:
            self._listen()
            if fit := self._fit:
                deadline = deadline or time.monotonic() + _SLOW_INSPECTION_S
                if all(each in fit or each.paused_since for each in self._usable) or time.monotonic() > deadline:
                    return [self._admitted[worker].device for worker in fit]

    def prepare(self, setup: Job) -> None:
        self._setup = setup

    def run(self, jobs: Iterable[tuple[Key, Job]]) -> Iterator[Result[Key]]:
        upcoming = (_Attempt(key, job) for key, job in jobs)
        waiting = deque(islice(upcoming, 1))
        while waiting or self._busy:
            for worker in self._fit:
                if not worker.calls and not self._admitted[worker].is_ready:
                    self._call(worker, None, _SET_UP)
            while waiting and (free := [worker for worker in self._fit if self._has_room(worker, waiting[0])]):
                attempt = replace(waiting.popleft(), started_at=time.monotonic())
                self._call(min(free, key=lambda worker: len(worker.calls)), attempt.job, attempt)
                self._started += not attempt.losses
                waiting = waiting or deque(islice(upcoming, 1))
            self._show_backlog(len(waiting))
            if not waiting:
                self._share_cpus()
            for answer in self._listen():
                attempt, died = answer.tag, isinstance(answer.error, WorkerDied)
                if died and attempt.losses + 1 < _ATTEMPTS:
                    waiting.appendleft(replace(attempt, losses=attempt.losses + 1))
                else:
                    facts = {"worker": str(answer.worker), "value": answer.value, "error": answer.error}
                    yield Result(key=attempt.key, started_at=attempt.started_at, **facts)
            for worker in self._busy:
                if self._stalls.is_stuck(worker):
                    waiting.extendleft(self._pool.withdraw(worker))

    @property
    def _usable(self) -> list[PoolWorker]:
        return [worker for worker in self._pool.workers.values() if worker not in self._refused]

    @property
    def _fit(self) -> list[PoolWorker]:
        return [worker for worker in self._usable if worker in self._admitted]

    @property
    def _busy(self) -> list[PoolWorker]:
        workers = self._pool.workers.values()
        return [worker for worker in workers if any(isinstance(tag, _Attempt) for tag in worker.calls.values())]

    @property
    def _ids(self) -> list[str]:
        return [each.assignment.id for each in self._admitted.values()]

    def _call(self, worker: PoolWorker, job: Job | None, tag: object) -> None:
        assignment = replace(self._admitted[worker].assignment, setup=self._setup)
        self._pool.call(worker, partial(remote.call, assignment, job), tag)

    def _has_room(self, worker: PoolWorker, attempt: _Attempt) -> bool:
        admitted = self._admitted[worker]
        if not admitted.is_ready or worker.paused_since:
            return False
        alone = attempt.losses or any(other.losses for other in worker.calls.values())
        return len(worker.calls) < (1 if alone else admitted.slots)

    def _show_backlog(self, waiting: int) -> None:
        if not self._threads:
            uncalled = _UNCOUNTED_JOBS if self._workload.jobs is None else self._workload.jobs - self._started
            self._pool.show_backlog(waiting and max(waiting, uncalled))

    def _share_cpus(self) -> None:
        """The embedded workers that are still busy take the threads of the idle ones."""
        if self._threads and (busy := self._busy) and threads_each(len(busy)) > self._threads:
            self._threads = threads_each(len(busy))
            self._pool.tell(busy, partial(remote.set_threads, self._ids, self._threads))

    def _listen(self) -> list[Answer]:
        """Wait a moment, move new workers along, and return the answers of jobs."""
        for worker in self._usable:
            if worker not in self._admitted and not worker.calls:
                inspect = partial(remote.inspect, self._workload, self._device, worker.rank)
                self._pool.call(worker, inspect, _INSPECT)
        answers = self._pool.listen()
        for answer in answers:
            if isinstance(answer.error, WorkerDied):
                self._count_death(answer.worker)
            elif answer.tag in (_INSPECT, _SET_UP):
                self._admit(answer)
        self._stalls.check(self._usable, answered=bool(answers))
        return [answer for answer in answers if isinstance(answer.tag, _Attempt)]

    def _count_death(self, worker: PoolWorker) -> None:
        self._dead.add(worker)
        self._refused.add(worker)  # It may still be listed while it closes.
        if not self._started and len(self._dead) >= _DEATHS_BEFORE_READY * max(1, len(self._pool.workers)):
            raise PipelineError(
                f"{len(self._dead)} workers died while they loaded the models, most likely for lack of memory. "
                "Use fewer workers or a smaller model."
            )

    def _admit(self, answer: Answer) -> None:
        worker, error, found = answer.worker, answer.error, answer.value
        if error:
            self._refuse(worker, str(error) if isinstance(error, PipelineError) else f"{type(error).__name__}: {error}")
        elif answer.tag == _SET_UP:
            self._admitted[worker].is_ready = True
        elif found.probe and not _remove(found.probe):
            self._refuse(worker, f"its {found.probe.parent} is another folder than this machine's")
        else:
            if found.fallback:
                self._stalls.say(found.fallback)
            name, threads = found.device.name, self._threads or min(worker.nthreads, found.cpus)
            self._admitted[worker] = _Admitted(
                device=found.device,
                assignment=remote.Assignment(id=uuid.uuid4().hex, device=name, threads=threads, setup=None),
                slots=min(worker.nthreads, jobs_at_once(self._workload, threads, on_gpu=name != "cpu")),
            )

    def _refuse(self, worker: PoolWorker, reason: str) -> None:
        self._refused.add(worker)
        if self._threads:  # The embedded workers are all alike, so the fault is not this one's.
            raise PipelineError(reason)
        problem = f"Worker {worker} cannot take part: {reason.rstrip('.')}."
        if not self._usable and not self._started:
            raise PipelineError(f"{problem}\nNo worker is left. Each needs this package, the models and the files.")
        warn(f"{problem} It gets no work.")


def _remove(file: Location) -> bool:
    try:
        file.unlink()
    except FileNotFoundError:
        return False
    return True
