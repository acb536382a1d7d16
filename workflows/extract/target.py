"""Decide which feature set a run fills."""

from collections.abc import Sequence
from dataclasses import dataclass

from features.text.spec import default_layers
from storage.cache.identity import Encoder, FeatureSet, Precision
from storage.cache.remote import Location
from storage.cache.sets import SHARDS, name_taken, stored_sets
from storage.cache.tables import list_tables
from storage.errors import PipelineError


@dataclass(frozen=True)
class Target:
    """A feature set whose precision may still be open, to be settled by the hardware of the workers."""

    encoder: Encoder
    layers: tuple[int, ...]
    precision: Precision | None

    def settle(self, *, has_bf16: bool) -> FeatureSet:
        precision = self.precision or ("bf16" if has_bf16 else "fp32")
        return FeatureSet(encoder=self.encoder, precision=precision, layers=self.layers)


def choose_target(
    root: Location, encoder: Encoder, layers: tuple[int, ...], *, precision: Precision | None, name: str | None
) -> Target:
    """With no precision given, continue the set of that name, or else the fullest of this encoder and these layers."""
    stored = [each for each in stored_sets(root) if each.features.encoder.modality == encoder.modality]
    fitting = [
        each
        for each in stored
        if (each.features.encoder.digest, each.features.layers) == (encoder.digest, layers)
        and precision in (None, each.features.precision)
    ]
    for each in stored:
        if name is not None and name in each.names:
            if each not in fitting:
                raise name_taken(root, name, each)
            return Target(encoder, layers, each.features.precision)
    sizes = {each.features.precision: len(list_tables(each.folder / SHARDS)) for each in fitting}
    if any(sizes.values()):
        precision = max(sizes, key=sizes.__getitem__)
    return Target(encoder, layers, precision)


def choose_layers(encoder: Encoder, layers: Sequence[int] | None) -> tuple[int, ...]:
    if layers is None:
        return default_layers(encoder.depth)
    if not layers or not all(layer in range(1, encoder.depth + 1) for layer in layers):
        raise PipelineError(
            f"Model '{encoder.model}' has layers 1 to {encoder.depth}, but {list(layers)} were asked for. "
            "Change --layers."
        )
    return tuple(sorted(set(map(int, layers))))
