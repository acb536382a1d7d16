"""How many workers, threads and jobs a machine can bear."""

import os
from dataclasses import dataclass

import psutil
from distributed.system import memory_limit

from features.hardware import allowed_cpus, visible_gpus
from workflows.executor.executor import Workload

# Each worker holds its own copy of the models, so on a large machine more threads are cheaper than more workers.
_MOST_WORKERS = 8
_MOST_JOBS_PER_GPU = 16
_BYTES_OF_A_BARE_WORKER = 1 << 30


@dataclass(frozen=True, kw_only=True)
class ClusterSize:
    """Each worker runs up to `slots` jobs at once, and its numerical libraries use `threads` threads."""

    workers: int
    threads: int
    slots: int


def size_embedded(workload: Workload, workers: int | None, device: str) -> ClusterSize:
    """Unless `workers` says otherwise: one for each GPU, or one for each CPU as far as the free memory goes."""
    gpus = 0 if device == "cpu" else len(visible_gpus())
    if not workers:
        workers = gpus or _workers_on_cpus(workload)
    if workload.jobs:
        workers = min(workers, workload.jobs)
    threads = threads_each(workers)
    cpus = allowed_cpus() // workers if gpus else threads
    return ClusterSize(workers=workers, threads=threads, slots=jobs_at_once(workload, cpus, on_gpu=gpus > 0))


def _workers_on_cpus(workload: Workload) -> int:
    free_bytes = min(psutil.virtual_memory().available, memory_limit())
    fitting = int(0.8 * free_bytes) // (_BYTES_OF_A_BARE_WORKER + workload.bytes_each)
    return max(1, min(allowed_cpus(), _MOST_WORKERS, fitting))


def jobs_at_once(workload: Workload, cpus: int, *, on_gpu: bool) -> int:
    """How many keep a worker fed. A GPU leaves all the CPUs to the decoders."""
    if not workload.streaming:
        return 1
    if on_gpu:
        return max(2, min(cpus, _MOST_JOBS_PER_GPU))
    return 1 + cpus // 2


def threads_each(workers: int) -> int:
    """An equal share of the CPUs, but no more than the user's own OMP_NUM_THREADS."""
    share = max(1, allowed_cpus() // workers)
    cap = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()  # It may list one for each nested level.
    if cap.isdecimal() and int(cap) > 0:
        return min(share, int(cap))
    return share
