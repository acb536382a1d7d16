"""The program of an embedded worker. Its orders come on standard input, and it ends when that closes."""

import asyncio
import os
import pickle
import shutil
import signal
import sys
import threading
from dataclasses import dataclass

import dask.config
from distributed import Security, Worker

from features.hardware import tune_memory

LOOPBACK = "127.0.0.1"
SETTINGS = {
    # Dask always opens an HTTP port, which has no password. Without routes it tells nobody anything.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # Sampling the stacks a hundred times a second takes time from the encoders.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500ms",
}


@dataclass(frozen=True, kw_only=True)
class Orders:
    address: str
    security: Security
    slots: int
    scratch: str


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the driver, which then ends its workers.
    orders: Orders = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_die_with_parent, args=[orders.scratch], daemon=True).start()
    tune_memory()
    dask.config.set(SETTINGS)
    asyncio.run(_serve(orders))
    os._exit(0)  # A task that is stuck must not keep this process from being replaced.


async def _serve(orders: Orders) -> None:
    async with Worker(
        orders.address,
        security=orders.security,
        host=LOOPBACK,
        dashboard_address=f"{LOOPBACK}:0",
        nthreads=orders.slots,
        local_directory=orders.scratch,
        # Near a limit Dask pauses a worker until it has spilled its results. Here the memory is the models',
        # which never spill, so the pause would never end. The number of workers is fitted to the memory instead.
        memory_limit=0,
    ) as worker:
        await worker.finished()


def _die_with_parent(scratch: str) -> None:
    os.read(0, 1)
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(1)


if __name__ == "__main__":
    main()
