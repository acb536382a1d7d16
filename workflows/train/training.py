"""One training run, stage by stage. Where each stage is trained is the caller's choice."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace

import psutil
import torch

from features.hardware import supports_bf16
from features.torch_state import exact_fp32
from heads.batches import InMemory
from heads.resolver import Resolver
from heads.threads import on_one_thread
from heads.trainer import Stage, StageRecord, train_stages
from heads.weights import restore
from storage.cache.reader import Cache
from storage.errors import PipelineError
from storage.model_folder import ModelRecord
from storage.process_lock import ProcessLock
from storage.progress import OnEvent, Progress, silent
from workflows.model import Model
from workflows.train.plan import TrainingPlan
from workflows.train.warm_weights import WarmWeights
from workflows.trained_heads import TrainedHeads, inputs_of
from workflows.vectors import vectors_for

MOST_KEPT_BYTES = 4 << 30
"""Of the vectors, as many stay in memory. The rest are read from the cache in every epoch."""

_RANDOM_STATE = ProcessLock()
"""torch has one random state a process, so runs in several threads take turns, or their seeds would not repeat."""


class Training:
    """A resolver with its first weights, and the stages that train it.

    The stages come in groups, and those of a group do not depend on each other. `group` is the one in hand.
    """

    def __init__(self, plan: TrainingPlan, cache: Cache, device: str, weights: bytes | None = None) -> None:
        """`weights` are those of the run that this one helps. Another CPU might find other principal components."""
        self.plan = plan
        self.device = device
        origin = plan.origin
        self._gpus = [torch.device(device)] if device.startswith("cuda") else []
        raw = vectors_for(origin, cache, origin.text, origin.visual, plan.documents)
        with self._seeded():
            self.resolver = plan.preset.build(origin.settings, inputs_of(origin))
        if weights is None:
            with on_one_thread():
                self.resolver.measure([*plan.train, *plan.pretrain], raw)
        else:
            restore(self.resolver, weights)
        with self._seeded():  # The first model's scale of the vectors comes with its weights, and replaces that.
            self._warm = WarmWeights(self.resolver, plan.start) if plan.start else None
        self.resolver.to(device)
        room = min(MOST_KEPT_BYTES, self._free_bytes() // 4)
        with on_one_thread(), exact_fp32(device):
            self._features = InMemory(self.resolver.standardised(raw), [*plan.dev, *plan.train, *plan.pretrain], room)
        self._groups = self._all_groups()
        self.groups_begun = 0
        self.group: Sequence[Stage] = ()

    def next_group(self) -> Sequence[Stage]:
        """Empty after the last."""
        with self._seeded(), on_one_thread():
            self.group = next(self._groups, ())
        if self._warm:
            self.group = [self._warm.gentle(stage) for stage in self.group]
        self.groups_begun += 1
        return self.group

    def train(
        self, stages: Sequence[Stage], progress: Progress = silent, on_event: OnEvent | None = None
    ) -> list[StageRecord]:
        """Train these stages of the group in hand, in this process."""
        if self.plan.origin.code and len(stages) > 1:
            # A user's layers, such as `nn.Dropout`, draw from torch's one random state. Side by side, no seed repeats.
            return [record for stage in stages for record in self.train([stage], progress, on_event)]
        settings, seed = self.resolver.settings, self.plan.origin.seed
        with self._seeded():
            return train_stages(stages, settings, seed, progress, on_event=on_event, bf16=supports_bf16(self.device))

    def run(self, train_group: Callable[[Sequence[Stage]], Sequence[StageRecord]]) -> Model:
        """`train_group` must leave each stage's network trained."""
        plan, resolver = self.plan, self.resolver
        records = []
        while group := self.next_group():
            records += [asdict(record) for record in train_group(group)]
        if plan.leaked_dev:  # Beside each dev F1, so that whoever shows one can say that it is inflated.
            records = [record | {"leaked_dev": plan.leaked_dev} for record in records]
        with torch.no_grad(), exact_fp32(self.device):
            resolver.thresholds = resolver.eval().choose_thresholds(plan.dev, self._features)
        beyond = dict(resolver.beyond(plan.documents))
        record = ModelRecord(
            origin=plan.origin,
            thresholds=resolver.thresholds,
            stages=tuple(records),
            beyond=beyond,
            has_dropped_channel=resolver.has_dropped_channel,
            invocation=plan.invocation,
        )
        return Model(TrainedHeads(record, resolver, plan.preset))

    def _all_groups(self) -> Iterator[Sequence[Stage]]:
        plan = self.plan
        for group in self.resolver.stages([*plan.pretrain, *plan.train], plan.dev, self._features):
            _check_group(group, self.resolver)
            yield group
        if plan.pretrain:
            for group in self.resolver.stages(plan.train, plan.dev, self._features):
                yield [_as_last_phase(stage) for stage in group]

    def _free_bytes(self) -> int:
        if self._gpus:
            free, _ = torch.cuda.mem_get_info(self._gpus[0])
            return free
        return psutil.virtual_memory().available

    @contextmanager
    def _seeded(self) -> Iterator[None]:
        with (
            _RANDOM_STATE.held(),
            torch.random.fork_rng(devices=self._gpus),
            torch.enable_grad(),
            exact_fp32(self.device),
        ):
            torch.default_generator.manual_seed(self.plan.origin.seed)
            for gpu in self._gpus:
                with torch.cuda.device(gpu):
                    torch.cuda.manual_seed(self.plan.origin.seed)
            yield


def _check_group(group: object, resolver: Resolver) -> None:
    """A network that the resolver does not hold would train, and then be missing from the saved model."""
    owner = type(resolver).__name__
    if not isinstance(group, Sequence) or not all(isinstance(stage, Stage) for stage in group):
        raise PipelineError(f"{owner}.stages must yield lists of stages, as in `yield [Stage(...)]`.")
    saved = set(resolver.parameters())
    for stage in group:
        if not saved.issuperset(stage.network.parameters()):
            raise PipelineError(
                f"The network of the {stage.name} is no part of {owner}, so it would not be saved. Make it an "
                "attribute in `__init__`, and keep several in an `nn.ModuleList` and not in a list."
            )


def _as_last_phase(stage: Stage) -> Stage:
    """Short and gentle, so that the network keeps what only the pretraining data taught it."""
    return replace(
        stage,
        name=f"{stage.name}, last phase",
        epochs=math.ceil(stage.epochs / 4),
        rate_factor=0.3 * stage.rate_factor,
        reads=None,
    )
