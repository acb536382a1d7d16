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

# A worker is first asked for its GPUs, then inspected, then set up, and then gets jobs. These tag the first three.
_LIST_GPUS = "list GPUs"
_INSPECT = "inspect"
_SET_UP = "set up"

_ATTEMPTS = 2  # A worker may die of something other than its job, but hardly twice.
_SLOW_INSPECTION_S = 60.0  # How long fit workers wait for a slow one.
_DEATHS_BEFORE_READY = 3
_UNCOUNTED_JOBS = 8  # The backlog that an adaptive cluster is shown, if the jobs cannot be counted ahead.


@dataclass(frozen=True)
class _Attempt:
    """A job that has been on a dying worker runs alone from then on, so that the next death is surely its own."""

    key: Any
    job: Job
    losses: int = 0
    started_at: float = 0.0


@dataclass(kw_only=True)
class _Admitted:
    """A worker that has passed its inspection. It runs up to `slots` jobs at once, when it is set up and ready."""

    device: Device
    assignment: remote.Assignment
    slots: int
    is_ready: bool = False


class DaskExecutor:
    """`threads` is given for an embedded cluster, whose workers are all alike and share this machine's CPUs."""

    def __init__(
        self, client: Client, workload: Workload, *, device: str, threads: int | None, patience_s: float
    ) -> None:
        self._pool = WorkerPool(client)
        self._workload = workload
        self._device = device
        self._threads = threads
        self._is_embedded = threads is not None
        self._stalls = StallWatch(self._pool.address, expects_answers=workload.streaming, patience_s=patience_s)
        self._admitted: dict[PoolWorker, _Admitted] = {}
        self._refused: set[PoolWorker] = set()
        self._dead: set[PoolWorker] = set()
        self._setup: Job | None = None
        self._jobs_started = 0

    def __enter__(self) -> Self:
        self._show_backlog(waiting=1)
        return self

    def __exit__(self, error: object, *details: object) -> None:
        self._pool.show_backlog(0)
        for worker in self._pool.workers.values():
            self._pool.withdraw(worker)
        if not self._is_embedded:
            self._pool.tell(self._fit, partial(remote.end, self._assignment_ids), wait_s=3)
        if self._dead and not error:
            warn(f"{len(self._dead)} of the workers died, perhaps for lack of memory. Their tasks were run again.")

    def devices(self) -> list[Device]:
        deadline = None
        while True:
            self._listen()
            fit = self._fit
            if not fit:
                continue
            if deadline is None:
                deadline = time.monotonic() + _SLOW_INSPECTION_S
            all_have_answered = all(worker in fit or worker.paused_since for worker in self._usable)
            if all_have_answered or time.monotonic() > deadline:
                return [self._admitted[worker].device for worker in fit]

    def prepare(self, setup: Job) -> None:
        self._setup = setup

    def run(self, jobs: Iterable[tuple[Key, Job]]) -> Iterator[Result[Key]]:
        upcoming = (_Attempt(key, job) for key, job in jobs)
        waiting = deque(islice(upcoming, 1))  # the next job, and those that must run again
        while waiting or self._busy:
            self._set_up_new_workers()
            self._hand_out(waiting, upcoming)
            self._show_backlog(len(waiting))
            if not waiting:
                self._share_cpus()

            for answer in self._listen():
                attempt = answer.tag
                if isinstance(answer.error, WorkerDied) and attempt.losses + 1 < _ATTEMPTS:
                    waiting.appendleft(replace(attempt, losses=attempt.losses + 1))
                    continue
                yield Result(
                    key=attempt.key,
                    worker=str(answer.worker),
                    started_at=attempt.started_at,
                    value=answer.value,
                    error=answer.error,
                )

            for worker in self._busy:
                if self._stalls.is_stuck(worker):
                    waiting.extendleft(self._pool.withdraw(worker))

    def _set_up_new_workers(self) -> None:
        for worker in self._fit:
            if not worker.calls and not self._admitted[worker].is_ready:
                self._call(worker, None, _SET_UP)

    def _hand_out(self, waiting: deque[_Attempt], upcoming: Iterator[_Attempt]) -> None:
        """Give the first waiting job to the least busy worker, until no worker has room."""
        while waiting:
            free = [worker for worker in self._fit if self._has_room(worker, waiting[0])]
            if not free:
                return
            attempt = replace(waiting.popleft(), started_at=time.monotonic())
            least_busy = min(free, key=lambda worker: len(worker.calls))
            self._call(least_busy, attempt.job, attempt)
            if attempt.losses == 0:
                self._jobs_started += 1
            if not waiting:
                waiting.extend(islice(upcoming, 1))

    @property
    def _usable(self) -> list[PoolWorker]:
        """The workers that are present and not refused, inspected or not."""
        return [worker for worker in self._pool.workers.values() if worker not in self._refused]

    @property
    def _fit(self) -> list[PoolWorker]:
        """The usable workers that have passed their inspection."""
        return [worker for worker in self._usable if worker in self._admitted]

    @property
    def _busy(self) -> list[PoolWorker]:
        """The workers that run a job."""
        workers = self._pool.workers.values()
        return [worker for worker in workers if any(isinstance(tag, _Attempt) for tag in worker.calls.values())]

    @property
    def _assignment_ids(self) -> list[str]:
        return [admitted.assignment.id for admitted in self._admitted.values()]

    def _call(self, worker: PoolWorker, job: Job | None, tag: object) -> None:
        assignment = replace(self._admitted[worker].assignment, setup=self._setup)
        self._pool.call(worker, partial(remote.call, assignment, job), tag)

    def _has_room(self, worker: PoolWorker, attempt: _Attempt) -> bool:
        admitted = self._admitted[worker]
        if not admitted.is_ready or worker.paused_since:
            return False
        must_run_alone = attempt.losses > 0 or any(running.losses > 0 for running in worker.calls.values())
        slots = 1 if must_run_alone else admitted.slots
        return len(worker.calls) < slots

    def _show_backlog(self, waiting: int) -> None:
        """Tell a cluster that may grow how many jobs are left."""
        if self._is_embedded:
            return
        if waiting == 0:
            backlog = 0
        elif self._workload.jobs is None:
            backlog = max(waiting, _UNCOUNTED_JOBS)
        else:
            backlog = max(waiting, self._workload.jobs - self._jobs_started)
        self._pool.show_backlog(backlog)

    def _share_cpus(self) -> None:
        """The embedded workers that are still busy take the threads of the idle ones."""
        busy = self._busy
        if self._threads is None or not busy:
            return
        share = threads_each(len(busy))
        if share > self._threads:
            self._threads = share
            self._pool.tell(busy, partial(remote.set_threads, self._assignment_ids, share))

    def _listen(self) -> list[Answer]:
        """Wait a moment, move new workers along, and return the answers of jobs."""
        for worker in self._usable:
            if worker not in self._admitted and not worker.calls:
                self._inspect(worker)
        answers = self._pool.listen()
        for answer in answers:
            if isinstance(answer.error, WorkerDied):
                self._count_death(answer.worker)
            elif answer.tag in (_LIST_GPUS, _INSPECT, _SET_UP):
                self._admit(answer)
        self._stalls.check(self._usable, answered=bool(answers))
        return [answer for answer in answers if isinstance(answer.tag, _Attempt)]

    def _inspect(self, worker: PoolWorker) -> None:
        """Its GPU depends on its rank, and that on the GPUs that it sees. The embedded workers all see the same."""
        if worker.rank is None and (self._is_embedded or self._device == "cpu"):
            self._pool.give_rank(worker, gpus=None)
        if worker.rank is None:
            self._pool.call(worker, remote.listed_gpus, _LIST_GPUS)
        else:
            self._pool.call(worker, partial(remote.inspect, self._workload, self._device, worker.rank), _INSPECT)

    def _count_death(self, worker: PoolWorker) -> None:
        self._dead.add(worker)
        self._refused.add(worker)  # It may still be listed while it closes.
        most_deaths = _DEATHS_BEFORE_READY * max(1, len(self._pool.workers))
        if self._jobs_started == 0 and len(self._dead) >= most_deaths:
            raise PipelineError(
                f"{len(self._dead)} workers died while they loaded the models, most likely for lack of memory. "
                "Use fewer workers or a smaller model."
            )

    def _admit(self, answer: Answer) -> None:
        """Act on a worker's answer to a step of its admission."""
        worker = answer.worker
        if isinstance(answer.error, PipelineError):
            self._refuse(worker, str(answer.error))
        elif answer.error:
            self._refuse(worker, f"{type(answer.error).__name__}: {answer.error}")
        elif answer.tag == _LIST_GPUS:
            self._pool.give_rank(worker, gpus=answer.value)
        elif answer.tag == _SET_UP:
            self._admitted[worker].is_ready = True
        else:
            self._admit_inspected(worker, answer.value)

    def _admit_inspected(self, worker: PoolWorker, inspection: remote.Inspection) -> None:
        if inspection.probe and not _remove(inspection.probe):
            self._refuse(worker, f"its {inspection.probe.parent} is another folder than this machine's")
            return
        if inspection.fallback:
            self._stalls.warn_once(inspection.fallback)
        device = inspection.device
        threads = self._threads or min(worker.nthreads, inspection.cpus)
        self._admitted[worker] = _Admitted(
            device=device,
            assignment=remote.Assignment(id=uuid.uuid4().hex, device=device.name, threads=threads, setup=None),
            slots=min(worker.nthreads, jobs_at_once(self._workload, threads, on_gpu=device.name != "cpu")),
        )

    def _refuse(self, worker: PoolWorker, reason: str) -> None:
        self._refused.add(worker)
        if self._is_embedded:  # The embedded workers are all alike, so the fault is not this one's.
            raise PipelineError(reason)
        problem = f"Worker {worker} cannot take part: {reason.rstrip('.')}."
        if not self._usable and self._jobs_started == 0:
            raise PipelineError(f"{problem}\nNo worker is left. Each needs this package, the models and the files.")
        warn(f"{problem} It gets no work.")


def _remove(file: Location) -> bool:
    """False if there is no such file."""
    try:
        file.unlink()
    except FileNotFoundError:
        return False
    return True
