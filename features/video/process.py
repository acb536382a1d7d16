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
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import psutil

from features.video.child import Signal
from features.video.errors import DecoderLost, VideoError
from storage.locks import require_posix

_START_DEADLINE_S = 60.0  # Imports from a cold network disk are slow, and no fault of the video.


class DecoderProcess:
    """Starts on the first request, and again after it is lost."""

    def __init__(self, name: str, *, deadline_s: float) -> None:
        self._name, self._deadline_s = name, deadline_s
        self._process: subprocess.Popen[bytes] | None = None
        self._is_answering = False
        self.cpu_s = self._cpu_of_earlier_s = 0.0

    def ask(self, request: object) -> Iterator[Any]:
        """The answers to a request, as they come. The deadline is for silence, so a long video is no fault."""
        if self._is_answering or (self._process and self._process.poll() is not None):
            self.close()
        try:
            process = self._process or self._start()
        except OSError as error:
            raise DecoderLost(f"the {self._name} decoder cannot start ({error.strerror}); run again") from error
        self._is_answering = True
        try:
            self._socket.sendall(pickle.dumps(request))
            while not isinstance(message := pickle.load(self._answers), VideoError) and message is not Signal.DONE:
                self._socket.settimeout(self._deadline_s)
                if message is not Signal.WORKING:
                    yield message
        except TimeoutError:
            waited_s = self._socket.gettimeout()
            self.close()
            raise self._lost(f"hung: no progress for {waited_s:g} s") from None
        except (EOFError, OSError, pickle.UnpicklingError):
            with suppress(subprocess.TimeoutExpired):
                process.wait(1)
            cause = self._cause_of_death(process.returncode)
            self.close()
            raise self._lost(f"crashed: {cause}") from None
        self._is_answering = False
        with suppress(psutil.Error):
            self.cpu_s = self._cpu_of_earlier_s + sum(psutil.Process(process.pid).cpu_times()[:2])
        if isinstance(message, VideoError):
            raise message

    def close(self) -> None:
        process, self._process, self._is_answering = self._process, None, False
        if process is not None:
            process.kill()
            # A process stuck on a dead network disk cannot even be killed.
            with suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=5)
            self._answers.close()
            self._socket.close()
            self._log.close()

    def _start(self) -> subprocess.Popen[bytes]:
        require_posix()
        self._cpu_of_earlier_s = self.cpu_s
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the process)
        self._socket, theirs = socket.socketpair()
        self._socket.settimeout(max(self._deadline_s, _START_DEADLINE_S))
        self._answers = self._socket.makefile("rb")
        with theirs:
            self._process = subprocess.Popen(
                # -P keeps a user's own features.py, in the working folder, from being imported.
                [sys.executable, "-P", "-m", f"features.video.{self._name}_child", str(theirs.fileno())],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=self._log,
                pass_fds=[theirs.fileno()],
                env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
                process_group=0,  # Ctrl-C is for the parent, and must not look like a crash.
            )
        return self._process

    def _cause_of_death(self, status: int | None) -> str:
        if status and status < 0:
            return signal.strsignal(-status) or f"signal {-status}"
        self._log.seek(0)
        return self._log.read().decode(errors="replace").strip().rpartition("\n")[2] or f"status {status}"

    def _lost(self, how: str) -> DecoderLost:
        return DecoderLost(f"the {self._name} decoder {how}; run again, and convert the video if it recurs")
