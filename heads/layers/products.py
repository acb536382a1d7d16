"""Matrix products with wide vectors are most of a head's time, so they take the fastest way that the device has."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch
from torch import Tensor
from torch.nn import functional

WIDE = 512
"""Vectors of this width are an encoder's own, and not yet projected."""

_USE_BF16 = ContextVar("use_bf16", default=False)
_BF16_ROW_STEP = 64


@contextmanager
def wide_products_in_bf16(enabled: bool) -> Iterator[None]:
    """For the calling thread alone. Training uses it where the device has bf16, and prediction never does."""
    token = _USE_BF16.set(enabled)
    try:
        yield
    finally:
        _USE_BF16.reset(token)


def narrowed(vectors: Tensor) -> Tensor:
    """[rows, width] in the precision in which `product` will read it."""
    if _USE_BF16.get() and vectors.shape[1] >= WIDE:
        return vectors.bfloat16()
    return vectors


def product(vectors: Tensor, weight: Tensor) -> Tensor:
    """`vectors @ weight` as fp32: [rows, width] and [width, outputs] to [rows, outputs]."""
    vectors = narrowed(vectors)
    if vectors.dtype != torch.bfloat16:
        return vectors @ weight
    # The CPU's library compiles a kernel for each new shape, so the rows are padded to few different numbers.
    padding = -len(vectors) % _BF16_ROW_STEP
    padded = functional.pad(vectors, (0, 0, 0, padding))
    return (padded @ weight.bfloat16())[: len(vectors)].float()
