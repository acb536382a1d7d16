"""The training loop of every head: an optimiser, a moving average of the weights, and early stopping on dev."""

import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from concurrent.futures import FIRST_COMPLETED, wait
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from statistics import fmean

import torch
from torch import Tensor, nn

from heads.batches import batches
from heads.crossing import to_cpu
from heads.layers.products import wide_products_in_bf16
from heads.optimiser import optimisers_for
from heads.settings import Settings
from heads.threads import drawing_from, thread_pool
from storage.digests import digest_json
from storage.errors import PipelineError
from storage.progress import OnEvent, Progress, epoch_events

_FEWEST_BATCHES = 8
"""In an epoch. A dozen recipes fill two batches of the usual size, and the epochs would end before much is learnt."""
_STEPS_BEFORE_STOPPING = 200
"""On a small corpus an epoch is a few steps, and patience would run out before learning begins."""


@dataclass(frozen=True, kw_only=True)
class Stage:
    """One network to train. Batches, the optimiser, the average of the weights and early stopping are done for it."""

    name: str
    """What progress bars, events and the model's record call it."""
    network: nn.Module
    """The part of the resolver whose parameters are trained."""
    sizes: Sequence[int]
    """The number of words in each training example. A batch takes examples until it has enough."""
    loss: Callable[[Sequence[int]], Tensor | Mapping[str, Tensor]]
    """The loss of a batch, from the indexes of its examples: one number, or several by name. Those are added up for
    training, and each epoch's event has their means as `losses`."""
    dev_score: Callable[[], float]
    """The score on dev, where higher is better. It is asked for after each epoch, and the best epoch is kept."""
    epochs: int
    """The most epochs."""
    rate_factor: float = 1.0
    """What `learning_rate` is multiplied by."""
    reads: Set[str] | None = None
    """If no other network has a say in this one: the settings that do, and `frames` if it reads those. The cells of a
    grid that agree on them train it once."""
    is_trained: bool = False
    """Whether the network is trained already, and stays as it is unless an epoch scores at least as well on dev."""


@dataclass(frozen=True, kw_only=True)
class StageRecord:
    """The dev F1, mean loss and seconds of each epoch, the epoch that was kept (from 1), and their mean seconds.

    `best_epoch` is 0 if the network was better as it began, with `start_f1`. `losses` has each epoch's named losses.
    """

    name: str
    dev_f1: tuple[float, ...]
    best_epoch: int
    epoch_s: float
    loss: tuple[float, ...] = ()
    losses: tuple[dict[str, float], ...] = ()
    seconds: tuple[float, ...] = ()
    start_f1: float | None = None


def numbered(members: Sequence[Stage]) -> list[Stage]:
    """The stages of an ensemble's members, told apart by name. A stage's name is part of its seed."""
    return [replace(stage, name=f"{stage.name} {number}") for number, stage in enumerate(members, start=1)]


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
    """Train the stages side by side. Each network ends in evaluation mode, with the averaged weights of its best epoch.

    A thread takes one epoch of one network at a time, so that few threads can share many networks evenly.
    """
    stop = threading.Event()
    runs = [_Run(stage, settings, seed, stop, bf16) for stage in stages]
    for stage in stages:
        progress(stage.name, 0, stage.epochs)
    with thread_pool() as pool:
        try:
            running = {pool.submit(run.epoch): run for run in runs}
            while running:
                for finished in wait(running, return_when=FIRST_COMPLETED).done:
                    finished.result()
                    run = running.pop(finished)
                    run.report(progress, on_event)
                    if not run.is_over():
                        running[pool.submit(run.epoch)] = run
        finally:
            stop.set()  # After an error or Ctrl-C, the other threads leave at their next batch.
    for run in runs:
        run.restore_best()
    return [run.record() for run in runs]


class _Run:
    """The state of one stage between its epochs."""

    def __init__(self, stage: Stage, settings: Settings, seed: int, stop: threading.Event, bf16: bool) -> None:
        self._stage = stage
        self._settings = settings
        self._stop = stop
        self._bf16 = bf16
        own_seed = int(digest_json([seed, stage.name])[:8], 16)
        self._generator = torch.Generator().manual_seed(own_seed)
        self._parameters = list(stage.network.parameters())
        self._optimisers = optimisers_for(self._parameters, settings, rate_factor=stage.rate_factor, bf16=bf16)
        self._average = _MovingAverage(self._parameters)
        self._steps = 0

        self._scores: list[float] = []
        self._losses: list[float] = []
        self._named_losses: list[dict[str, float]] = []
        self._seconds: list[float] = []
        self._start_f1: float | None = None
        self._best_epoch = 0
        self._best_score = -math.inf
        self._best_weights: dict[str, Tensor] = {}

    def epoch(self) -> None:
        if self._stage.is_trained and not self._scores:
            self._start_f1 = self._score_on_dev(epoch=0)
        began = time.perf_counter()
        with drawing_from(self._generator), wide_products_in_bf16(self._bf16):
            self._learn()
        self._seconds.append(time.perf_counter() - began)
        if not self._stop.is_set():
            self._scores.append(self._score_on_dev(epoch=len(self._scores) + 1))

    def is_over(self) -> bool:
        epochs_done = len(self._scores)
        has_stalled = epochs_done - self._best_epoch >= self._settings.patience
        return epochs_done >= self._stage.epochs or (has_stalled and self._steps >= _STEPS_BEFORE_STOPPING)

    def report(self, progress: Progress, on_event: OnEvent | None) -> None:
        epochs_done = len(self._scores)
        progress(self._stage.name, epochs_done, epochs_done if self.is_over() else self._stage.epochs)
        if on_event:
            on_event(epoch_events(asdict(self.record()))[-1])

    def restore_best(self) -> None:
        self._stage.network.load_state_dict(self._best_weights)

    def record(self) -> StageRecord:
        return StageRecord(
            name=self._stage.name,
            dev_f1=tuple(self._scores),
            best_epoch=self._best_epoch,
            epoch_s=fmean(self._seconds),
            loss=tuple(self._losses),
            losses=tuple(self._named_losses) if any(self._named_losses) else (),
            seconds=tuple(self._seconds),
            start_f1=self._start_f1,
        )

    def _learn(self) -> None:
        """One pass over the examples in a new order. It records the mean losses of a batch."""
        stage = self._stage
        stage.network.train()
        stage.network.zero_grad()
        order = torch.randperm(len(stage.sizes), generator=self._generator).tolist()
        batch_words = min(self._settings.batch_words, sum(stage.sizes) // _FEWEST_BATCHES)
        shuffled = batches(stage.sizes, batch_words, order)
        total_loss = 0.0
        named_totals: dict[str, float] = defaultdict(float)
        for batch in shuffled:
            if self._stop.is_set():
                break
            loss, named = _loss_of(stage, batch)
            loss.backward()
            # Read only now, so that a GPU which holds the loss has work in hand meanwhile.
            whole, *parts = to_cpu([value.detach() for value in (loss, *named.values())])
            total_loss += require_finite(whole, f"losses of the {stage.name}").item()
            for name, part in zip(named, parts, strict=True):
                named_totals[name] += part.item()
            for optimiser in self._optimisers:
                optimiser.step()
            for parameter in self._parameters:  # `zero_grad` would look for them anew in every layer.
                parameter.grad = None
            self._steps += 1
            # The window grows with the run at first, so that the random start leaves the average quickly.
            window = min(self._settings.averaging_epochs * len(shuffled), self._steps / 4)
            self._average.update(window=max(window, 1.0))
        batch_count = max(len(shuffled), 1)
        self._losses.append(total_loss / batch_count)
        self._named_losses.append({name: total / batch_count for name, total in named_totals.items()})

    def _score_on_dev(self, epoch: int) -> float:
        """Score the averaged weights, and remember them if they are the best so far."""
        network = self._stage.network.eval()
        with self._average.in_place_of_weights(), torch.no_grad():
            sums = torch.stack([weight.sum() for weight in network.parameters()])
            require_finite(sums, f"weights of the {self._stage.name}")
            score = float(self._stage.dev_score())
            if math.isnan(score):
                raise PipelineError(f"The dev score of the {self._stage.name} is not a number. Check its `dev_score`.")
            # Ties go to the later epoch: a small dev set can stay flat while the head is still learning.
            if score >= self._best_score:
                self._best_epoch = epoch
                self._best_score = score
                self._best_weights = {name: weight.clone() for name, weight in network.state_dict().items()}
        return score


def _loss_of(stage: Stage, batch: Sequence[int]) -> tuple[Tensor, Mapping[str, Tensor]]:
    """The whole loss, and its parts if the stage names them."""
    given = stage.loss(batch)
    named = given if isinstance(given, Mapping) else {}
    parts = list(given.values()) if isinstance(given, Mapping) else [given]
    if not parts or not all(isinstance(part, Tensor) and part.numel() == 1 for part in parts):
        raise PipelineError(f"The `loss` of the {stage.name} must return a tensor of one number, or a dict of such.")
    return sum(parts[1:], start=parts[0]), named


class _MovingAverage:
    """An exponential moving average of a network's parameters."""

    def __init__(self, parameters: Sequence[nn.Parameter]) -> None:
        self._weights = [parameter.detach() for parameter in parameters]
        self._means = [weight.clone() for weight in self._weights]

    def update(self, *, window: float) -> None:
        """Move towards the weights, so as to average over about `window` steps."""
        torch._foreach_lerp_(self._means, self._weights, 1 / window)

    @contextmanager
    def in_place_of_weights(self) -> Iterator[None]:
        current = [weight.clone() for weight in self._weights]
        self._set_weights(self._means)
        yield
        self._set_weights(current)

    def _set_weights(self, values: Sequence[Tensor]) -> None:
        for weight, value in zip(self._weights, values, strict=True):
            weight.copy_(value)
