"""Real processes that start at once, since they are forked from one that has imported the libraries.

Importing torch and transformers takes most of the time of a command or a worker with a tiny encoder. Libraries read the
environment as they are imported, so a test that changes it gets a new interpreter.
"""

import atexit
import gc
import multiprocessing
import multiprocessing.forkserver
import os
import subprocess
import sys
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from unittest.mock import patch

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(
    [
        "distributed",
        "h5py",
        "features.text.inference",
        "features.frames.inference",
        "transformers.models.auto.modeling_auto",
        "transformers.models.auto.tokenization_auto",
        "transformers.models.bert.modeling_bert",
        "transformers.models.vit.modeling_vit",
        "workflows.executor.remote",
        "workflows.extract.extract",
        "workflows.resolving.batches",
        "workflows.train.training",
        "pipeline.cli",
    ]
)

_SET_BY_LIBRARIES = ("PYTEST_", "KMP_", "TORCHINDUCTOR_", "TRITON_", "_RJEM_")


def _environment():
    return {name: value for name, value in os.environ.items() if not name.startswith(_SET_BY_LIBRARIES)}


_AT_FIRST = _environment()


def environment_is_unchanged():
    return _environment() == _AT_FIRST


def start(target, *arguments, daemon=False):
    """`target` runs in the environment that the tests began with."""
    if not environment_is_unchanged():
        with patch.dict(os.environ, _AT_FIRST, clear=True):
            multiprocessing.forkserver.ensure_running()
    process = FORKS.Process(target=_run, args=(target, *arguments), daemon=daemon)
    process.start()
    return process


def _run(target, *arguments):
    gc.freeze()  # A collection would copy every page that is shared.
    target(*arguments)


class Forked:
    """As much of `subprocess.Popen` as the tests and the embedded cluster use, for the `main` of a module."""

    def __init__(self, module, arguments, *, stdout, stderr, env, cwd=None):
        theirs, ours = os.pipe()
        self.stdin = os.fdopen(ours, "wb", buffering=0)
        streams = [Connection(each) for each in (theirs, os.dup(stdout.fileno()), os.dup(stderr.fileno()))]
        self._process = start(_main, module, arguments, streams, dict(env), Path(cwd or ".").resolve())
        for stream in streams:
            stream.close()
        self.pid, self.kill, self._arguments = self._process.pid, self._process.kill, arguments

    def poll(self):
        return self._process.exitcode

    def communicate(self, timeout=None):
        self.stdin.close()
        self._process.join(timeout)
        if self.poll() is None:
            self.kill()
            raise subprocess.TimeoutExpired(self._arguments, timeout)


def _main(module, arguments, streams, env, cwd):
    for number, stream in enumerate(streams):
        os.dup2(stream.fileno(), number)
        stream.close()
    sys.stdin, sys.argv = os.fdopen(0, closefd=False), [module, *arguments]
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    try:
        import_module(module).main()
    finally:
        atexit._run_exitfuncs()


class ForkingSubprocess:
    """Takes the place of `subprocess` where the embedded cluster starts its workers."""

    PIPE = subprocess.PIPE

    @staticmethod
    def Popen(command, **options):
        if not environment_is_unchanged():
            return subprocess.Popen(command, **options)
        return Forked(command[-1], [], **{name: options[name] for name in ("stdout", "stderr", "env")})
