"""The decoder's side of a decoder process: answer the parent's requests, and die with it."""

import fcntl
import os
import pickle
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterable
from typing import Any

from features.video.errors import VideoError
from features.video.messages import Signal

_HEARTBEAT_S = 0.1


class Parent:
    """The line to the process that started this one, over the socket that the command line names."""

    def __init__(self) -> None:
        _die_when_stdin_closes()
        self._socket = socket.socket(fileno=int(sys.argv[1]))
        self._last_sent = time.monotonic()

    def serve(self, answer: Callable[[Any], Iterable[object]]) -> None:
        """Send each request's answers one by one, then DONE or the error that ended them."""
        requests = self._socket.makefile("rb")
        while requests.peek(1):  # It is empty once the parent has closed the socket.
            request = pickle.load(requests)
            self._send(Signal.WORKING)
            try:
                for message in answer(request):
                    self._send(message)
            except VideoError as error:
                self._send(error)
            except OSError as error:
                self._send(VideoError(f"it cannot be read ({error.strerror or error}); check the file and its disk"))
            except Exception as error:
                self._send(VideoError(f"the decoder failed ({type(error).__name__}: {error}); convert the video"))
            else:
                self._send(Signal.DONE)

    def report_progress(self) -> None:
        """Put off the parent's deadline. Called from the work itself, so a hung decoder falls silent."""
        if time.monotonic() - self._last_sent > _HEARTBEAT_S:
            self._send(Signal.WORKING)

    def _send(self, message: object) -> None:
        self._socket.sendall(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
        self._last_sent = time.monotonic()


def _die_when_stdin_closes() -> None:
    """The parent holds standard input open and never writes, so it closes just when the parent ends.

    PR_SET_PDEATHSIG would not do: it fires when the starting thread ends.
    """
    if sys.platform == "linux":
        # The kernel's signal also ends a process that is stopped, or stuck while it holds the interpreter's lock.
        fcntl.fcntl(0, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(0, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(0, fcntl.F_SETFL, os.O_ASYNC)

    def watch() -> None:
        os.read(0, 1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
