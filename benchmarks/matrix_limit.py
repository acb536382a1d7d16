"""How many frames a second ViT-B/16 could reach on this machine's CPUs, if matrix products were all of the work.

    python -m benchmarks.matrix_limit [--precision bf16]

Compare it with the frames a second of `benchmarks.video`.
"""

import time
from concurrent.futures import ThreadPoolExecutor

import torch

from benchmarks.measuring import argument_parser, describe_machine
from features.hardware import allowed_cpus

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


def gflop_per_s(shape: tuple[int, int, int], dtype: torch.dtype, threads: int) -> float:
    torch.set_num_threads(threads)
    rows, inner, columns = shape
    left = torch.randn(rows, inner, dtype=dtype)
    right = torch.randn(columns, inner, dtype=dtype).T
    out = left @ right
    products = 0
    began = time.perf_counter()
    while time.perf_counter() - began < _TRIAL_S:
        torch.matmul(left, right, out=out)
        products += 1
    return 2 * rows * inner * columns * products / (time.perf_counter() - began) / 1e9


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--precision", default="fp32", choices=("fp32", "bf16"))
    precision = parser.parse_args().precision
    dtype = torch.bfloat16 if precision == "bf16" else torch.float32
    print(describe_machine())

    # The best counts: all CPUs on one product, or each on its own.
    cpus = allowed_cpus()
    rates = [gflop_per_s(shape, dtype, threads=cpus) for shape in _SHAPES]
    with ThreadPoolExecutor(cpus) as pool:
        for shape in _SHAPES:
            trials = [pool.submit(gflop_per_s, shape, dtype, threads=1) for _ in range(cpus)]
            rates.append(sum(trial.result() for trial in trials))
    best = max(rates)
    print(f"{best:.0f} GFLOP/s in {precision}, and {gflop_per_frame():.1f} GFLOP a frame")
    print(f"at most {best / gflop_per_frame():.2f} frames/s")


if __name__ == "__main__":
    main()
