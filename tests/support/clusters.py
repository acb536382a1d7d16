"""Real Dask schedulers and workers in processes of their own, on loopback."""

import asyncio
import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import dask.config
import psutil

from tests.support import forks

DASK = str(Path(sys.executable).with_name("dask"))
ON_LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")

_IDLE_CHEAPLY = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500ms",
    "distributed.admin.system-monitor.interval": "10s",
}
"""With Dask's own settings, each process of a cluster that waits for the next test takes 3% of a core."""


def wait_for(condition, what="a condition"):
    """Poll until `condition` gives something true. The limit only ends a test that would hang."""
    deadline = time.monotonic() + 300
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return result


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def descendants(pid, program):
    """The processes below `pid` that have `program` on their command line."""
    found = []
    for child in psutil.Process(pid).children(recursive=True):
        with suppress(psutil.Error):
            found += [child] * any(program in word for word in child.cmdline())
    return found


def kill_tree(process):
    with suppress(psutil.NoSuchProcess):
        for each in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                each.kill()


class Cluster:
    """A `dask scheduler` process, and the workers that a test adds to it."""

    def __init__(self, folder, *options, env=None):
        settings = {
            f"DASK_{key.replace('.', '__').replace('-', '_').upper()}": str(x) for key, x in _IDLE_CHEAPLY.items()
        }
        self._env = os.environ | settings | {"DASK_TEMPORARY_DIRECTORY": str(folder)} | (env or {})
        self._folder, self._commands, self.workers = folder, [], []
        file = folder / "scheduler.json"
        self.scheduler = self._dask("scheduler", "--port", "0", "--scheduler-file", str(file), *options)
        wait_for(lambda: file.exists() and file.read_text().rstrip().endswith("}"), "the scheduler")
        self.address = json.loads(file.read_text())["address"]

    def add_worker(self, *, setup=None, **options):
        """A daemon, like the workers of a nanny. `setup` is called in it first. Returns once it has joined."""
        joined = forks.FORKS.Event()
        options = {"nthreads": 1, "memory_limit": 0, "local_directory": str(self._folder)} | options
        process = forks.start(_work, self.address, setup, options, joined, daemon=True)
        self.workers.append(psutil.Process(process.pid))
        wait_for(joined.is_set, "a worker")
        return self.workers[-1]

    def add_dask_worker(self, *options):
        """The `dask worker` command with its nanny, which takes some seconds to load the libraries."""
        self._dask("worker", self.address, "--nthreads", "1", "--memory-limit", "0", *options)

    def remove_workers(self):
        while self.workers:
            kill_tree(self.workers.pop())

    def close(self):
        self.remove_workers()
        for command in self._commands:
            if command.poll() is None:
                kill_tree(psutil.Process(command.pid))
            command.wait()

    def _dask(self, *arguments):
        with (self._folder / "dask.log").open("ab") as log:
            command = [DASK, *arguments, *ON_LOOPBACK]
            self._commands.append(subprocess.Popen(command, env=self._env, stdout=log, stderr=log, cwd=self._folder))
        return self._commands[-1]


def _work(address, setup, options, joined):
    from distributed import Worker

    async def serve():
        async with Worker(address, host="127.0.0.1", dashboard_address="127.0.0.1:0", **options) as worker:
            joined.set()
            await worker.finished()

    dask.config.set(_IDLE_CHEAPLY)
    if setup:
        setup()
    asyncio.run(serve())


def die_on_word(word):
    """A worker's `setup`: the process is killed, as for lack of memory, when it encodes a document with `word`."""
    _before_encoding(word, lambda: os.kill(os.getpid(), 9))


def raise_on_word(word):
    _before_encoding(word, lambda: 1 / 0)


def _before_encoding(word, fault):
    from features.text.encoder import TextEncoder

    encode = TextEncoder.encode

    def faulty(self, documents):
        if any(word in words for words in documents):
            fault()
        return encode(self, documents)

    TextEncoder.encode = faulty


def log_calls(log):
    """A worker's `setup`: note each loading of a model and each reading of a video in the file `log`."""
    from features.frames.encoder import VisionEncoder
    from features.text.encoder import TextEncoder
    from features.video.reader import FrameReader

    def logged(method):
        def call(*arguments, **options):
            with log.open("a") as lines:
                lines.write(f"{method.__qualname__}\n")
            return method(*arguments, **options)

        return call

    for owner, name in ((TextEncoder, "load"), (VisionEncoder, "load"), (FrameReader, "read")):
        setattr(owner, name, logged(getattr(owner, name)))


def commit_every_segment():
    """A worker's `setup`: time the commits as if each segment were slow."""
    from features.frames import extractor

    extractor._COMMIT_EVERY_S = 0


def die_while_loading():
    from features.text.encoder import TextEncoder

    TextEncoder.load = lambda *_, **__: os.kill(os.getpid(), 9)


def encode_only_with_threads(threads):
    """A worker's `setup`: frames wait until the worker has been told of `threads`, and fail if torch has not."""
    import torch

    from features.encoding_queue import EncodingQueue

    encode = EncodingQueue._encode

    def checked(self, requests):
        wait_for(lambda: self._context.threads() == threads, "more threads")
        vectors = encode(self, requests)
        assert torch.get_num_threads() == threads
        return vectors

    EncodingQueue._encode = checked


def pretend_to_have_gpus(listed):
    """For a worker's `setup`. It names its device by the entry of the list that its rank gives it."""
    from features import hardware

    os.environ["CUDA_VISIBLE_DEVICES"] = listed
    gpus = listed.split(",")
    hardware.try_device = lambda device, rank: (gpus[rank % len(gpus)], None)
    hardware.supports_bf16 = lambda device: True
