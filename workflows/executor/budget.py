"""How many workers and threads this machine can bear."""

import os

import psutil
from distributed.system import memory_limit

from features.hardware import allowed_cpus

# Each worker holds its own copy of the models, so on a large machine more threads are cheaper than more workers.
_MOST_WORKERS = 8


def default_workers(*, bytes_each: int = 1 << 30) -> int:
    """One for each CPU, as far as the free memory, or the container's limit, goes."""
    free_bytes = min(psutil.virtual_memory().available, memory_limit())
    return max(1, min(allowed_cpus(), _MOST_WORKERS, int(0.8 * free_bytes) // bytes_each))


def threads_each(workers: int) -> int:
    """An equal share of the CPUs, but no more than the user's own OMP_NUM_THREADS."""
    share = max(1, allowed_cpus() // workers)
    cap = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(share, int(cap)) if cap.isdecimal() and int(cap) > 0 else share
