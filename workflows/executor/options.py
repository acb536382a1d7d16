"""Start an executor: on Dask, by --workers and --scheduler, or in this process.

Dask is imported late, so that a run with nothing to do never pays for it.
"""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeAlias

from features.hardware import choose_device, require_working, supports_bf16
from storage.errors import PipelineError, refuse_secrets
from workflows.executor.executor import Device, Executor, Job, Key, Result, Worker, Workload

if TYPE_CHECKING:
    from distributed import Client
    from distributed.deploy.cluster import Cluster

Scheduler: TypeAlias = "str | Client | Cluster | None"

_PATIENCE_S = 600.0


def check_cluster(workers: int | None, scheduler: object) -> None:
    refuse_secrets(scheduler)
    if workers is not None and workers < 1:
        raise PipelineError(f"{workers} workers cannot do the work. Ask for 1 or more.")
    if workers is not None and scheduler is not None:
        raise PipelineError("--workers sizes the embedded cluster, but --scheduler has its own workers. Give only one.")


@contextmanager
def on_dask(
    workload: Workload, *, workers: int | None = None, scheduler: Scheduler = None, device: str = "cpu"
) -> Iterator[Executor]:
    """On `scheduler`, or else on an embedded cluster that fits the workload and ends with the block."""
    from workflows.executor import budget
    from workflows.executor.connect import connect
    from workflows.executor.dispatch import DaskExecutor

    cluster = budget.size_embedded(workload, workers, device) if scheduler is None else scheduler
    threads = cluster.threads if isinstance(cluster, budget.ClusterSize) else None
    patience_s = configured_s("patience", _PATIENCE_S)
    with (
        connect(cluster) as client,
        DaskExecutor(client, workload, device=device, threads=threads, patience_s=patience_s) as executor,
    ):
        yield executor


def configured_s(key: str, default_s: float) -> float:
    """A time limit under `pipeline` in Dask's configuration."""
    import dask.config
    from dask.utils import parse_timedelta

    return float(parse_timedelta(dask.config.get(f"pipeline.{key}", default_s)))


@contextmanager
def in_process(*, device: str = "cpu") -> Iterator[Executor]:
    """Jobs run in this process, one after another."""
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
