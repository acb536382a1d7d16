"""The training loop of every head: an optimiser, a moving average of the weights, and early stopping on dev."""

import threading
import time
from collections.abc import Callable, Sequence, Set
from concurrent.futures import FIRST_COMPLETED, wait
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from statistics import fmean

import torch
from torch import Tensor, nn

from heads.batches import batches
from heads.optimiser import AdamW, Muon
from heads.precision import wide_products_in_bf16
from heads.randomness import drawing_from
from heads.settings import Settings
from heads.threads import thread_pool
from storage.digests import digest_json
from storage.errors import PipelineError
from storage.progress import OnEvent, Progress, epoch_events

_STEPS_BEFORE_STOPPING = 200
"""On a tiny corpus an epoch is a step or two, and patience would run out before learning begins."""


@dataclass(frozen=True, kw_only=True)
class Stage:
    """One network to train. `loss` takes indexes of examples, whose sizes in words are `sizes`.

    If no other network has a say in it, `reads` names the settings that do, and `frames` if it reads those.
    A network that `is_trained` already stays as it is, unless an epoch scores at least as well on dev.
    """

    name: str
    network: nn.Module
    sizes: Sequence[int]
    loss: Callable[[Sequence[int]], Tensor]
    dev_score: Callable[[], float]
    epochs: int
    rate_factor: float = 1.0
    reads: Set[str] | None = None
    is_trained: bool = False


def numbered(members: Sequence[Stage], *, always: bool = False) -> list[Stage]:
    """The stages of an ensemble's members, told apart by name."""
    if len(members) == 1 and not always:
        return list(members)
    return [replace(stage, name=f"{stage.name} {number}") for number, stage in enumerate(members, 1)]


@dataclass(frozen=True, kw_only=True)
class StageRecord:
    """The dev F1, mean loss and seconds of each epoch, the epoch that was kept (from 1), and their mean seconds.

    `best_epoch` is 0 if the network was better as it began, with `start_f1`.
    """

    name: str
    dev_f1: tuple[float, ...]
    best_epoch: int
    epoch_s: float
    loss: tuple[float, ...] = ()
    seconds: tuple[float, ...] = ()
    start_f1: float | None = None


def require_finite(values: Tensor, what: str = "scores of the heads") -> Tensor:
    if not values.isfinite().all():
        raise PipelineError(f"Training diverged: the {what} are not finite. Train with a lower --set learning_rate.")
    return values


def train_stages(
    stages: Sequence[Stage],
    settings: Settings,
    seed: int,
    progress: Progress,
    *,
    on_event: OnEvent | None = None,
    bf16: bool = False,
) -> list[StageRecord]:
    """Leaves each network in evaluation mode, holding the averaged weights of its best epoch.

    A thread takes an epoch of one network at a time.
    """
    stop = threading.Event()
    runs = [_Run(stage, settings, seed, stop, bf16) for stage in stages]
    with thread_pool() as pool, ExitStack() as on_leaving:
        on_leaving.callback(stop.set)
        for stage in stages:
            progress(stage.name, 0, stage.epochs)
        running = {pool.submit(run.epoch): run for run in runs}
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                run, goes_on = running.pop(future), future.result()
                progress(run.stage.name, len(run.scores), run.stage.epochs if goes_on else len(run.scores))
                if on_event:
                    on_event(epoch_events(asdict(run.record()))[-1])
                if goes_on:
                    running[pool.submit(run.epoch)] = run
    return [run.finish() for run in runs]


class _Run:
    def __init__(self, stage: Stage, settings: Settings, seed: int, stop: threading.Event, bf16: bool) -> None:
        self.stage, self._settings, self._stop, self._bf16 = stage, settings, stop, bf16
        self._generator = torch.Generator().manual_seed(int(digest_json([seed, stage.name])[:8], 16))
        parameters, rate = list(stage.network.parameters()), settings.learning_rate * stage.rate_factor
        self._optimiser = (
            Muon(parameters, rate=rate, weight_decay=settings.weight_decay, bf16=bf16)
            if settings.optimiser == "muon"
            else AdamW(parameters, rate=rate, weight_decay=settings.weight_decay)
        )
        self._weights = [parameter.detach() for parameter in parameters]
        self._average = [weight.clone() for weight in self._weights]
        self._best: dict[str, Tensor] = {}
        self.scores: list[float] = []
        self._losses: list[float] = []
        self._seconds: list[float] = []
        self._start_f1: float | None = None
        self._steps, self._best_epoch, self._best_f1 = 0, 0, -1.0

    def epoch(self) -> bool:
        """Whether another should follow."""
        if self.stage.is_trained and not self.scores:
            self._start_f1 = self._judge(epoch=0)
        began = time.perf_counter()
        with drawing_from(self._generator), wide_products_in_bf16(self._bf16):
            self._learn()
        self._seconds.append(time.perf_counter() - began)
        if self._stop.is_set():
            return False
        self.scores.append(self._judge(epoch=len(self.scores) + 1))
        tired = len(self.scores) - self._best_epoch >= self._settings.patience and self._steps >= _STEPS_BEFORE_STOPPING
        return not tired and len(self.scores) < self.stage.epochs

    def finish(self) -> StageRecord:
        self.stage.network.load_state_dict(self._best)
        return self.record()

    def record(self) -> StageRecord:
        return StageRecord(
            name=self.stage.name,
            dev_f1=tuple(self.scores),
            best_epoch=self._best_epoch,
            epoch_s=fmean(self._seconds),
            loss=tuple(self._losses),
            seconds=tuple(self._seconds),
            start_f1=self._start_f1,
        )

    def _learn(self) -> None:
        stage, settings = self.stage, self._settings
        stage.network.train().zero_grad()
        order = torch.randperm(len(stage.sizes), generator=self._generator).tolist()
        shuffled, total = batches(stage.sizes, settings.batch_words, order), 0.0
        for batch in shuffled:
            if self._stop.is_set():
                return
            loss = require_finite(stage.loss(batch), f"losses of the {stage.name}")
            loss.backward()
            total += loss.item()
            self._optimiser.step()
            self._steps += 1
            # The window grows with the run at first, so that the random start leaves the average quickly.
            window = max(1.0, min(settings.averaging_epochs * len(shuffled), self._steps / 4))
            torch._foreach_lerp_(self._average, self._weights, 1 / window)
        self._losses.append(total / max(len(shuffled), 1))

    def _judge(self, epoch: int) -> float:
        network, current = self.stage.network.eval(), [weight.clone() for weight in self._weights]
        for weight, mean in zip(self._weights, self._average, strict=True):
            weight.copy_(require_finite(mean, f"weights of the {self.stage.name}"))
        with torch.no_grad():
            score = self.stage.dev_score()
        # Ties go to the later epoch: a small dev set can stay flat while the head is still learning.
        if score >= self._best_f1:
            self._best = {name: value.clone() for name, value in network.state_dict().items()}
            self._best_epoch, self._best_f1 = epoch, score
        torch._foreach_copy_(self._weights, current)
        return score
