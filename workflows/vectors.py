"""The cache as a `FeatureSource`."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from heads.batches import Passage, Vectors, whole
from storage.cache.identity import FeatureSet
from storage.cache.reader import Cache
from storage.document import Document


@dataclass(frozen=True)
class CachedVectors:
    """Reads the cache on every call."""

    cache: Cache
    text: FeatureSet
    layers: Sequence[int]
    visual: FeatureSet | None

    def __call__(self, passages: Sequence[Passage]) -> Vectors:
        return Vectors.join([self._read(passage.document).part(passage) for passage in passages])

    def _read(self, document: Document) -> Vectors:
        words = torch.from_numpy(self.cache.words(document, self.text, list(self.layers))).flatten(1)
        lengths = whole(document).lengths
        if self.visual is None:
            return Vectors(words, lengths)
        segments, mask = map(torch.from_numpy, self.cache.segments(document, self.visual))
        return Vectors(words, lengths, segments.unflatten(1, (self.visual.rows_per_step, -1)), mask)
