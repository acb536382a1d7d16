"""Dropout, and the layers that follow a head's first one."""

import torch
from torch import Tensor, nn


class Dropout(nn.Module):
    """Dropout that spends one random byte a number, which on a CPU is several times faster than `nn.Dropout`."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.dropped_bytes = min(round(rate * 256), 255)

    def forward(self, values: Tensor) -> Tensor:
        if not self.training or not self.dropped_bytes:
            return values
        noise = torch.empty(-(-values.numel() // 8), dtype=torch.int64).random_(-(2**63), None).view(torch.uint8)
        kept = noise[: values.numel()].view(values.shape).ge_(self.dropped_bytes)
        return values * kept.to(values.dtype).mul_(256 / (256 - self.dropped_bytes))


def after_first_layer(*, hidden: int, depth: int, outputs: int, dropout: float) -> nn.Sequential:
    """The rest of a feed-forward network with `depth` hidden layers: [n, hidden] before its ReLU to [n, outputs]."""
    layers: list[nn.Module] = []
    for width in [hidden] * (depth - 1) + [outputs]:
        layers += [nn.ReLU(), Dropout(dropout), nn.Linear(hidden, width)]
    return nn.Sequential(*layers)
