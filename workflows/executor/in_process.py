"""Jobs in this process, one after another."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from features.hardware import choose_device, require_working, supports_bf16
from workflows.executor.executor import Device, Executor, Job, Key, Result, Worker


@contextmanager
def in_process(*, device: str = "cpu") -> Iterator[Executor]:
    worker = Worker(device=choose_device(device))
    with worker.cleanup:
        yield _InProcess(worker)


class _InProcess:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker

    def devices(self) -> list[Device]:
        return [Device(self._worker.device, supports_bf16(self._worker.device))]

    def prepare(self, setup: Job) -> None:
        self._worker.state = setup(self._worker)

    def run(self, jobs: Iterable[tuple[Key, Job]]) -> Iterator[Result[Key]]:
        for key, job in jobs:
            started_at = time.monotonic()
            value = error = None
            try:
                value = job(self._worker)
            except Exception as raised:
                require_working(self._worker.device)
                error = raised
            yield Result(key=key, worker="this process", started_at=started_at, value=value, error=error)
