"""A cluster on this machine: a scheduler in this process, and workers that die with it.

Dask's nannies start workers through `multiprocessing`, which runs a script without a `__main__` guard again, and they
change this process's environment. So the workers are plain subprocesses, and are restarted from here.
"""

import os
import pickle
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import dask.config
import psutil
from distributed import Client, Scheduler, Security, SpecCluster

from storage.errors import PipelineError
from workflows.executor.budget import ClusterSize
from workflows.executor.worker import LOOPBACK, SETTINGS, Orders

_START_TIMEOUT_S = 300  # A first import from a network disk is slow.
_MOST_DEATHS_AT_START = 3


@contextmanager
def embedded_cluster(size: ClusterSize) -> Iterator[Client]:
    # Whoever reaches a scheduler can run code as its owner, and every user of a machine reaches its loopback ports.
    security = Security.temporary()
    options = {
        "protocol": "tls",
        "host": LOOPBACK,
        "security": security,
        "dashboard": False,
        "dashboard_address": f"{LOOPBACK}:0",
    }
    with ExitStack() as stack:
        with dask.config.set(SETTINGS):
            cluster = SpecCluster(scheduler={"cls": Scheduler, "options": options}, security=security)
        stack.enter_context(cluster)
        client = stack.enter_context(Client(cluster, set_as_default=False))
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="pipeline-", ignore_cleanup_errors=True))
        orders = Orders(address=cluster.scheduler_address, security=security, slots=size.slots, scratch=scratch)
        processes = [stack.enter_context(_kept_running(orders, size.threads)) for _ in range(size.workers)]
        _wait_until_joined(client, processes)
        yield client


class _WorkerProcess:
    def __init__(self, orders: Orders, threads: int) -> None:
        self._orders = pickle.dumps(orders)
        import_path = [str(Path(__file__).resolve().parents[2])]  # Workers run this very copy of the package.
        if os.environ.get("PYTHONPATH"):
            import_path.append(os.environ["PYTHONPATH"])
        self._environment = {
            **os.environ,
            "OMP_NUM_THREADS": str(threads),
            "MKL_NUM_THREADS": str(threads),
            "OPENBLAS_NUM_THREADS": "1",
            "TOKENIZERS_PARALLELISM": "false",
            "PYTHONPATH": os.pathsep.join(import_path),
        }
        self.deaths = 0
        self.last_words = ""
        self.start()

    def start(self) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the process)
        # -P keeps a user's own features.py, in the working folder, from being imported.
        command = [sys.executable, "-P", "-m", "workflows.executor.worker"]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=self._log, stderr=self._log, env=self._environment, bufsize=0
        )
        assert self._process.stdin
        # By pipe, since other users can read a command line.
        with suppress(BrokenPipeError):
            self._process.stdin.write(self._orders)

    def restart_if_dead(self) -> None:
        status = self._process.poll()
        if status is None:
            return
        self._log.seek(0)
        lines = self._log.read().decode(errors="replace").strip().splitlines()
        self.last_words = lines[-1] if lines else f"exit status {status}"
        self.deaths += 1
        self.stop()
        self.start()

    def stop(self) -> None:
        """A worker holds nothing that is worth a slow and polite end: what it finished is committed."""
        children = []
        if self._process.poll() is None:
            with suppress(psutil.Error):
                children = psutil.Process(self._process.pid).children(recursive=True)
        self._process.kill()
        self._process.communicate()
        for child in children:
            with suppress(psutil.Error):
                child.kill()
        self._log.close()


@contextmanager
def _kept_running(orders: Orders, threads: int) -> Iterator[_WorkerProcess]:
    process = _WorkerProcess(orders, threads)
    stopping = threading.Event()

    def watch() -> None:
        while not stopping.wait(0.25):
            process.restart_if_dead()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield process
    finally:
        stopping.set()
        watcher.join()
        process.stop()


def _wait_until_joined(client: Client, processes: list[_WorkerProcess]) -> None:
    deadline = time.monotonic() + _START_TIMEOUT_S
    while len(client.nthreads()) < len(processes):
        worst = max(processes, key=lambda process: process.deaths)
        if worst.deaths >= _MOST_DEATHS_AT_START or time.monotonic() > deadline:
            raise PipelineError(
                f"The embedded cluster's workers do not start ({worst.last_words or 'no answer'}). "
                "Check the installation and the free memory."
            )
        time.sleep(0.05)
