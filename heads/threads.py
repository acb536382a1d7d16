"""The heads are too small to share one operation among cores, so each of torch's threads takes whole pieces of work.

Such a thread also has random numbers of its own, so that a seed repeats however the work is shared out.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import TypeVar

import torch

from storage.process_lock import ProcessLock

Item = TypeVar("Item")
Result = TypeVar("Result")

_THREAD_COUNT_LOCK = ProcessLock()
_GENERATOR: ContextVar[torch.Generator | None] = ContextVar("generator", default=None)
_THREADS_END_WITHIN_S = 0.5
_threads_ended_by = 0.0


def set_own_threads(count: int) -> int:
    """Let torch use `count` threads for the calling thread's work alone. Returns how many it used before.

    `torch.set_num_threads` also sets the count that every later thread of the process starts with. That belongs to
    our host, so a passing thread reads it first and another puts it back.
    """
    with _THREAD_COUNT_LOCK.held():
        before = torch.get_num_threads()
        if count != before:
            of_new_threads = _in_new_thread(torch.get_num_threads)
            torch.set_num_threads(count)
            _in_new_thread(lambda: torch.set_num_threads(of_new_threads))
    return before


@contextmanager
def on_one_thread() -> Iterator[None]:
    """Sums round differently on several threads, and a model must not depend on the number of cores."""
    before = set_own_threads(1)
    try:
        yield
    finally:
        set_own_threads(before)


def thread_pool() -> AbstractContextManager[ThreadPoolExecutor]:
    """As many threads as torch would use for one operation, each of which works alone."""
    return computing_threads(torch.get_num_threads(), _set_up_thread)


@contextmanager
def computing_threads(count: int, set_up: Callable[[], object]) -> Iterator[ThreadPoolExecutor]:
    """Threads that use torch. They are joined on leaving, and `wait_for_joined_threads` knows when that was."""
    global _threads_ended_by
    pool = ThreadPoolExecutor(count, initializer=set_up)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
        _threads_ended_by = time.monotonic() + _THREADS_END_WITHIN_S


def wait_for_joined_threads() -> None:
    """Threads go on for a moment after they were joined, and lock MKL's memory to free their share of it.

    A child that is forked then waits for that lock for ever. OpenMP's helpers cannot be joined, so a fork gives them
    time.
    """
    time.sleep(max(_threads_ended_by - time.monotonic(), 0))


def side_by_side(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`map` over a thread pool, without gradients."""
    work = torch.no_grad()(work)
    if len(items) < 2 or torch.get_num_threads() == 1:
        return [work(item) for item in items]
    with thread_pool() as pool:
        return list(pool.map(work, items))


def generator() -> torch.Generator | None:
    """What this thread draws its random numbers from, or None for torch's own state."""
    return _GENERATOR.get()


@contextmanager
def drawing_from(own: torch.Generator) -> Iterator[None]:
    token = _GENERATOR.set(own)
    try:
        yield
    finally:
        _GENERATOR.reset(token)


def _set_up_thread() -> None:
    set_own_threads(1)
    # The gradients of easy candidates are so small that they slow the processor. The flag is this thread's own.
    torch.set_flush_denormal(True)


def _in_new_thread(work: Callable[[], Result]) -> Result:
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work).result()
