"""Several feature sets side by side, as `a+b` names them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from storage.cache.identity import EncoderIdentity, FeatureSet
from storage.cache.shards import Vectors


def join(parts: Sequence[FeatureSet]) -> FeatureSet:
    """Its layers are numbered as those of the part that stores most. Frames are kept apart if each has as many."""
    if len(parts) == 1:
        return parts[0]
    encoders, rows = [part.encoder for part in parts], {part.rows_per_step for part in parts}
    settings: dict[str, Any] = {"parts": [encoder.digest for encoder in encoders]}
    widths = [encoder.width for encoder in encoders]
    if len(rows) > 1:
        rows, widths = {1}, [part.rows_per_step * part.encoder.width for part in parts]
    encoder = EncoderIdentity(
        modality=encoders[0].modality,
        width=sum(widths),
        depth=max(each.depth for each in encoders),
        settings=settings if parts[0].layers else settings | {"rows": rows.pop()},
        model="+".join(each.model for each in encoders),
        seen=tuple(sorted({id for each in encoders for id in each.seen})),
        labels_seen=tuple(sorted({id for each in encoders for id in each.labels_seen})),
        english_only=all(each.english_only for each in encoders),
    )
    layers = max((part.layers for part in parts), key=len)
    return FeatureSet(encoder=encoder, precision=parts[0].precision, layers=layers, parts=tuple(parts))


def layers_by_part(features: FeatureSet, positions: ArrayLike) -> list[tuple[FeatureSet, Any]]:
    """Each part's own layers at these places in `features.layers`, counted from the top. Its lowest may repeat."""
    below_top = len(features.layers) - 1 - np.asarray(positions)
    return [(part, np.take(part.layers[::-1], below_top, mode="clip").tolist()) for part in features.stored]


def join_segments(
    features: FeatureSet, parts: Sequence[tuple[Vectors, NDArray[np.bool_]]]
) -> tuple[Vectors, NDArray[np.bool_]]:
    """From each part's [sentences, rows * width] and mask. A sentence has a vector only if it has one in each."""
    mask, rows = np.logical_and.reduce([mask for _, mask in parts]), features.rows_per_step
    frames = np.concatenate([each.reshape(len(mask), rows, each.shape[1] // rows) for each, _ in parts], axis=2)
    frames[~mask] = 0
    return frames.reshape(len(mask), rows * features.encoder.width), mask
