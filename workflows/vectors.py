"""Feed heads from the cache: from memory while it lasts, and from the disk after that."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import psutil
import torch

from heads.batches import Vectors, VectorSource
from storage.cache.identity import FRAMES_PER_SEGMENT, FeatureSet
from storage.cache.reader import Cache
from storage.document import Document

_MOST_KEPT_BYTES = 4 << 30


@dataclass(frozen=True)
class CachedVectors:
    """A `VectorSource` that reads the cache on every call."""

    cache: Cache
    text: FeatureSet
    layers: Sequence[int]
    visual: FeatureSet | None

    def __call__(self, document: Document) -> Vectors:
        words = torch.from_numpy(self.cache.words(document, self.text, list(self.layers))).flatten(1)
        if self.visual is None:
            return Vectors(words)
        segments, mask = map(torch.from_numpy, self.cache.segments(document, self.visual))
        return Vectors(words, segments.unflatten(1, (FRAMES_PER_SEGMENT, self.visual.encoder.width)), mask)


def kept_in_memory(source: VectorSource, prepare: Callable[[Vectors], Vectors]) -> VectorSource:
    """Keeps the first documents that fit. Evicting would gain nothing, since each epoch reads them all."""
    room = min(_MOST_KEPT_BYTES, psutil.virtual_memory().available // 4)
    kept: dict[int, tuple[Document, Vectors]] = {}

    def vectors(document: Document) -> Vectors:
        nonlocal room
        if id(document) in kept:
            return kept[id(document)][1]
        prepared = prepare(source(document))
        size = prepared.words.nbytes + (0 if prepared.frames is None else prepared.frames.nbytes)
        if size <= room:
            room -= size
            kept[id(document)] = document, prepared  # Holding the document keeps its id from being reused.
        return prepared

    return vectors
