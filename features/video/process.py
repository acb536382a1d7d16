"""The parent's side of a decoder process, which may hang or crash without harming it.

It is started with `subprocess` because Dask's workers are daemons, which `multiprocessing` allows no children.
"""

import os
import pickle
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Generator, Iterator
from contextlib import suppress
from typing import Any

import psutil

from features.video.errors import DecoderLost, VideoError
from features.video.messages import Request, Signal
from storage.errors import require_posix

_START_DEADLINE_S = 60.0  # Imports from a cold network disk are slow, and no fault of the video.


class DecoderProcess:
    """Runs the module `features.video.NAME_child`. It starts on the first request, and again after it is lost."""

    def __init__(self, name: str, *, deadline_s: float) -> None:
        self._name = name
        self._deadline_s = deadline_s
        self._process: subprocess.Popen[bytes] | None = None
        self._is_answering = False
        self.cpu_s = 0.0
        """The CPU time that this process and those before it have used."""
        self._cpu_s_of_earlier_processes = 0.0

    def ask(self, request: Request) -> Iterator[Any]:
        """The answers to a request, as they come. The deadline is for silence, so a long video is no fault."""
        process = self._idle_process()
        self._is_answering = True
        try:
            self._socket.sendall(pickle.dumps(request))
            error = yield from self._receive_answers()
        except TimeoutError:
            waited_s = self._socket.gettimeout()
            self.close()
            raise self._lost(f"hung: no progress for {waited_s:g} s") from None
        except (EOFError, OSError, pickle.UnpicklingError):
            cause = self._cause_of_death(process)
            self.close()
            raise self._lost(f"crashed: {cause}") from None
        self._is_answering = False

        with suppress(psutil.Error):
            times = psutil.Process(process.pid).cpu_times()
            self.cpu_s = self._cpu_s_of_earlier_processes + times.user + times.system
        if error is not None:
            raise error

    def close(self) -> None:
        process = self._process
        self._process = None
        self._is_answering = False
        if process is not None:
            process.kill()
            # A process stuck on a dead network disk cannot even be killed.
            with suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=5)
            self._answers.close()
            self._socket.close()
            self._log.close()

    def _idle_process(self) -> subprocess.Popen[bytes]:
        """One that has died is replaced, and so is one that still answers a request which its caller abandoned."""
        if self._process is not None and not self._is_answering and self._process.poll() is None:
            return self._process
        self.close()
        try:
            self._process = self._start()
        except OSError as error:
            raise DecoderLost(f"the {self._name} decoder cannot start ({error.strerror}); run again") from error
        return self._process

    def _start(self) -> subprocess.Popen[bytes]:
        require_posix()
        self._cpu_s_of_earlier_processes = self.cpu_s
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the process)
        self._socket, child_socket = socket.socketpair()
        self._socket.settimeout(max(self._deadline_s, _START_DEADLINE_S))
        self._answers = self._socket.makefile("rb")
        with child_socket:
            return subprocess.Popen(
                # -P keeps a user's own features.py, in the working folder, from being imported.
                [sys.executable, "-P", "-m", f"features.video.{self._name}_child", str(child_socket.fileno())],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=self._log,
                pass_fds=[child_socket.fileno()],
                env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
                process_group=0,  # Ctrl-C is for the parent, and must not look like a crash.
            )

    def _receive_answers(self) -> Generator[Any, None, VideoError | None]:
        """Yield the answers, and return the error that ended them, if one did."""
        while True:
            message = pickle.load(self._answers)
            if message is Signal.DONE:
                return None
            if isinstance(message, VideoError):
                return message
            self._socket.settimeout(self._deadline_s)  # The process has started, so the usual deadline holds.
            if message is not Signal.WORKING:
                yield message

    def _cause_of_death(self, process: subprocess.Popen[bytes]) -> str:
        with suppress(subprocess.TimeoutExpired):
            process.wait(1)
        status = process.returncode
        if status is not None and status < 0:
            return signal.strsignal(-status) or f"signal {-status}"
        self._log.seek(0)
        lines = self._log.read().decode(errors="replace").strip().splitlines()
        return lines[-1] if lines else f"status {status}"

    def _lost(self, how: str) -> DecoderLost:
        return DecoderLost(f"the {self._name} decoder {how}; run again, and convert the video if it recurs")
