"""A lock on something that a process has one of, such as torch's settings."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class ProcessLock:
    """A forked child gets a free one, since the thread that held its parent's does not exist there to release it.

    A thread may take it again while it holds it. It is never collected, so make it once, at the top of a module.
    """

    def __init__(self) -> None:
        self._renew()
        if sys.platform != "win32":
            os.register_at_fork(after_in_child=self._renew)

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            yield

    def _renew(self) -> None:
        self._lock = threading.RLock()
