"""Batches that shrink when memory runs out."""

import re
from collections.abc import Callable, Sequence

import torch

from storage.errors import PipelineError

# Torch's CPU allocator, cuBLAS, cuDNN and the CUDA runtime each raise a plain RuntimeError.
_ALLOCATION_FAILED = re.compile(
    r"DefaultCPUAllocator|CU[A-Z]+_STATUS_\w*ALLOC(ATION)?_FAILED|CUDA error: out of memory"
)


class Batcher:
    """Cuts items into batches of at most `budget` units, padding included. Once halved, the budget stays so."""

    def __init__(self, budget: int) -> None:
        self.budget = budget

    def run(self, sizes: Sequence[int], work: Callable[[slice], None]) -> None:
        """Call `work` on consecutive slices of the items, whose `sizes` must not rise."""
        start = 0
        while start < len(sizes):
            fitting = max(1, self.budget // sizes[start])  # The first item is the largest, and the others are padded.
            count = min(fitting, len(sizes) - start)
            try:
                work(slice(start, start + count))
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
                if count == 1:
                    raise PipelineError(
                        "The encoder ran out of memory on a single input. Use fewer workers or a smaller model."
                    ) from error
                self.budget = (count // 2) * sizes[start]
            else:
                start += count


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or bool(_ALLOCATION_FAILED.search(str(error)))
