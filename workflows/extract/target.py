"""Decide which feature set a run fills."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from features.catalogue import bears_bf16
from features.extractor import Plan
from features.hardware import supports_bf16
from features.text.encoder import default_layers
from storage.cache.identity import EncoderIdentity, FeatureSet, Precision
from storage.cache.remote import Location
from storage.cache.sets import SHARDS, StoredSet, name_taken, set_named, stored_sets
from storage.cache.tables import list_tables
from storage.errors import PipelineError, warn


@dataclass(frozen=True)
class Target:
    """A feature set whose precision may still be open, to be settled by the hardware of the workers.

    `is_inherited` says that nobody asked for the precision: it is that of a stored set, which the user may have
    chosen by its `name`. `address` is where the user said that the encoder is, if anywhere.
    """

    encoder: EncoderIdentity
    layers: tuple[int, ...]
    precision: Precision | None
    is_inherited: bool = False
    name: str | None = None
    address: str | None = None

    def settle(self, *, on_bf16_cpus: bool) -> FeatureSet:
        """A new set is in bf16 only for an encoder, and on hardware, where that was measured to be safe."""
        automatic: Precision = "bf16" if on_bf16_cpus and bears_bf16(self.encoder) else "fp32"
        return FeatureSet(encoder=self.encoder, precision=self.precision or automatic, layers=self.layers)


def plan_target(target: Target, plan_for: Callable[[FeatureSet], Plan]) -> tuple[Target, FeatureSet, Plan]:
    """The target to fill, the set that it will probably be, and what that set lacks.

    A stored bf16 set of an encoder that does not bear bf16 serves while it lacks nothing. Nothing is added to it
    unasked: the work goes to an fp32 set instead.
    """
    # Where the precision is open no such set has an item yet, so this machine's guess serves for planning.
    likely = target.settle(on_bf16_cpus=supports_bf16())
    plan = plan_for(likely)
    is_unsafe = target.is_inherited and likely.precision == "bf16" and not bears_bf16(target.encoder)
    if not (is_unsafe and plan.missing):
        return target, likely, plan

    risk = f"is in bf16, which can ruin single vectors of {target.encoder.model}, and it lacks part of this corpus"
    if target.name is not None:
        raise PipelineError(
            f"The feature set '{target.name}' {risk}. Leave out its name, or give a new one, to compute an fp32 set. "
            "To add to it all the same, run `pipeline extract` with --precision bf16."
        )
    exact_target = Target(target.encoder, target.layers, "fp32", address=target.address)
    exact = exact_target.settle(on_bf16_cpus=False)
    exact_plan = plan_for(exact)
    if plan.cached > exact_plan.cached:
        warn(f"The feature set {likely.digest} {risk}. It is kept as it is, and the corpus is computed again in fp32.")
    return exact_target, exact, exact_plan


def choose_target(
    root: Location, encoder: EncoderIdentity, layers: tuple[int, ...], *, precision: Precision | None, name: str | None
) -> Target:
    """With no precision given, continue the set of that name, or else the fullest of this encoder and these layers."""

    def fits(stored: StoredSet) -> bool:
        features = stored.features
        is_same = features.encoder.digest == encoder.digest and features.layers == layers
        return is_same and precision in (None, features.precision)

    named = None if name is None else set_named(root, encoder.modality, name)
    if name is not None and named is not None:
        if not fits(named):
            raise name_taken(root, name, named)
        return Target(encoder, layers, named.features.precision, is_inherited=precision is None, name=name)
    if precision is None:
        fitting = [stored for stored in stored_sets(root, encoder.modality) if fits(stored)]
        fullest = max(fitting, key=_count_shards, default=None)
        if fullest is not None and _count_shards(fullest) > 0:
            return Target(encoder, layers, fullest.features.precision, is_inherited=True)
    return Target(encoder, layers, precision)


def _count_shards(stored: StoredSet) -> int:
    return len(list_tables(stored.folder / SHARDS))


def choose_layers(encoder: EncoderIdentity, layers: Sequence[int] | None) -> tuple[int, ...]:
    """The text layers to store: those asked for, in order, or else the usual ones."""
    if layers is None:
        return default_layers(encoder.depth)
    if not layers or not all(layer in range(1, encoder.depth + 1) for layer in layers):
        raise PipelineError(
            f"Model '{encoder.model}' has layers 1 to {encoder.depth}, but {list(layers)} were asked for. "
            "Change --layers."
        )
    return tuple(sorted(set(map(int, layers))))
