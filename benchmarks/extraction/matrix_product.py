"""Print the best GFLOP/s of a matrix product on all CPUs. Usage: matrix_product.py fp32|bf16"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

import torch

from features.hardware import allowed_cpus

SHAPES = (985, 768, 3072), (2048, 2048, 2048)  # Five frames through a ViT-B layer, and a large square.
DTYPE = {"fp32": torch.float32, "bf16": torch.bfloat16}[sys.argv[1]]


def rate(shape: tuple[int, int, int], threads: int) -> float:
    torch.set_num_threads(threads)
    rows, inner, columns = shape
    left, right = torch.randn(rows, inner, dtype=DTYPE), torch.randn(columns, inner, dtype=DTYPE).T
    out = left @ right
    began, products = time.perf_counter(), 0
    while (spent_s := time.perf_counter() - began) < 1.5:
        torch.matmul(left, right, out=out)
        products += 1
    return 2e-9 * rows * inner * columns * products / spent_s


cpus = allowed_cpus()
together = [rate(shape, cpus) for shape in SHAPES]
with ThreadPoolExecutor(cpus) as pool:
    apart = [sum(pool.map(rate, [shape] * cpus, [1] * cpus)) for shape in SHAPES]
print(max(together + apart))
