"""The seam between work that is cut into jobs and the place where they run: `in_process` or `on_dask`.

with on_dask(Workload(jobs=len(parts)), workers=4) as executor:
    executor.prepare(load_model)
    for result in executor.run((part.id, partial(work, part)) for part in parts):
        keep(result.key, result.get())
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any, Generic, Protocol, TypeVar

from storage.cache.remote import Location
from storage.errors import PipelineError

Key = TypeVar("Key")


@dataclass(frozen=True, kw_only=True)
class Workload:
    """What an executor must know before the first job. `jobs` is None if they cannot be counted ahead.

    `bytes_each` is a worker's memory beyond its libraries. Every worker must see the files that it `reads`, and write
    to the very folder `writes_to`. `streaming` jobs take seconds and partly wait, for a decoder or the disk: several
    run at once on a worker, and a long silence is a warning.
    """

    jobs: int | None = None
    bytes_each: int = 0
    reads: Sequence[Location] = ()
    writes_to: Location | None = None
    streaming: bool = False


@dataclass(kw_only=True)
class Worker:
    """What a job sees of the process that runs it. `state` is what `Executor.prepare`'s job returned there.

    `threads` is its share of the CPUs, which may rise during a job; None leaves them to the libraries.
    """

    device: str
    threads: int | None = None
    state: Any = None
    cleanup: ExitStack = field(default_factory=ExitStack)


Job = Callable[[Worker], Any]
"""It may be pickled, and it may run twice."""


@dataclass(frozen=True)
class Device:
    name: str
    has_bf16: bool


@dataclass(frozen=True, kw_only=True)
class Result(Generic[Key]):
    """A job's `value`, or its `error`. `started_at` is by `time.monotonic` in this process."""

    key: Key
    worker: str
    started_at: float
    value: Any = None
    error: Exception | None = None

    def get(self) -> Any:
        if self.error:
            raise self.error
        return self.value


class WorkerDied(PipelineError):
    """The error of a job that lost its worker on each attempt."""


class Executor(Protocol):
    def devices(self) -> list[Device]:
        """The device of each worker that is fit for the workload. Waits until there is one."""

    def prepare(self, setup: Job) -> None:
        """Before `run`: have each worker, whenever it joins, do this once. Keep it small: it travels with every job."""

    def run(self, jobs: Iterable[tuple[Key, Job]]) -> Iterator[Result[Key]]:
        """One result for each job, as they finish. `jobs` is read only as workers become free."""


def in_order(executor: Executor, jobs: Iterable[Job]) -> Iterator[Any]:
    """The jobs' values, each as soon as all before it are there. The first error is raised."""
    finished = {}
    due = 0
    for result in executor.run(enumerate(jobs)):
        finished[result.key] = result.get()
        while due in finished:
            yield finished.pop(due)
            due += 1
