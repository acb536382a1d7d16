"""One network shared by the jobs of a worker, where a bad input fails alone."""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from itertools import accumulate, chain, pairwise
from queue import SimpleQueue
from typing import Any

import numpy as np

from features.backbones import Network
from features.extractor import Context, Outcome
from features.hardware import require_working
from storage.cache.shards import Vectors
from storage.errors import PipelineError

_NOT_FINITE = "the encoder gave numbers that are not finite; try --precision fp32, or check the model"

Submit = Callable[[Sequence[Any], Outcome], Future[Vectors | str]]


@contextmanager
def _torch_threads(threads: int | None) -> Iterator[None]:
    """Set around each call, since OpenMP keeps the number for each calling thread. An encoder may have no torch."""
    torch = sys.modules.get("torch")
    if torch is None or threads is None or threads == torch.get_num_threads():
        yield
        return
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        yield
    finally:
        torch.set_num_threads(before)


class SharedEncoder:
    def __init__(self, network: Network, context: Context) -> None:
        self._network, self._context, self._lock = network, context, threading.Lock()

    def encode(self, requests: Sequence[Sequence[Any]], outcome: Outcome) -> list[Vectors | str]:
        """For the inputs of each request their vectors, or why they have none."""
        with self._lock, outcome.timing("encode"), _torch_threads(self._context.threads()):
            return self._encode(requests)

    @contextmanager
    def in_batches(self, size: int) -> Iterator[Submit]:
        """Yields a function that returns at once. A thread encodes together all that waits, up to `size` requests."""
        waiting: SimpleQueue[tuple[Sequence[Any], Outcome, Future[Vectors | str]] | None] = SimpleQueue()

        def submit(inputs: Sequence[Any], outcome: Outcome) -> Future[Vectors | str]:
            waiting.put((inputs, outcome, future := Future[Vectors | str]()))
            return future

        def serve() -> None:
            while first := waiting.get():
                more = [waiting.get() for _ in range(min(waiting.qsize(), size - 1))]
                requests, outcomes, futures = zip(first, *filter(None, more), strict=True)
                try:
                    results = self.encode(requests, outcomes[0])
                except BaseException as error:
                    for future in futures:
                        future.set_exception(error)
                else:
                    for future, result in zip(futures, results, strict=True):
                        future.set_result(result)
                if None in more:
                    return

        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        try:
            yield submit
        finally:
            waiting.put(None)
            thread.join()

    def _encode(self, requests: Sequence[Sequence[Any]]) -> list[Vectors | str]:
        try:
            vectors = self._network.encode(list(chain.from_iterable(requests)))
        except PipelineError:
            raise
        except Exception as error:
            require_working(self._context.device)
            if len(requests) > 1:
                return [self._encode([request])[0] for request in requests]
            cause = str(error).strip().partition("\n")[0]
            return [f"the encoder failed ({type(error).__name__}: {cause}); check the free memory and run again"]
        bounds = pairwise(accumulate(map(len, requests), initial=0))
        arrays = (np.asarray(vectors[start:stop], np.float32) for start, stop in bounds)
        return [array if np.isfinite(array).all() else _NOT_FINITE for array in arrays]
