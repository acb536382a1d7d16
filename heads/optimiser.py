"""AdamW and Muon without torch's `Optimizer` class, whose import of the compiler takes as long as several epochs."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

_NARROWEST_MATRIX = 32
_MOMENTUM = 0.95
_NEWTON_SCHULZ_STEPS, _QUINTIC = 5, (3.4445, -4.775, 2.0315)
_ADAMW_STEP_SIZE = 0.2
"""The root mean square of AdamW's step at a rate of 1. Muon's is scaled to it, so that one rate serves both."""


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


class Muon:
    """Moves each hidden matrix along its orthogonalised momentum (Jordan et al., 2024), and the rest by AdamW.

    torch's own always multiplies in bf16, which a CPU without it does ten times as slowly as fp32.
    """

    def __init__(self, parameters: Sequence[nn.Parameter], *, rate: float, weight_decay: float, bf16: bool) -> None:
        self._rate, self._weight_decay, self._dtype = rate, weight_decay, torch.bfloat16 if bf16 else torch.float32
        self._momenta = {
            x: torch.zeros_like(x) for x in parameters if x.dim() == 2 and min(x.shape) >= _NARROWEST_MATRIX
        }
        self._rest = AdamW([x for x in parameters if x not in self._momenta], rate=rate, weight_decay=weight_decay)

    @torch.no_grad()
    def step(self) -> None:
        """Moves the parameters that have a gradient, and clears it."""
        self._rest.step()
        for weight, momentum in self._momenta.items():
            if weight.grad is None:
                continue
            ahead = weight.grad.lerp_(momentum.lerp_(weight.grad, 1 - _MOMENTUM), _MOMENTUM)
            rate = self._rate * _ADAMW_STEP_SIZE * max(weight.shape) ** 0.5
            weight.mul_(1 - self._rate * self._weight_decay).sub_(_orthogonalised(ahead.to(self._dtype)), alpha=rate)
            weight.grad = None


def _orthogonalised(matrix: Tensor) -> Tensor:
    """With the same singular vectors, and singular values near 1."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    matrix, (linear, cubic, quintic) = matrix / matrix.norm().clamp(min=1e-7), _QUINTIC
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix
