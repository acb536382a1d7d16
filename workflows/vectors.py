"""The cache as a `FeatureSource`, from which heads train and predict."""

import random
from collections.abc import Callable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from heads.batches import Excerpt, Vectors
from storage.cache.identity import FeatureSet
from storage.cache.reader import Cache
from storage.cache.remote import Location
from storage.document import Document
from storage.model_folder import Origin

_ReadRange = Callable[[int, int], NDArray[np.float32]]
_Segments = tuple[NDArray[np.float32], NDArray[np.bool_]]
"""[steps, rows × width], and for each step whether it has a vector."""
_StepKey = tuple[str, tuple[str, ...], int]
"""A document's id and words, and the index of a step."""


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
        segments, has_video = self._segments(excerpt, self._visual)
        frames = torch.from_numpy(segments).unflatten(1, (self._visual.rows_per_step, -1))  # [steps, rows, width]
        return Vectors(words, excerpt.lengths, frames, torch.from_numpy(has_video))

    def _segments(self, excerpt: Excerpt, visual: FeatureSet) -> _Segments:
        return self._cache.segments(excerpt.document, visual, excerpt.steps)

    def _words(self, excerpt: Excerpt) -> NDArray[np.float32]:
        """[words, layers, width]"""
        document = excerpt.document
        if len(excerpt) == len(document.words):
            return self._cache.words(document, self._text, self._layers)
        if id(document) not in self._range_readers:
            self._range_readers[id(document)] = document, self._cache.word_slices(document, self._text, self._layers)
        _, read_range = self._range_readers[id(document)]
        return read_range(excerpt.start, excerpt.end)


class ShuffledVectors(CachedVectors):
    """The control of a visual set: its vectors are dealt out anew among the steps of `documents`.

    Only what they show is lost. The same steps have a vector, and steps that share a time still share theirs.
    """

    def __init__(
        self,
        cache: Cache | Location,
        text: FeatureSet,
        layers: Sequence[int],
        visual: FeatureSet,
        documents: Sequence[Document],
        seed: int,
    ) -> None:
        super().__init__(cache, text, layers, visual)
        self._documents = list(documents)
        self._seed = seed
        moments = [(document, steps) for document in documents for steps in self._steps_by_time(document, visual)]
        dealt = random.Random(seed).sample(moments, len(moments))
        self._givers: dict[_StepKey, tuple[Document, int]] = {}
        for (document, steps), (giver, its_steps) in zip(moments, dealt, strict=True):
            for step in steps:
                self._givers[document.id, document.words, step] = giver, its_steps[0]

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        _, arguments = super().__reduce__()
        return ShuffledVectors, (*arguments, self._documents, self._seed)

    def _steps_by_time(self, document: Document, visual: FeatureSet) -> list[list[int]]:
        """The indexes of the steps that have a vector. One without a time is in a list of its own."""
        by_time: dict[object, list[int]] = {}
        for step in np.flatnonzero(self._cache.segment_mask(document, visual)).tolist():
            by_time.setdefault(document.sentences[step].time or step, []).append(step)
        return list(by_time.values())

    def _segments(self, excerpt: Excerpt, visual: FeatureSet) -> _Segments:
        segments, has_video = super()._segments(excerpt, visual)
        document = excerpt.document
        for row in np.flatnonzero(has_video).tolist():
            giver, step = self._givers[document.id, document.words, excerpt.steps.start + row]
            given, _ = self._cache.segments(giver, visual, slice(step, step + 1))
            segments[row] = given[0]
        return segments, has_video


def vectors_for(
    origin: Origin, cache: Cache, text: FeatureSet, visual: FeatureSet | None, documents: Sequence[Document]
) -> CachedVectors:
    """What a model reads of `documents`, from the sets of the cache that stand for its own."""
    if visual and origin.control == "shuffled":
        return ShuffledVectors(cache, text, origin.layers, visual, documents, origin.seed)
    return CachedVectors(cache, text, origin.layers, visual)
