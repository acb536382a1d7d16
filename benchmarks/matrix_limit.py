"""How many frames a second ViT-B/16 could reach on this machine's CPUs, if matrix products were all of the work."""

import time
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import torch

from features.hardware import allowed_cpus
from features.onednn import speed_up_linear_layers
from features.torch_state import DTYPES
from storage.cache.identity import Precision

# (rows, inner, columns): five frames through a layer of ViT-B, and a large square.
_SHAPES = [(985, 768, 3072), (2048, 2048, 2048)]
_TRIAL_S = 1.5


def gflop_per_frame(*, layers: int = 12, width: int = 768, inner_width: int = 3072, patch: int = 16) -> float:
    """For a picture of 224 by 224 pixels. A multiplication and its addition count as two operations."""
    patches = (224 // patch) ** 2
    tokens = patches + 1
    embedding = patches * 3 * patch**2 * width
    projections = 4 * tokens * width**2
    attention = 2 * tokens**2 * width
    feed_forward = 2 * tokens * width * inner_width
    return 2 * (embedding + layers * (projections + attention + feed_forward)) / 1e9


def gflop_per_s(shape: tuple[int, int, int], dtype: torch.dtype, threads: int, *, by_onednn: bool) -> float:
    torch.set_num_threads(threads)
    rows, inner, columns = shape
    inputs = torch.randn(rows, inner, dtype=dtype)
    layer = torch.nn.Sequential(torch.nn.Linear(inner, columns, bias=False, dtype=dtype)).requires_grad_(False)
    if by_onednn:
        speed_up_linear_layers(layer, dtype, may_prepack=True)
    layer(inputs)
    products = 0
    began = time.perf_counter()
    while time.perf_counter() - began < _TRIAL_S:
        layer(inputs)
        products += 1
    return 2 * rows * inner * columns * products / (time.perf_counter() - began) / 1e9


def most_frames_per_s(precision: Precision) -> float:
    """The best counts: all CPUs on one product or each on its own, and by oneDNN or by torch's own choice."""
    dtype = DTYPES[precision]
    cpus = allowed_cpus()
    rates = []
    with ThreadPoolExecutor(cpus) as pool:
        for shape, by_onednn in product(_SHAPES, (True, False)):
            rates.append(gflop_per_s(shape, dtype, threads=cpus, by_onednn=by_onednn))
            trials = [pool.submit(gflop_per_s, shape, dtype, threads=1, by_onednn=by_onednn) for _ in range(cpus)]
            rates.append(sum(trial.result() for trial in trials))
    return max(rates) / gflop_per_frame()
