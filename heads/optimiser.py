"""AdamW by torch's function. Its `Optimizer` class imports the compiler, which takes as long as several epochs."""

from collections.abc import Sequence

import torch
from torch import nn
from torch.optim.adamw import adamw


class AdamW:
    def __init__(self, parameters: Sequence[nn.Parameter], *, rate: float, weight_decay: float) -> None:
        self._rate, self._weight_decay = rate, weight_decay
        self._state = [
            (x, torch.zeros_like(x), torch.zeros_like(x), torch.zeros((), device=x.device)) for x in parameters
        ]

    @torch.no_grad()
    def step(self) -> None:
        """Moves the parameters that have a gradient, and clears it."""
        moving = [(x, x.grad, *state) for x, *state in self._state if x.grad is not None]
        weights, gradients, means, squares, steps = ([each[at] for each in moving] for at in range(5))
        adamw(
            weights,
            gradients,
            means,
            squares,
            [],
            steps,
            fused=True,
            amsgrad=False,
            maximize=False,
            lr=self._rate,
            weight_decay=self._weight_decay,
            beta1=0.9,
            beta2=0.999,
            eps=1e-8,
        )
        for weight in weights:
            weight.grad = None
