"""The side of the Dask executor that runs on a worker: its check, and the state that it keeps between jobs."""

import os
import platform
import threading
import time
import uuid
from dataclasses import dataclass, field
from typing import Any

from features import hardware
from storage.atomic import TEMPORARY
from storage.cache.remote import Location
from storage.errors import PipelineError, name_some
from workflows.executor.executor import Device, Job, Worker, Workload

# A driver that is killed cannot end its runs, so the next run on that worker does.
_ABANDONED_AFTER_S = 60.0


@dataclass(frozen=True, kw_only=True)
class Inspection:
    """`probe` is a file that the worker wrote, for the driver to look for: a like-named folder may be another."""

    device: Device
    fallback: str | None
    cpus: int
    probe: Location | None


def listed_gpus() -> str | None:
    return os.environ.get("CUDA_VISIBLE_DEVICES")


def inspect(workload: Workload, device: str, rank: int) -> Inspection:
    """Check that this worker can do the work, and choose its device. The error says why it cannot."""
    folder = workload.writes_to
    if folder and not folder.is_dir():
        raise PipelineError(f"it cannot see the folder {folder}")
    unseen = [str(path) for path in workload.reads if not path.exists()]
    if unseen:
        raise PipelineError(f"it cannot see {len(unseen)} of the input files ({name_some(unseen, 1)})")
    name, fallback = hardware.try_device(device, rank=rank)
    probe = _write_probe(folder) if folder else None
    return Inspection(
        device=Device(name, hardware.supports_bf16(name)), fallback=fallback, cpus=hardware.allowed_cpus(), probe=probe
    )


def _write_probe(folder: Location) -> Location:
    probe = folder / f"probe-{uuid.uuid4().hex}{TEMPORARY}"
    try:
        probe.touch()
    except OSError as error:
        raise PipelineError(f"it cannot write to {folder} ({error.strerror or error})") from error
    return probe


def process_name() -> str:
    return f"{platform.node()}:{os.getpid()}"


@dataclass(frozen=True, kw_only=True)
class Assignment:
    """All that it takes to set up one worker for one run."""

    id: str
    device: str
    threads: int
    setup: Job | None
    driver: str = field(default_factory=process_name)


@dataclass
class _Kept:
    """What this process holds for one assignment, and how many of its jobs are running."""

    worker: Worker
    running: int = 0
    idle_since: float = 0.0


_kept: dict[str, _Kept] = {}
_lock = threading.Lock()


def call(assignment: Assignment, job: Job | None) -> Any:
    """Run a job, after the set-up if that has not been done here. With no job, only set up."""
    with _lock:
        kept = _kept.get(assignment.id) or _set_up(assignment)
        kept.running += 1
    try:
        return job(kept.worker) if job else None
    except Exception:
        _end_if_device_is_lost(assignment)
        raise
    finally:
        with _lock:
            kept.running -= 1
            kept.idle_since = time.monotonic()


def _end_if_device_is_lost(assignment: Assignment) -> None:
    """Only a new process can use the GPU again. The nanny starts one, and the driver sends the job elsewhere."""
    try:
        hardware.require_working(assignment.device)
    except hardware.DeviceLost:
        if assignment.driver != process_name():
            os._exit(1)
        raise


def set_threads(assignment_ids: list[str], threads: int) -> None:
    for assignment_id in assignment_ids:
        kept = _kept.get(assignment_id)
        if kept:
            kept.worker.threads = threads


def end(assignment_ids: list[str]) -> None:
    for assignment_id in assignment_ids:
        kept = _kept.pop(assignment_id, None)
        if kept:
            kept.worker.cleanup.close()


def _set_up(assignment: Assignment) -> _Kept:
    long_ago = time.monotonic() - _ABANDONED_AFTER_S
    abandoned = [key for key, kept in list(_kept.items()) if not kept.running and kept.idle_since < long_ago]
    end(abandoned)

    worker = Worker(device=assignment.device, threads=assignment.threads)
    if assignment.setup:
        worker.state = assignment.setup(worker)
    return _kept.setdefault(assignment.id, _Kept(worker))
