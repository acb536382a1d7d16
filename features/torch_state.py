"""Torch's process-wide settings. They belong to the program that calls us, so we change them only for a while."""

from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import torch

from storage.process_lock import ProcessLock

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16}

_FP32_SETTINGS: dict[str, tuple[Any, ...]] = {
    "cpu": (torch.backends.mkldnn.matmul, torch.backends.mkldnn.conv, torch.backends.mkldnn.rnn),  # type: ignore[attr-defined]
    "cuda": (torch.backends.cuda.matmul, torch.backends.cudnn.conv, torch.backends.cudnn.rnn),  # type: ignore[attr-defined]
}
"""What says, for each kind of device, whether fp32 inputs may be rounded to TF32 or bf16."""

_lock = ProcessLock()
_computations = Counter[str]()
_host_values: dict[str, list[tuple[Any, str]]] = {}


@contextmanager
def exact_fp32(device: str) -> Iterator[None]:
    """Compute fp32 with all its bits. By default a GPU keeps only 10 of them in convolutions and LSTMs.

    Threads share the settings, so the first computation to begin changes them and the last to end restores them.
    """
    kind = torch.device(device).type
    with _lock.held():
        if _computations[kind] == 0:
            _host_values[kind] = _stop_rounding(kind)
        _computations[kind] += 1
    try:
        yield
    finally:
        with _lock.held():
            _computations[kind] -= 1
            if _computations[kind] == 0:
                _restore(_host_values.pop(kind))


def _stop_rounding(kind: str) -> list[tuple[Any, str]]:
    """Returns the settings that it changed, each with the value that it had."""
    changed = []
    for setting in _FP32_SETTINGS.get(kind, ()):
        if setting.fp32_precision in ("tf32", "bf16"):
            changed.append((setting, setting.fp32_precision))
            setting.fp32_precision = "ieee"
    return changed


def _restore(changed: list[tuple[Any, str]]) -> None:
    for setting, value in changed:
        # With "none" a setting follows `torch.backends.fp32_precision` again, which may be where its value came from.
        setting.fp32_precision = "none"
        if setting.fp32_precision != value:
            setting.fp32_precision = value


@contextmanager
def exact_inference(device: str) -> Iterator[None]:
    """Run a model in the precision of its weights, even if the caller is inside an autocast of its own."""
    with torch.inference_mode(), torch.autocast(torch.device(device).type, enabled=False), exact_fp32(device):
        yield


def own_random_state(device: str = "cpu") -> AbstractContextManager[None]:
    """Afterwards, the generators of the CPU and of the device are as they were."""
    gpus = [] if device == "cpu" else [torch.device(device)]
    return torch.random.fork_rng(gpus)


def seed_device(seed: int, device: str) -> None:
    """Seed the CPU and this device. `torch.manual_seed` would seed every GPU, and `own_random_state` restores one."""
    torch.default_generator.manual_seed(seed)
    if device != "cpu":
        with torch.cuda.device(device):
            torch.cuda.manual_seed(seed)
