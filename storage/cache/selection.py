"""The one rule by which every job chooses a feature set, or says why there is none."""

import os
from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from storage.cache.identity import EncoderIdentity, FeatureSet, Modality
from storage.cache.joined import join
from storage.cache.remote import Location
from storage.cache.sets import SHARDS, StoredSet, stored_sets
from storage.cache.tables import list_tables
from storage.document import Document
from storage.errors import PipelineError


class Holdings(Protocol):
    """What the choice needs to know of a `Cache`."""

    @property
    def path(self) -> Location: ...

    def has_words(self, document: Document, features: FeatureSet) -> bool: ...

    def segment_mask(self, document: Document, features: FeatureSet) -> NDArray[np.bool_]: ...


class _NoneFits(PipelineError):
    """No set of the cache is what was asked for."""


def select_set(
    cache: Holdings,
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
    root = cache.path
    label = features.digest if isinstance(features, FeatureSet) else features
    if label and _names_several(root, modality, label):
        joined = join([select_set(cache, modality, part.strip()) for part in label.split("+")])
        candidates: Sequence[StoredSet] = [StoredSet(joined, (label,), root)]
    else:
        candidates = among or _named(root, modality, label)
    fitting = _fitting(root, candidates, encoder, layers)
    if len(fitting) == 1:
        return fitting[0].features

    ranks = []
    for stored in fitting:
        held = _size(cache, stored, documents)
        fullness = held if encoder and documents else min(held, 1)
        ranks.append((fullness, [_is_hinted(stored, hint) for hint in hints]))
    best_rank = max(ranks)
    best = [stored for stored, rank in zip(fitting, ranks, strict=True) if rank == best_rank]
    if documents:
        best = _one_precision_each(cache, documents, best)

    # The choice matters little among the sets of one encoder, or among sets that hold none of the documents.
    best_fullness, _ = best_rank
    is_the_users_choice = documents is None or (encoder is None and best_fullness > 0)
    if len(best) > 1 and is_the_users_choice:
        raise PipelineError(
            f"{root} has {len(best)} {modality} feature sets: {_list(best)}. "
            f"Choose one with --{modality}-features NAME."
        )
    return best[0].features


def find_set(
    cache: Holdings,
    modality: Modality,
    features: str | FeatureSet | None = None,
    *,
    encoder: EncoderIdentity | None = None,
    layers: Sequence[int] = (),
    documents: Sequence[Document] | None = None,
    hints: Sequence[str | None] = (),
) -> FeatureSet | None:
    """As `select_set`, for a job that can do without: None for "none", or if no set is named and none fits."""
    if features == "none":
        return None
    try:
        return select_set(cache, modality, features, encoder=encoder, layers=layers, documents=documents, hints=hints)
    except _NoneFits:
        if features is None:
            return None
        raise


def count_held(cache: Holdings, documents: Sequence[Document], features: FeatureSet) -> int:
    """How many of the documents a text set holds, or how many of their steps a visual one."""
    if features.encoder.modality == "text":
        return sum(cache.has_words(document, features) for document in documents)
    return sum(int(cache.segment_mask(document, features).sum()) for document in documents)


def how_to_fill(root: Location | str, encoder: EncoderIdentity) -> str:
    """The next step for a user whose cache lacks vectors of this encoder."""
    if encoder.imported:
        return f"Run `pipeline import CORPUS --vectors PATH --cache {root} --name N` with the {encoder.model}."
    return f"Run `pipeline extract CORPUS --cache {root}` with the model {encoder.model}."


def _names_several(root: Location, modality: Modality, label: str) -> bool:
    return "+" in label and not any(stored.answers_to(label) for stored in stored_sets(root, modality))


def _named(root: Location, modality: Modality, label: str | None) -> list[StoredSet]:
    """The sets of that name or digest, or else of that model, or without a label all of the modality."""
    sets = stored_sets(root, modality)
    if not sets:
        videos = " --videos DIR" if modality == "visual" else ""
        raise _NoneFits(f"{root} has no {modality} features. Run `pipeline extract CORPUS --cache {root}{videos}`.")
    named = [stored for stored in sets if label is None or stored.answers_to(label)]
    if label is not None and not named:
        # A model in a folder is stored under its whole path.
        named = [stored for stored in sets if stored.features.encoder.model in (label, os.path.realpath(label))]
    if not named:
        raise _NoneFits(f"{root} has no {modality} feature set '{label}'. Choose from: {_list(sets)}.")
    return named


def _fitting(
    root: Location, sets: Sequence[StoredSet], encoder: EncoderIdentity | None, layers: Sequence[int]
) -> list[StoredSet]:
    of_encoder = [stored for stored in sets if encoder is None or stored.features.encoder.digest == encoder.digest]
    if encoder and not of_encoder:
        raise _NoneFits(
            f"The {encoder.modality} features of {encoder.model} are needed, but {_list(sets)} in {root} came from "
            f"another encoder (other weights, settings or numbers). Name the right set. {how_to_fill(root, encoder)}"
        )
    fitting = [stored for stored in of_encoder if set(layers) <= set(stored.features.layers)]
    if not fitting:
        wanted = ",".join(map(str, layers))
        raise _NoneFits(
            f"{root} lacks layers {wanted}; it has {_list(of_encoder)}. Run `pipeline extract` with --layers {wanted}."
        )
    return fitting


def _size(cache: Holdings, stored: StoredSet, documents: Sequence[Document] | None) -> int:
    """Without documents its shards count: a run that was stopped at once leaves an empty set, which is no rival."""
    if documents:
        return count_held(cache, documents, stored.features)
    return len(list_tables(stored.folder / SHARDS))


def _is_hinted(stored: StoredSet, hint: str | None) -> bool:
    return hint in (*stored.names, stored.features.digest, stored.features.encoder.model)


def _one_precision_each(cache: Holdings, documents: Sequence[Document], sets: Sequence[StoredSet]) -> list[StoredSet]:
    """Of sets that differ in nothing but precision, the one that holds more of the documents, or else the fp32 one."""
    twins: dict[tuple[str, tuple[int, ...]], list[StoredSet]] = {}
    for stored in sets:
        twins.setdefault((stored.features.encoder.digest, stored.features.layers), []).append(stored)

    def merit(stored: StoredSet) -> tuple[int, bool]:
        return count_held(cache, documents, stored.features), stored.features.precision == "fp32"

    return [max(group, key=merit) for group in twins.values()]


def _list(sets: Sequence[StoredSet]) -> str:
    return "; ".join(map(str, sets))
