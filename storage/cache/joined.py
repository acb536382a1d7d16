"""Several feature sets side by side, as `a+b` names them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from storage.cache.identity import EncoderIdentity, FeatureSet
from storage.cache.shards import Vectors


def join(parts: Sequence[FeatureSet]) -> FeatureSet:
    """One set that stands for several. Its layers are numbered as those of the part that stores most.

    Visual parts are joined frame by frame if each has as many frames a step, and otherwise a step is one long row.
    """
    if len(parts) == 1:
        return parts[0]
    encoders = [part.encoder for part in parts]
    if all(part.rows_per_step == parts[0].rows_per_step for part in parts):
        rows = parts[0].rows_per_step
        width = sum(encoder.width for encoder in encoders)
    else:
        rows = 1
        width = sum(part.rows_per_step * part.encoder.width for part in parts)
    modality = encoders[0].modality
    settings: dict[str, Any] = {"parts": [encoder.digest for encoder in encoders]}
    if modality == "visual":
        settings["rows"] = rows
    joined = EncoderIdentity(
        modality=modality,
        width=width,
        depth=max(encoder.depth for encoder in encoders),
        settings=settings,
        model="+".join(encoder.model for encoder in encoders),
        seen=tuple(sorted({key for encoder in encoders for key in encoder.seen})),
        labels_seen=tuple(sorted({key for encoder in encoders for key in encoder.labels_seen})),
        english_only=all(encoder.english_only for encoder in encoders),
    )
    layers = max((part.layers for part in parts), key=len)
    return FeatureSet(encoder=joined, precision=parts[0].precision, layers=layers, parts=tuple(parts))


def layers_by_part(features: FeatureSet, positions: ArrayLike) -> list[tuple[FeatureSet, Any]]:
    """Each part with its own layer, or list of layers, for these positions in `features.layers`.

    Layers are paired from the top. So beside a set of layers 7, 10 and 12, one of layers 5 and 6 gives 5, 5 and 6.
    """
    below_top = len(features.layers) - 1 - np.asarray(positions)
    pairs = []
    for part in features.stored:
        from_top = part.layers[::-1]
        pairs.append((part, np.take(from_top, below_top, mode="clip").tolist()))
    return pairs


def join_segments(
    features: FeatureSet, parts: Sequence[tuple[Vectors, NDArray[np.bool_]]]
) -> tuple[Vectors, NDArray[np.bool_]]:
    """From each part's [sentences, rows * width] and mask. A sentence has a vector only if it has one in each."""
    mask = np.logical_and.reduce([part_mask for _, part_mask in parts])
    sentences, rows = len(mask), features.rows_per_step
    by_row = [vectors.reshape(sentences, rows, vectors.shape[1] // rows) for vectors, _ in parts]
    frames = np.concatenate(by_row, axis=2)  # [sentences, rows, joined width]
    frames[~mask] = 0
    return frames.reshape(sentences, rows * features.encoder.width), mask
