"""Encoders give a few dimensions huge values, which would drown the others in a product of two vectors."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn


class Standardise(nn.Module):
    """Gives each dimension zero mean and unit variance over the training data: [..., width] to the same."""

    mean: Tensor
    scale: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("scale", torch.ones(width))

    def fit(self, blocks: Iterable[Tensor]) -> None:
        count = 0
        total, squares = torch.zeros(2, len(self.mean), dtype=torch.float64)
        for block in blocks:
            for rows in block.flatten(0, -2).split(4096):
                count += len(rows)
                total += rows.double().sum(0)
                squares += rows.double().square().sum(0)
        mean = total / max(count, 1)
        deviation = (squares / max(count, 1) - mean.square()).clamp(min=0).sqrt()
        self.mean.copy_(mean)
        self.scale.copy_(torch.where(deviation > 1e-6, 1 / deviation, 1))

    def forward(self, vectors: Tensor) -> Tensor:
        return (vectors - self.mean).mul_(self.scale)
