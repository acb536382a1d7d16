"""Use torch inside a program that may fork, or may call us from several threads.

OpenMP keeps a team of helpers for each thread that has computed. A forked child inherits the team without the
helpers, and waits for them for ever. A new thread gets a new team, so work on the CPU is done in one.

Calls also take turns. Building a network or loading an encoder changes torch's random state and defaults for a
while, and a process has only one set of them. Little is lost, since each call uses all of torch's threads.
"""

import ctypes
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from typing import TypeVar

import torch

from heads.threads import set_own_threads

Result = TypeVar("Result")

_TURN = threading.Lock()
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


def _in_new_thread(work: Callable[[], Result]) -> Result:
    with ThreadPoolExecutor(1, initializer=set_own_threads, initargs=(torch.get_num_threads(),)) as pool:
        thread_id = pool.submit(threading.get_ident).result()
        future = pool.submit(work)
        try:
            return future.result()
        finally:
            # Ctrl-C reaches only the main thread, which would otherwise have to wait for all of the work.
            if not future.done():
                ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread_id), ctypes.py_object(SystemExit))
