"""Choose the one feature set that a caller means, or say why there is none."""

from collections.abc import Sequence
from pathlib import Path

from storage.cache.identity import Encoder, FeatureSet, Modality
from storage.cache.sets import SHARDS, StoredSet, stored_sets
from storage.cache.tables import list_tables
from storage.errors import PipelineError


def select_set(
    root: Path, modality: Modality, features: str | FeatureSet | None, encoder: Encoder | None, layers: Sequence[int]
) -> FeatureSet:
    stored = [each for each in stored_sets(root) if each.features.encoder.modality == modality]
    if not stored:
        videos = " --videos DIR" if modality == "visual" else ""
        raise PipelineError(f"{root} has no {modality} features. Run `pipeline extract CORPUS --cache {root}{videos}`.")

    label = features.digest if isinstance(features, FeatureSet) else features
    named = [each for each in stored if label is None or each.answers_to(label)]
    if not named:
        raise PipelineError(f"{root} has no {modality} feature set '{label}'. Choose from: {_list(stored)}.")

    same = [each for each in named if encoder is None or each.features.encoder.digest == encoder.digest]
    if encoder and not same:
        raise PipelineError(
            f"The {modality} features of {encoder.model} are needed, but {_list(named)} in {root} came from another "
            "encoder (other weights or settings). Name the right set, or run `pipeline extract` with that encoder."
        )

    fitting = [each for each in same if set(layers) <= set(each.features.layers)]
    if not fitting:
        wanted = ",".join(map(str, layers))
        raise PipelineError(
            f"{root} lacks layers {wanted}; it has {_list(same)}. Run `pipeline extract` with --layers {wanted}."
        )

    # A run that was stopped before its first shard leaves an empty set, which should not force a choice.
    if len(fitting) > 1:
        fitting = [each for each in fitting if list_tables(each.folder / SHARDS)] or fitting
    if len(fitting) > 1:
        raise PipelineError(
            f"{root} has {len(fitting)} {modality} feature sets: {_list(fitting)}. "
            f"Choose one with --{modality}-features NAME."
        )
    return fitting[0].features


def _list(sets: Sequence[StoredSet]) -> str:
    return "; ".join(map(str, sets))
