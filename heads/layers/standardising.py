"""What is done to the cached vectors before any head reads them. It is learnt once, from the training data."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

_MEASURED_ROWS = 4096
_SUBSPACE_ITERATIONS = 2
"""A third would keep half a per cent more of the variance of unseen words."""


class Standardise(nn.Module):
    """Gives each dimension zero mean and unit variance over the training data: [..., width] to the same.

    Encoders give a few dimensions huge values, which would drown the others in a product of two vectors.
    """

    mean: Tensor
    scale: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("scale", torch.ones(width))

    def fit(self, blocks: Iterable[Tensor]) -> None:
        """Learn from all the vectors in some blocks of [..., width]."""
        count = 0
        total = torch.zeros(len(self.mean), dtype=torch.float64)
        total_of_squares = torch.zeros_like(total)
        for block in blocks:
            for rows in block.flatten(0, -2).split(_MEASURED_ROWS):
                count += len(rows)
                precise = rows.double()
                total += precise.sum(0)
                total_of_squares += precise.square().sum(0)
        mean = total / max(count, 1)
        variance = total_of_squares / max(count, 1) - mean.square()
        deviation = variance.clamp(min=0).sqrt()
        self.mean.copy_(mean)
        self.scale.copy_(torch.where(deviation > 1e-6, 1 / deviation, 1))

    def forward(self, vectors: Tensor) -> Tensor:
        return (vectors - self.mean).mul_(self.scale)


class PrincipalComponents(nn.Module):
    """Keeps the directions in which standardised vectors vary most: [words, width] to [words, count].

    They are turned at random within the space that they span. Each output then has a variance of about 1, and dropout
    takes the same share of every component. Giving the components equal weights first scored worse.
    """

    basis: Tensor

    def __init__(self, width: int, count: int) -> None:
        super().__init__()
        self.register_buffer("basis", torch.eye(width, count))

    def fit(self, sample: Tensor) -> None:
        """Learn from [words, width], by subspace iteration. An exact decomposition would take seconds."""
        width, count = self.basis.shape
        generator = torch.Generator().manual_seed(0)
        directions = torch.randn(width, count, generator=generator)
        for _ in range(_SUBSPACE_ITERATIONS):
            directions = _orthonormal(sample.T @ (sample @ directions))
        turned = directions @ _orthonormal(torch.randn(count, count, generator=generator))
        deviation = (sample @ turned).square().mean().sqrt()
        self.basis.copy_(turned / deviation if deviation > 1e-6 else turned)

    def forward(self, vectors: Tensor) -> Tensor:
        return vectors @ self.basis


def _orthonormal(columns: Tensor) -> Tensor:
    basis: Tensor = torch.linalg.qr(columns).Q
    return basis
