"""The networks of a model, with all that is needed to build them again in another process."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from heads.presets import Preset
from heads.resolver import Inputs, Resolver
from heads.tasks import TASKS
from heads.weights import restore, weights_of
from storage.model_folder import ModelRecord, Origin
from workflows.own_thread import run_torch


@dataclass(frozen=True)
class TrainedHeads:
    record: ModelRecord
    resolver: Resolver
    preset: Preset

    def weights(self) -> bytes:
        return run_torch(lambda: weights_of(self.resolver))

    def __reduce__(self) -> tuple[Callable[..., "TrainedHeads"], tuple[Any, ...]]:
        """They travel as a preset and weights, so that they can arrive on a machine with other devices."""
        return rebuild_heads, (self.record, self.preset, self.weights())


def rebuild_heads(record: ModelRecord, preset: Preset, weights: bytes) -> TrainedHeads:
    def build() -> Resolver:
        with torch.random.fork_rng(devices=[]):  # Building draws first weights, which must not move the host's state.
            resolver = preset.build(record.origin.settings, inputs_of(record.origin))
        restore(resolver, weights)
        return resolver

    resolver = run_torch(build)
    resolver.thresholds = dict(record.thresholds)
    return TrainedHeads(record, resolver, preset)


def inputs_of(origin: Origin) -> Inputs:
    """The task and the sizes of the vectors that a model's networks are built for."""
    return Inputs(
        task=TASKS[origin.task],
        layer_width=origin.text.encoder.width,
        layer_count=len(origin.layers),
        frame_rows=origin.visual.rows_per_step if origin.visual else 0,
        frame_width=origin.visual.encoder.width if origin.visual else 0,
        scheme=origin.scheme,
    )
