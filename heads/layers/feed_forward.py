"""Dropout, and the layers that follow a head's first one."""

from functools import lru_cache

import torch
from torch import Tensor, nn

from heads.threads import generator

_PIECE = 1 << 21
"""The most numbers that are taken from one place of the long mask."""


class Dropout(nn.Module):
    """Takes its mask from a random place in one long mask. Drawing a new one costs more than the next layer."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, values: Tensor) -> Tensor:
        if not self.training or not self.rate:
            return values
        long_mask = _long_mask(self.rate, values.dtype, values.device)
        piece_count = values.numel() // _PIECE + 1
        starts = torch.randint(_PIECE, (piece_count,), generator=generator()).tolist()
        pieces = [long_mask[start : start + _PIECE] for start in starts]
        mask = pieces[0] if piece_count == 1 else torch.cat(pieces)
        return values * mask[: values.numel()].view(values.shape)


@lru_cache(maxsize=8)
def _long_mask(rate: float, dtype: torch.dtype, device: torch.device) -> Tensor:
    """0 for a dropped number, and for a kept one the factor that keeps the mean."""
    is_kept = torch.rand(2 * _PIECE, generator=torch.Generator().manual_seed(0)) >= rate
    return (is_kept.float() / (1 - rate)).to(device, dtype)


def after_first_layer(*, hidden: int, depth: int, outputs: int, dropout: float) -> nn.Sequential:
    """The rest of a feed-forward network with `depth` hidden layers: [n, hidden] before its ReLU to [n, outputs]."""
    layers: list[nn.Module] = []
    for _ in range(depth - 1):
        layers += [nn.ReLU(), Dropout(dropout), nn.Linear(hidden, hidden)]
    return nn.Sequential(*layers, nn.ReLU(), Dropout(dropout), nn.Linear(hidden, outputs))
