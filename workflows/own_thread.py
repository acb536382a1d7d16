"""Use torch inside a program that may fork, or may call us from several threads.

OpenMP keeps a team of helpers for each thread that has computed. A forked child inherits the team without the
helpers, and waits for them for ever. A new thread gets a new team, so work on the CPU is done in one.

Calls also take turns. Building a network or loading an encoder changes torch's random state and defaults for a
while, and a process has only one set of them. Little is lost, since each call uses all of torch's threads.

A fork waits its turn too, so that the child inherits no encoder that is half loaded or in use.
"""

import ctypes
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import wait
from contextvars import ContextVar, copy_context
from functools import partial
from typing import TypeVar

import torch

from heads.threads import computing_threads, set_own_threads, wait_for_joined_threads

Result = TypeVar("Result")

_TURN = threading.RLock()
_HAS_TURN = ContextVar("has_turn", default=False)


def run_torch(work: Callable[[], Result], device: str = "cpu") -> Result:
    """Call `work` when no other such call is running, and return its result."""
    if _HAS_TURN.get():  # A user's head may load another model while it is being built.
        return work()
    context = copy_context()
    context.run(_HAS_TURN.set, True)
    with _TURN:
        if device != "cpu":  # The current GPU and stream belong to the calling thread.
            return context.run(work)
        return _in_new_thread(lambda: context.run(work))


def _take_turn_to_fork() -> None:
    if not _HAS_TURN.get():  # A user's head may fork while it works, and must not wait for itself.
        _TURN.acquire()
        wait_for_joined_threads()


def _end_turn_to_fork() -> None:
    if not _HAS_TURN.get():
        _TURN.release()


if sys.platform != "win32":
    os.register_at_fork(before=_take_turn_to_fork, after_in_parent=_end_turn_to_fork, after_in_child=_end_turn_to_fork)


def _in_new_thread(work: Callable[[], Result]) -> Result:
    with computing_threads(1, partial(set_own_threads, torch.get_num_threads())) as pool:
        thread_id = pool.submit(threading.get_ident).result()
        future = pool.submit(work)
        try:
            # Once polars is imported, Ctrl-C no longer ends a wait that has no time limit.
            while not future.done():
                wait([future], timeout=0.1)
            return future.result()
        finally:
            # Ctrl-C reaches only the main thread, which would otherwise have to wait for all of the work.
            if not future.done():
                ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread_id), ctypes.py_object(SystemExit))
