"""Dropout, and the layers that follow a head's first one."""

from functools import lru_cache

import torch
from torch import Tensor, nn

from heads.randomness import generator

_MASK_NUMBERS = 1 << 21


class Dropout(nn.Module):
    """Takes its mask from a random place in one long mask. Drawing a new one costs more than the next layer."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, values: Tensor) -> Tensor:
        if not self.training or not self.rate:
            return values
        mask, count = _long_mask(self.rate, values.dtype, values.device), values.numel()
        starts = torch.randint(_MASK_NUMBERS, (count // _MASK_NUMBERS + 1,), generator=generator()).tolist()
        pieces = [mask[start : start + _MASK_NUMBERS] for start in starts]
        return values * (pieces[0] if len(pieces) == 1 else torch.cat(pieces))[:count].view(values.shape)


@lru_cache(maxsize=8)
def _long_mask(rate: float, dtype: torch.dtype, device: torch.device) -> Tensor:
    kept = torch.rand(2 * _MASK_NUMBERS, generator=torch.Generator().manual_seed(0)).ge_(rate)
    return kept.div_(1 - rate).to(device, dtype)


def after_first_layer(*, hidden: int, depth: int, outputs: int, dropout: float) -> nn.Sequential:
    """The rest of a feed-forward network with `depth` hidden layers: [n, hidden] before its ReLU to [n, outputs]."""
    layers: list[nn.Module] = []
    for width in [hidden] * (depth - 1) + [outputs]:
        layers += [nn.ReLU(), Dropout(dropout), nn.Linear(hidden, width)]
    return nn.Sequential(*layers)
