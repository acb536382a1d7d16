"""Products with wide vectors are most of a head's time, so they take the fastest way that the device has."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch
from torch import Tensor
from torch.nn import functional

_BF16 = ContextVar("bf16", default=False)
_WIDE = 512
_ROW_STEP = 64
_BLOCK_ROWS, _FEWEST_WEIGHTS = 384, 16_384
_HAS_AVX512 = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"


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
        return _in_blocks(vectors, weight) if _suits_onednn(vectors, weight) else vectors @ weight
    padded = functional.pad(vectors, (0, 0, 0, -len(vectors) % _ROW_STEP))
    return (padded @ weight.bfloat16())[: len(vectors)].float()


def _suits_onednn(vectors: Tensor, weight: Tensor) -> bool:
    """On an AMD CPU with AVX-512, it is twice as fast as torch's default, MKL. It has no gradient."""
    is_large = len(vectors) >= _BLOCK_ROWS and weight.numel() >= _FEWEST_WEIGHTS
    return (
        is_large and _HAS_AVX512 and vectors.is_cpu and vectors.dtype == torch.float32 and not torch.is_grad_enabled()
    )


def _in_blocks(vectors: Tensor, weight: Tensor) -> Tensor:
    *blocks, rest = vectors.split(_BLOCK_ROWS)
    packed = torch.ops.mkldnn._reorder_linear_weight(weight.T, _BLOCK_ROWS)
    products = [torch.ops.mkldnn._linear_pointwise(block, packed, None, "none", [], "") for block in blocks]
    return torch.cat([*products, rest @ weight])
