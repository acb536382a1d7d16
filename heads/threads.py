"""The heads are too small to share one operation among cores, so each of torch's threads takes whole pieces of work."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")


@contextmanager
def on_one_thread() -> Iterator[int]:
    """Sums round differently on several, and a model must not depend on the cores. Yields how many there were."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield threads
    finally:
        torch.set_num_threads(threads)


@contextmanager
def thread_pool() -> Iterator[ThreadPoolExecutor]:
    with on_one_thread() as threads:
        pool = ThreadPoolExecutor(threads, initializer=_set_up_thread)
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)


def side_by_side(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`map`, without gradients."""
    work = torch.no_grad()(work)
    if len(items) < 2 or torch.get_num_threads() == 1:
        return list(map(work, items))
    with thread_pool() as pool:
        return list(pool.map(work, items))


def _set_up_thread() -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # The gradients of easy candidates are so small that they slow the processor.
