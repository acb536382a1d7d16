"""The jobs of a worker take turns at one encoder. A request that the encoder cannot answer fails alone."""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any

import numpy as np

from features.encoder import Encoder
from features.extractor import Context, Outcome
from features.hardware import require_working
from storage.cache.shards import Vectors
from storage.errors import PipelineError

_NOT_FINITE = "the encoder gave numbers that are not finite; try --precision fp32, or check the model"

Request = Sequence[Any]
"""Inputs that succeed or fail together, such as the frames of a segment."""

Answer = Vectors | str
"""The vectors of a request's inputs, or why it has none."""

Submit = Callable[[Request, Outcome], Future[Answer]]


@dataclass(frozen=True)
class _Waiting:
    request: Request
    outcome: Outcome
    answer: Future[Answer]


class EncodingQueue:
    def __init__(self, encoder: Encoder, context: Context, *, shape_of: Callable[[Any], tuple[int, ...]]) -> None:
        """`shape_of` gives the shape that the vectors of an input must have."""
        self._encoder = encoder
        self._context = context
        self._shape_of = shape_of

    def encode(self, requests: Sequence[Request], outcome: Outcome) -> list[Answer]:
        """Wait for the encoder, and answer the requests with one call of it. The time is added to `outcome`."""
        with self._context.turn, outcome.timing("encode"), _torch_threads(self._context.threads()):
            return self._encode(requests)

    @contextmanager
    def in_batches(self, size: int) -> Iterator[Submit]:
        """Yields a function that returns at once. A thread encodes together all that waits, up to `size` requests."""
        queue: SimpleQueue[_Waiting | None] = SimpleQueue()

        def submit(request: Request, outcome: Outcome) -> Future[Answer]:
            waiting = _Waiting(request, outcome, Future())
            queue.put(waiting)
            return waiting.answer

        thread = threading.Thread(target=self._serve, args=(queue, size), daemon=True)
        thread.start()
        try:
            yield submit
        finally:
            queue.put(None)
            thread.join()

    def _serve(self, queue: SimpleQueue[_Waiting | None], size: int) -> None:
        """Answer what comes, until None does."""
        while True:
            taken = [queue.get()]
            while len(taken) < size and not queue.empty():
                taken.append(queue.get())
            batch = [waiting for waiting in taken if waiting is not None]
            if batch:
                self._answer(batch)
            if None in taken:
                return

    def _answer(self, batch: Sequence[_Waiting]) -> None:
        try:
            answers = self.encode([waiting.request for waiting in batch], batch[0].outcome)
        except BaseException as error:  # It is raised again in each job that waits.
            for waiting in batch:
                waiting.answer.set_exception(error)
        else:
            for waiting, answer in zip(batch, answers, strict=True):
                waiting.answer.set_result(answer)

    def _encode(self, requests: Sequence[Request]) -> list[Answer]:
        inputs = [item for request in requests for item in request]
        try:
            vectors = self._encoder.encode(inputs)
        except PipelineError:
            raise
        except Exception as error:
            require_working(self._context.device)
            if len(requests) > 1:  # Find out which of them is at fault.
                return [self._encode([request])[0] for request in requests]
            cause = str(error).strip().partition("\n")[0]
            return [f"the encoder failed ({type(error).__name__}: {cause}); check the free memory and run again"]
        self._check_shapes(inputs, vectors)

        answers: list[Answer] = []
        start = 0
        for request in requests:
            array = np.asarray(vectors[start : start + len(request)], np.float32)
            answers.append(array if np.isfinite(array).all() else _NOT_FINITE)
            start += len(request)
        return answers

    def _check_shapes(self, inputs: Sequence[Any], vectors: Sequence[Vectors] | Vectors) -> None:
        """A user's encoder may get them wrong, and a published shard cannot be taken back."""
        name = self._encoder.address
        if len(vectors) != len(inputs):
            raise PipelineError(f"{name} gave {len(vectors)} arrays for {len(inputs)} inputs. Correct its `encode`.")
        for item, array in zip(inputs, vectors, strict=True):
            found, wanted = tuple(np.shape(array)), self._shape_of(item)
            if found != wanted:
                raise PipelineError(f"{name} gave vectors of shape {found}, not {wanted}. Correct its `encode`.")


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
