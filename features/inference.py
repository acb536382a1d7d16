"""Make a loaded model, and the process around it, ready for inference."""

import ctypes
import platform

import torch

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16}

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def prepare(model: torch.nn.Module, device: str) -> None:
    model.eval().requires_grad_(False).to(device)
    if device == "cpu":
        keep_freed_memory()


def keep_freed_memory() -> None:
    """Let the C allocator reuse a layer's activations for the next layer, in this whole process.

    Otherwise it returns them to the kernel, which must zero them again. Dask's workers are set up to do so at once,
    which costs ViT-B/16 some 30,000 page faults a frame.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)  # the most that glibc allows
        mallopt(_M_TRIM_THRESHOLD, 256 << 20)
