"""The optimisers that the `optimiser` setting names."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from heads.settings import Settings

_NARROWEST_MATRIX = 32
_MOMENTUM = 0.95
_NEWTON_SCHULZ_STEPS = 5
_NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.775, 2.0315)
_ADAMW_STEP_SIZE = 0.2
"""The root mean square of AdamW's step at a rate of 1. Muon's is scaled to it, so that one rate serves both."""


def optimisers_for(
    parameters: Iterable[nn.Parameter], settings: Settings, *, rate_factor: float, bf16: bool
) -> list[Optimizer]:
    """AdamW for all the parameters, or Muon for the hidden matrices and AdamW for the rest."""
    for_muon, for_adamw = [], []
    for parameter in parameters:
        if settings.optimiser == "muon" and parameter.dim() == 2 and min(parameter.shape) >= _NARROWEST_MATRIX:
            for_muon.append(parameter)
        else:
            for_adamw.append(parameter)

    rate = settings.learning_rate * rate_factor
    optimisers: list[Optimizer] = []
    if for_adamw:
        optimisers.append(torch.optim.AdamW(for_adamw, lr=rate, weight_decay=settings.weight_decay, fused=True))
    if for_muon:
        optimisers.append(Muon(for_muon, lr=rate, weight_decay=settings.weight_decay, bf16=bf16))
    return optimisers


class Muon(Optimizer):
    """Moves each matrix along its orthogonalised momentum (Jordan et al., 2024).

    `torch.optim.Muon` always multiplies in bf16, which a CPU without bf16 does twenty times as slowly as fp32.
    """

    def __init__(self, matrices: Sequence[nn.Parameter], *, lr: float, weight_decay: float, bf16: bool) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay})
        self._dtype = torch.bfloat16 if bf16 else torch.float32
        for matrix in matrices:
            self.state[matrix]["momentum"] = torch.zeros_like(matrix)

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        [group] = self.param_groups
        for matrix in group["params"]:
            if matrix.grad is None:
                continue
            momentum = self.state[matrix]["momentum"]
            momentum.lerp_(matrix.grad, 1 - _MOMENTUM)
            nesterov = matrix.grad.lerp(momentum, _MOMENTUM)
            direction = _orthogonalised(nesterov.to(self._dtype))
            matrix.mul_(1 - group["lr"] * group["weight_decay"])
            matrix.sub_(direction, alpha=group["lr"] * _ADAMW_STEP_SIZE * max(matrix.shape) ** 0.5)


def _orthogonalised(matrix: Tensor) -> Tensor:
    """With the same singular vectors, and singular values near 1, by the Newton-Schulz iteration."""
    rows, columns = matrix.shape
    if rows > columns:  # The Gram matrix of the shorter side is cheaper.
        return _orthogonalised(matrix.T).T
    linear, cubic, quintic = _NEWTON_SCHULZ_COEFFICIENTS
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=linear)
    return matrix
