"""The training loop of every head: AdamW, a moving average of the weights, and early stopping on dev."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn

from heads.batches import batches
from heads.settings import Settings
from storage.errors import PipelineError
from storage.progress import Progress


@dataclass(frozen=True, kw_only=True)
class Stage:
    """One network to train. `loss` takes indexes of examples, whose sizes in words are `sizes`."""

    name: str
    network: nn.Module
    sizes: Sequence[int]
    loss: Callable[[Sequence[int]], Tensor]
    dev_score: Callable[[], float]
    epochs: int
    rate_factor: float = 1.0


def numbered(members: Sequence[Stage]) -> list[Stage]:
    """The stages of an ensemble's members, told apart by name."""
    if len(members) == 1:
        return list(members)
    return [replace(stage, name=f"{stage.name} {number}") for number, stage in enumerate(members, 1)]


@dataclass(frozen=True, kw_only=True)
class StageRecord:
    """The dev F1 after each epoch, the epoch that was kept (from 1), and the mean seconds of training an epoch."""

    name: str
    dev_f1: tuple[float, ...]
    best_epoch: int
    epoch_s: float


def train_stage(stage: Stage, settings: Settings, progress: Progress) -> StageRecord:
    """Leaves the network in evaluation mode, holding the averaged weights of its best epoch."""
    weights = list(stage.network.parameters())
    rate = settings.learning_rate * stage.rate_factor
    optimiser = torch.optim.AdamW(weights, lr=rate, weight_decay=settings.weight_decay, fused=True)
    average = best = _copy(weights)
    scores: list[float] = []
    steps, best_epoch, seconds = 0, 0, 0.0
    progress(stage.name, 0, stage.epochs)
    for epoch in range(1, stage.epochs + 1):
        began = time.perf_counter()
        stage.network.train()
        shuffled = batches(stage.sizes, settings.batch_words, torch.randperm(len(stage.sizes)).tolist())
        for batch in shuffled:
            _step(stage, batch, optimiser)
            steps += 1
            # The window grows with the run at first, so that the random start leaves the average quickly.
            window = max(1.0, min(settings.averaging_epochs * len(shuffled), steps / 4))
            for mean, weight in zip(average, weights, strict=True):
                mean.lerp_(weight.detach(), 1 / window)
        seconds += time.perf_counter() - began

        stage.network.eval()
        current = _copy(weights)
        _assign(weights, average)
        with torch.no_grad():
            scores.append(stage.dev_score())
        _assign(weights, current)
        # Ties go to the later epoch: a small dev set can stay flat while the head is still learning.
        if scores[-1] >= max(scores):
            best, best_epoch = _copy(average), epoch
        if epoch - best_epoch >= settings.patience and steps >= _STEPS_BEFORE_STOPPING:
            break
        progress(stage.name, epoch, stage.epochs)
    progress(stage.name, len(scores), len(scores))
    _assign(weights, best)
    return StageRecord(name=stage.name, dev_f1=tuple(scores), best_epoch=best_epoch, epoch_s=seconds / len(scores))


_STEPS_BEFORE_STOPPING = 200
"""On a tiny corpus an epoch is a step or two, and patience would run out before learning begins."""


def _step(stage: Stage, batch: Sequence[int], optimiser: torch.optim.Optimizer) -> None:
    loss = stage.loss(batch)
    if not math.isfinite(loss.item()):
        raise PipelineError(f"Training the {stage.name} diverged. Try a lower --set learning_rate.")
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()


def _copy(weights: Sequence[Tensor]) -> list[Tensor]:
    return [weight.detach().clone() for weight in weights]


def _assign(weights: Sequence[Tensor], values: Sequence[Tensor]) -> None:
    for weight, value in zip(weights, values, strict=True):
        weight.detach().copy_(value)
