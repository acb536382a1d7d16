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
_ROW_STEP = 64
_HAS_AVX512 = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
_FEWEST_ONEDNN_ROWS = 384
_FEWEST_ONEDNN_WEIGHTS = 16_384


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
    if vectors.dtype == torch.bfloat16:
        return (padded_rows(vectors) @ weight.bfloat16())[: len(vectors)].float()
    if _suits_onednn(vectors, weight):
        padded = padded_rows(vectors).contiguous().to_mkldnn()
        return functional.linear(padded, weight.T.contiguous()).to_dense()[: len(vectors)]
    return vectors @ weight


def _suits_onednn(vectors: Tensor, weight: Tensor) -> bool:
    """For large products on an AMD CPU with AVX-512, oneDNN is nearly twice as fast as torch's default, MKL."""
    is_large = len(vectors) >= _FEWEST_ONEDNN_ROWS and weight.numel() >= _FEWEST_ONEDNN_WEIGHTS
    is_fp32_on_cpu = vectors.is_cpu and vectors.dtype == torch.float32
    return _HAS_AVX512 and is_large and is_fp32_on_cpu and not torch.is_grad_enabled()


def padded_rows(vectors: Tensor) -> Tensor:
    """[rows, width], followed by rows of zeros up to one of few different numbers.

    oneDNN, which also computes GELU, compiles and keeps a kernel for each new shape. That takes time and memory.
    """
    return functional.pad(vectors, (0, 0, 0, -len(vectors) % _ROW_STEP))
