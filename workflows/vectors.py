"""The cache as a `FeatureSource`."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from heads.batches import Excerpt, Vectors
from storage.cache.identity import FeatureSet
from storage.cache.reader import Cache
from storage.cache.remote import Location
from storage.document import Document


class CachedVectors:
    """Reads the cache on every call, and of a long document only the words of the excerpt."""

    def __init__(
        self, cache: Cache | Location, text: FeatureSet, layers: Sequence[int], visual: FeatureSet | None
    ) -> None:
        self._cache = cache if isinstance(cache, Cache) else Cache(cache)
        self._text, self._layers, self._visual = text, list(layers), visual
        self._slices: dict[int, tuple[Document, Callable[[int, int], NDArray[np.float32]]]] = {}

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """A worker reads the cache's index itself."""
        return CachedVectors, (self._cache.path, self._text, self._layers, self._visual)

    def of(self, *_: object) -> "CachedVectors":
        """As a `Supply`: it serves any documents."""
        return self

    def __call__(self, excerpts: Sequence[Excerpt]) -> Vectors:
        return Vectors.join(list(map(self._read, excerpts)))

    def _read(self, excerpt: Excerpt) -> Vectors:
        words = torch.from_numpy(self._words(excerpt)).flatten(1)
        if self._visual is None:
            return Vectors(words, excerpt.lengths)
        read = self._cache.segments(excerpt.document, self._visual, excerpt.steps)
        segments, mask = map(torch.from_numpy, read)
        return Vectors(words, excerpt.lengths, segments.unflatten(1, (self._visual.rows_per_step, -1)), mask)

    def _words(self, excerpt: Excerpt) -> NDArray[np.float32]:
        document = excerpt.document
        if len(excerpt) == len(document.words):
            return self._cache.words(document, self._text, self._layers)
        if id(document) not in self._slices:  # Holding the document keeps its id from being reused.
            self._slices[id(document)] = document, self._cache.word_slices(document, self._text, self._layers)
        return self._slices[id(document)][1](excerpt.start, excerpt.end)
