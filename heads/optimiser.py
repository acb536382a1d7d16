"""The optimisers that the `optimiser` setting names.

They do not use torch's `Optimizer` class. It imports torch's compiler, which costs every training process over a second
and 150 MiB, and sets a variable in the host's environment.
"""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from heads.settings import Settings

_NARROWEST_MATRIX = 32
_MOMENTUM = 0.95
_NEWTON_SCHULZ_STEPS = 5
_NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.775, 2.0315)
_ADAMW_STEP_SIZE = 0.2
"""The root mean square of AdamW's step at a rate of 1. Muon's is scaled to it, so that one rate serves both."""


class AdamW:
    """Keeps the state of torch's own AdamW step."""

    def __init__(self, parameters: Sequence[nn.Parameter], *, rate: float, weight_decay: float) -> None:
        self._rate = rate
        self._weight_decay = weight_decay
        self._means = {parameter: torch.zeros_like(parameter) for parameter in parameters}
        self._mean_squares = {parameter: torch.zeros_like(parameter) for parameter in parameters}
        self._step_counts = {parameter: torch.zeros((), device=parameter.device) for parameter in parameters}

    @torch.no_grad()
    def step(self) -> None:
        """Move the parameters that have a gradient."""
        gradients = {parameter: parameter.grad for parameter in self._means if parameter.grad is not None}
        adamw(
            params=list(gradients),
            grads=list(gradients.values()),
            exp_avgs=[self._means[parameter] for parameter in gradients],
            exp_avg_sqs=[self._mean_squares[parameter] for parameter in gradients],
            max_exp_avg_sqs=[],
            state_steps=[self._step_counts[parameter] for parameter in gradients],
            lr=self._rate,
            weight_decay=self._weight_decay,
            beta1=0.9,
            beta2=0.999,
            eps=1e-8,
            fused=True,
            amsgrad=False,
            maximize=False,
        )


class Muon:
    """Moves each matrix along its orthogonalised momentum (Jordan et al., 2024).

    `torch.optim.Muon` always multiplies in bf16, which a CPU without bf16 does twenty times as slowly as fp32.
    """

    def __init__(self, matrices: Sequence[nn.Parameter], *, rate: float, weight_decay: float, bf16: bool) -> None:
        self._rate = rate
        self._weight_decay = weight_decay
        self._dtype = torch.bfloat16 if bf16 else torch.float32
        self._momenta = {matrix: torch.zeros_like(matrix) for matrix in matrices}

    @torch.no_grad()
    def step(self) -> None:
        """Move the matrices that have a gradient."""
        for matrix, momentum in self._momenta.items():
            if matrix.grad is None:
                continue
            momentum.lerp_(matrix.grad, 1 - _MOMENTUM)
            nesterov = matrix.grad.lerp(momentum, _MOMENTUM)
            direction = _orthogonalised(nesterov.to(self._dtype))
            matrix.mul_(1 - self._rate * self._weight_decay)
            matrix.sub_(direction, alpha=self._rate * _ADAMW_STEP_SIZE * max(matrix.shape) ** 0.5)


def optimisers_for(
    parameters: Iterable[nn.Parameter], settings: Settings, *, rate_factor: float, bf16: bool
) -> tuple[AdamW, Muon]:
    """Muon gets the hidden matrices if the settings ask for it, and AdamW gets the rest."""
    for_muon = []
    for_adamw = []
    for parameter in parameters:
        if settings.optimiser == "muon" and parameter.dim() == 2 and min(parameter.shape) >= _NARROWEST_MATRIX:
            for_muon.append(parameter)
        else:
            for_adamw.append(parameter)
    rate = settings.learning_rate * rate_factor
    return (
        AdamW(for_adamw, rate=rate, weight_decay=settings.weight_decay),
        Muon(for_muon, rate=rate, weight_decay=settings.weight_decay, bf16=bf16),
    )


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
