"""Products with an encoder's wide vectors are most of training, and bf16 halves their time where the device has it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch
from torch import Tensor
from torch.nn import functional

_BF16 = ContextVar("bf16", default=False)
_WIDE = 512
_ROW_STEP = 64


@contextmanager
def wide_products_in_bf16(enabled: bool) -> Iterator[None]:
    """In this thread."""
    token = _BF16.set(enabled)
    try:
        yield
    finally:
        _BF16.reset(token)


def narrowed(vectors: Tensor) -> Tensor:
    """[rows, width] in the precision in which `product` will read it."""
    return vectors.bfloat16() if _BF16.get() and vectors.shape[1] >= _WIDE else vectors


def product(vectors: Tensor, weight: Tensor) -> Tensor:
    """`vectors @ weight`, in fp32. Rows are padded, since the CPU's library compiles a kernel for each new shape."""
    if (vectors := narrowed(vectors)).dtype != torch.bfloat16:
        return vectors @ weight
    padded = functional.pad(vectors, (0, 0, 0, -len(vectors) % _ROW_STEP))
    return (padded @ weight.bfloat16())[: len(vectors)].float()
