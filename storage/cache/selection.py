"""The one rule by which every job chooses a feature set, or says why there is none."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from storage.cache.identity import EncoderIdentity, FeatureSet, Modality
from storage.cache.joined import join
from storage.cache.remote import Location
from storage.cache.sets import SHARDS, StoredSet, stored_sets
from storage.cache.tables import list_tables
from storage.document import Document
from storage.errors import PipelineError

if TYPE_CHECKING:
    from storage.cache.reader import Cache


class _NoneFits(PipelineError):
    """No set of the cache is what was asked for."""


def select_set(
    cache: "Cache",
    modality: Modality,
    features: str | FeatureSet | None = None,
    *,
    encoder: EncoderIdentity | None = None,
    layers: Sequence[int] = (),
    documents: Sequence[Document] | None = None,
    hints: Sequence[str | None] = (),
    among: Sequence[StoredSet] = (),
) -> FeatureSet:
    """The set that is named, or else the best that fits. `a+b` names two side by side, unless it is a name.

    A set fits if it comes from `encoder` and stores `layers`. One that holds some of `documents` goes before one that
    holds none, and of one encoder's sets the fullest goes first. Then `hints` decide in turn, each a set's name, digest
    or model. Where that leaves several encoders, the user must choose. `among` narrows the cache to those sets.
    """
    label = features.digest if isinstance(features, FeatureSet) else features
    if label and "+" in label and not any(each.answers_to(label) for each in _stored(cache.path, modality)):
        joined = join([select_set(cache, modality, part.strip()) for part in label.split("+")])
        return _fitting(cache.path, [StoredSet(joined, (label,), cache.path)], modality, encoder, layers)[0].features
    fitting = _fitting(cache.path, among or _named(cache.path, modality, label), modality, encoder, layers)

    def rank(each: StoredSet) -> tuple[int, ...]:
        # A run that was stopped before its first shard leaves an empty set, which should not force a choice.
        held = count_held(cache, documents, each.features) if documents else len(list_tables(each.folder / SHARDS))
        hinted = (hint in (*each.names, each.features.digest, each.features.encoder.model) for hint in hints)
        return held if encoder and documents else held > 0, *hinted

    if len(fitting) > 1:
        ranks = [rank(each) for each in fitting]
        fitting = [each for each, own in zip(fitting, ranks, strict=True) if own == max(ranks)]
        if documents:
            fitting = _one_precision_each(cache, documents, fitting)
        is_a_choice = documents is None or (encoder is None and max(ranks)[0])
        if len(fitting) > 1 and is_a_choice:
            raise PipelineError(
                f"{cache.path} has {len(fitting)} {modality} feature sets: {_list(fitting)}. "
                f"Choose one with --{modality}-features NAME."
            )
    return fitting[0].features


def find_set(
    cache: "Cache", modality: Modality, features: str | FeatureSet | None = None, **wanted: Any
) -> FeatureSet | None:
    """As `select_set`, for a job that can do without: None for "none", or if no set is named and none fits."""
    try:
        return None if features == "none" else select_set(cache, modality, features, **wanted)
    except _NoneFits:
        if features is None:
            return None
        raise


def count_held(cache: "Cache", documents: Sequence[Document], features: FeatureSet) -> int:
    """How many of the documents a text set holds, or how many of their steps a visual one."""
    if features.encoder.modality == "text":
        return sum(cache.has_words(document, features) for document in documents)
    return sum(int(cache.segment_mask(document, features).sum()) for document in documents)


def how_to_fill(root: Location | str, encoder: EncoderIdentity) -> str:
    if encoder.imported:
        return f"Run `pipeline import CORPUS --vectors PATH --cache {root} --name N` with the {encoder.model}."
    return f"Run `pipeline extract CORPUS --cache {root}` with the model {encoder.model}."


def _one_precision_each(cache: "Cache", documents: Sequence[Document], sets: Sequence[StoredSet]) -> list[StoredSet]:
    """Of sets that differ in nothing but precision, the one that holds more of the documents, or else the fp32 one."""
    twins: dict[tuple[str, tuple[int, ...]], list[StoredSet]] = {}
    for stored in sets:
        twins.setdefault((stored.features.encoder.digest, stored.features.layers), []).append(stored)

    def merit(stored: StoredSet) -> tuple[int, bool]:
        return count_held(cache, documents, stored.features), stored.features.precision == "fp32"

    return [max(group, key=merit) for group in twins.values()]


def _stored(root: Location, modality: Modality) -> list[StoredSet]:
    return [each for each in stored_sets(root) if each.features.encoder.modality == modality]


def _named(root: Location, modality: Modality, label: str | None) -> list[StoredSet]:
    if not (stored := _stored(root, modality)):
        videos = " --videos DIR" if modality == "visual" else ""
        raise _NoneFits(f"{root} has no {modality} features. Run `pipeline extract CORPUS --cache {root}{videos}`.")
    named = [each for each in stored if label is None or each.answers_to(label)]
    if not named:
        raise _NoneFits(f"{root} has no {modality} feature set '{label}'. Choose from: {_list(stored)}.")
    return named


def _fitting(
    root: Location,
    named: Sequence[StoredSet],
    modality: Modality,
    encoder: EncoderIdentity | None,
    layers: Sequence[int],
) -> list[StoredSet]:
    same = [each for each in named if encoder is None or each.features.encoder.digest == encoder.digest]
    if encoder and not same:
        raise _NoneFits(
            f"The {modality} features of {encoder.model} are needed, but {_list(named)} in {root} came from another "
            f"encoder (other weights, settings or numbers). Name the right set. {how_to_fill(root, encoder)}"
        )

    fitting = [each for each in same if set(layers) <= set(each.features.layers)]
    if not fitting:
        wanted = ",".join(map(str, layers))
        raise _NoneFits(
            f"{root} lacks layers {wanted}; it has {_list(same)}. Run `pipeline extract` with --layers {wanted}."
        )
    return fitting


def _list(sets: Sequence[StoredSet]) -> str:
    return "; ".join(map(str, sets))
