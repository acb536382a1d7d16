"""The cache as a `FeatureSource`, from which heads train and predict."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from heads.batches import Excerpt, Vectors
from storage.cache.identity import FeatureSet
from storage.cache.reader import Cache
from storage.cache.remote import Location
from storage.document import Document

_ReadRange = Callable[[int, int], NDArray[np.float32]]


class CachedVectors:
    """Reads the cache on every call, and of a long document only the words of the excerpt."""

    def __init__(
        self, cache: Cache | Location, text: FeatureSet, layers: Sequence[int], visual: FeatureSet | None
    ) -> None:
        self._cache = cache if isinstance(cache, Cache) else Cache(cache)
        self._text = text
        self._layers = list(layers)
        self._visual = visual
        self._range_readers: dict[int, tuple[Document, _ReadRange]] = {}
        """By the `id` of a document, which is slow to hash. Holding the document keeps its id from being reused."""

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """A worker reads the cache's index itself."""
        return CachedVectors, (self._cache.path, self._text, self._layers, self._visual)

    def __call__(self, excerpts: Sequence[Excerpt]) -> Vectors:
        return Vectors.join([self._read(excerpt) for excerpt in excerpts])

    def _read(self, excerpt: Excerpt) -> Vectors:
        words = torch.from_numpy(self._words(excerpt)).flatten(1)  # [words, layers * width]
        if self._visual is None:
            return Vectors(words, excerpt.lengths)
        segments, has_video = self._cache.segments(excerpt.document, self._visual, excerpt.steps)
        frames = torch.from_numpy(segments).unflatten(1, (self._visual.rows_per_step, -1))  # [steps, rows, width]
        return Vectors(words, excerpt.lengths, frames, torch.from_numpy(has_video))

    def _words(self, excerpt: Excerpt) -> NDArray[np.float32]:
        """[words, layers, width]"""
        document = excerpt.document
        if len(excerpt) == len(document.words):
            return self._cache.words(document, self._text, self._layers)
        if id(document) not in self._range_readers:
            self._range_readers[id(document)] = document, self._cache.word_slices(document, self._text, self._layers)
        _, read_range = self._range_readers[id(document)]
        return read_range(excerpt.start, excerpt.end)
