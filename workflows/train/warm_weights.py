"""Give a new model the weights of the one that it starts from."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from heads.resolver import Resolver
from heads.trainer import Stage
from storage.errors import PipelineError, name_some
from workflows.train.start import Start
from workflows.trained_heads import inputs_of

_RATE_FACTOR = 0.3
"""At the full rate, a few documents would wipe out what the first model learnt from many."""


class WarmWeights:
    """Copies into `resolver` each weight of the first model that has its name and shape. The others stay new."""

    def __init__(self, resolver: Resolver, start: Start) -> None:
        _require_same_shapes(start, resolver.settings.model_dump(mode="json"))
        offered = resolver.carried_over(safetensors.torch.load(start.weights), start.origin.scheme)
        own = resolver.state_dict()
        fitting = {name: weight for name, weight in offered.items() if name in own and own[name].shape == weight.shape}
        self._copied = {parameter for name, parameter in resolver.named_parameters() if name in fitting}
        if not self._copied:
            raise PipelineError(
                f"No weight of {start.name}, a {start.origin.preset} model, fits {start.preset.name}. "
                "Give --init a model of that preset, or of the one that it subclasses."
            )
        resolver.load_state_dict(fitting, strict=False)
        resolver.has_new_labels = not set(resolver.inputs.scheme.classes) <= set(start.origin.scheme.classes)

    def gentle(self, stage: Stage) -> Stage:
        """A network that has learnt before goes on at a lower rate. One that is all new learns as usual."""
        if self._copied.isdisjoint(stage.network.parameters()):
            return stage
        return replace(stage, rate_factor=_RATE_FACTOR * stage.rate_factor)


def _require_same_shapes(start: Start, settings: Mapping[str, Any]) -> None:
    """A setting such as `hidden` would leave next to nothing of the first model, and the user would not know."""
    own_settings = start.own_settings()
    changed = [key for key, value in settings.items() if value != own_settings[key]]
    if not changed:
        return
    before = _weights_under(start, own_settings)

    def changes_a_shape(tried: Mapping[str, Any]) -> bool:
        after = _weights_under(start, tried)
        return any(before[name].shape != after[name].shape for name in before.keys() & after.keys())

    if changes_a_shape(settings):
        at_fault = [key for key in changed if changes_a_shape(own_settings | {key: settings[key]})]
        values = [f"{key}={own_settings[key]}" for key in at_fault or changed]
        raise PipelineError(
            f"The settings change the shape of the networks of {start.name}, which has {name_some(values)}. "
            "Keep its value for each setting that sizes a layer, or train without --init."
        )


def _weights_under(start: Start, settings: Mapping[str, Any]) -> dict[str, Tensor]:
    with torch.random.fork_rng(devices=[]):
        return start.preset.build(settings, inputs_of(start.origin)).state_dict()
