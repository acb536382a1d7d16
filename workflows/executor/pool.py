"""The workers of a cluster as they come and go, and calls that are addressed to one of them.

Dask would choose the worker itself, retry a lost task without a word and blame a crash on every task of the worker.
Addressed calls let the caller check each worker first, and know just what a dead one was doing.
"""

import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from distributed import Client, Future, KilledWorker

from storage.errors import PipelineError
from workflows.executor.executor import WorkerDied

_ROLL_CALL_S = 0.5
_ANSWER_TIMEOUT_S = 5
_PLACEHOLDERS_PER_JOB = 10  # Dask counts half a second for each, and wants a thread for each five seconds.
_MOST_SHOWN = 100
_DIED = "Its worker died twice, probably for lack of memory. Use fewer workers, or smaller settings."


@dataclass(eq=False, kw_only=True)
class PoolWorker:
    """`rank` tells apart the workers of one host that see the same `gpus`, from 0. It is None until those are known.

    A worker that replaces a dead one takes its rank.
    """

    address: str
    name: str
    host: str
    nthreads: int
    gpus: str | None = None
    """Its `CUDA_VISIBLE_DEVICES`."""
    rank: int | None = None
    paused_since: float | None = None
    calls: dict[Future[Any], Any] = field(default_factory=dict)
    """The calls that it has not answered yet, each with the tag by which its caller knows it."""

    def __str__(self) -> str:
        return self.address if self.name == self.address else f"{self.name} ({self.address})"


@dataclass(frozen=True)
class Answer:
    """What became of a call. The error is `WorkerDied` if it was lost with its worker."""

    worker: PoolWorker
    tag: Any
    value: Any = None
    error: Exception | None = None


class WorkerPool:
    def __init__(self, client: Client) -> None:
        assert client.scheduler
        self.address = str(client.scheduler.address)
        self.workers: dict[str, PoolWorker] = {}
        self._client = client
        self._news = threading.Event()
        self._news.set()
        self._next_roll_call = 0.0
        self._placeholders: list[Future[Any]] = []

    def call(self, worker: PoolWorker, function: Callable[[], object], tag: object) -> None:
        self._require_scheduler()
        future = self._client.submit(function, key=f"pipeline-{uuid.uuid4().hex}", workers=[worker.address])
        worker.calls[future] = tag
        future.add_done_callback(lambda _: self._news.set())

    def show_backlog(self, jobs: int) -> None:
        """An adaptive cluster grows with the tasks that wait, so jobs that we hold back get tasks that never run."""
        wanted = _PLACEHOLDERS_PER_JOB * min(jobs, _MOST_SHOWN)
        lacking = wanted - len(self._placeholders)
        if lacking > 0:
            keys = [f"waiting-{uuid.uuid4().hex}" for _ in range(lacking)]
            # No worker has this resource.
            self._placeholders += self._client.map(str, keys, key=keys, resources={"pipeline-placeholder": 1})
        while len(self._placeholders) > wanted:
            self._placeholders.pop().release()

    def withdraw(self, worker: PoolWorker) -> list[Any]:
        """Give up a worker's calls, and return their tags."""
        calls = worker.calls
        worker.calls = {}
        for future in calls:
            future.release()
        return list(calls.values())

    def tell(self, workers: Sequence[PoolWorker], function: Callable[[], object], *, wait_s: float = 0) -> None:
        """Run something short on workers, even busy ones. Whether they hear it does not matter."""

        def send() -> None:
            with suppress(Exception):
                self._client.run(function, workers=[worker.address for worker in workers], on_error="ignore")

        if workers:
            thread = threading.Thread(target=send, daemon=True)
            thread.start()
            thread.join(wait_s)

    def give_rank(self, worker: PoolWorker, gpus: str | None) -> None:
        """dask-cuda gives each worker a list of GPUs that begins with its own, so each of those is of rank 0."""
        alike = [other for other in self.workers.values() if (other.host, other.gpus) == (worker.host, gpus)]
        taken = {other.rank for other in alike}
        worker.gpus = gpus
        worker.rank = next(rank for rank in count() if rank not in taken)

    def listen(self) -> list[Answer]:
        """Wait a moment for answers, and bring `workers` up to date."""
        self._news.wait(_ROLL_CALL_S)
        self._news.clear()
        self._require_scheduler()
        answers = [answer for worker in self.workers.values() for answer in self._collect(worker)]
        a_worker_died = any(isinstance(answer.error, WorkerDied) for answer in answers)
        if a_worker_died or time.monotonic() >= self._next_roll_call:
            answers += self._roll_call()
            self._next_roll_call = time.monotonic() + _ROLL_CALL_S
        return answers

    def _collect(self, worker: PoolWorker) -> Iterator[Answer]:
        finished = [future for future in worker.calls if future.done()]
        for future in finished:
            try:
                answer = Answer(worker, worker.calls[future], future.result(_ANSWER_TIMEOUT_S))
            except (KilledWorker, CancelledError):
                answer = Answer(worker, worker.calls[future], error=WorkerDied(_DIED))
            except Exception as error:
                if future.status != "error":
                    continue  # The result could not be fetched; the roll call tells whether its worker is dead.
                answer = Answer(worker, worker.calls[future], error=error)
            del worker.calls[future]
            yield answer

    def _roll_call(self) -> list[Answer]:
        """Ask the scheduler which workers it has. The calls of those that are gone are answered as lost."""
        present = self._client.scheduler_info(n_workers=-1).get("workers")
        if present is None:
            return []
        gone = [self.workers.pop(address) for address in list(self.workers) if address not in present]
        for address, facts in present.items():
            if address not in self.workers:
                self._add_worker(address, facts)
            worker = self.workers[address]
            if facts["status"] != "paused":
                worker.paused_since = None
            elif worker.paused_since is None:
                worker.paused_since = time.monotonic()

        lost = []
        for worker in gone:
            lost += [Answer(worker, tag, error=WorkerDied(_DIED)) for tag in self.withdraw(worker)]
        return lost

    def _add_worker(self, address: str, facts: dict[str, Any]) -> None:
        self.workers[address] = PoolWorker(
            address=address,
            name=str(facts["name"]),
            host=facts["host"],
            nthreads=facts["nthreads"],
        )

    def _require_scheduler(self) -> None:
        if self._client.status != "running":
            raise PipelineError(
                f"The connection to the Dask scheduler at {self.address} was lost. "
                "Finished work is kept: start the scheduler, and run again."
            )
