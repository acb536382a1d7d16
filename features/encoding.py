"""One network shared by the jobs of a worker, where a bad input fails alone."""

import sys
import threading
from collections.abc import Sequence
from itertools import accumulate, chain, pairwise
from typing import Any

import numpy as np

from features.backbones import Network
from features.extractor import Context, Outcome
from storage.cache.shards import Vectors
from storage.errors import PipelineError

_NOT_FINITE = "the encoder gave numbers that are not finite; try --precision fp32, or check the model"


class SharedEncoder:
    def __init__(self, network: Network, context: Context) -> None:
        self._network, self._context, self._lock = network, context, threading.Lock()

    def encode(self, requests: Sequence[Sequence[Any]], outcome: Outcome) -> list[Vectors | str]:
        """For the inputs of each request their vectors, or why they have none."""
        with self._lock, outcome.timing("encode"):
            return self._encode(requests)

    def _encode(self, requests: Sequence[Sequence[Any]]) -> list[Vectors | str]:
        # Set here since OpenMP keeps the number for each calling thread.
        if (torch := sys.modules.get("torch")) and (threads := self._context.threads()):
            torch.set_num_threads(threads)
        try:
            vectors = self._network.encode(list(chain.from_iterable(requests)))
        except PipelineError:
            raise
        except Exception as error:
            if len(requests) > 1:
                return [self._encode([request])[0] for request in requests]
            cause = str(error).strip().partition("\n")[0]
            return [f"the encoder failed ({type(error).__name__}: {cause}); check the free memory and run again"]
        bounds = pairwise(accumulate(map(len, requests), initial=0))
        arrays = (np.asarray(vectors[start:stop], np.float32) for start, stop in bounds)
        return [array if np.isfinite(array).all() else _NOT_FINITE for array in arrays]
