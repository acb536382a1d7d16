"""Cached documents as a map-style dataset for a torch `DataLoader`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from storage.cache.identity import FeatureSet
from storage.document import Document

if TYPE_CHECKING:
    from storage.cache.reader import Cache


@dataclass(frozen=True, kw_only=True)
class CacheDataset:
    """Reads each document when it is asked for, and keeps no file open, so it can be forked or pickled.

    An entry holds `index` (into `documents`), `id` and `words`, and with a visual set `segments` and `mask`.
    """

    cache: "Cache"
    documents: Sequence[Document]
    text: FeatureSet
    visual: FeatureSet | None
    layers: int | Sequence[int] | None

    def __len__(self) -> int:
        return len(self.documents)

    def __getitem__(self, index: int) -> dict[str, Any]:
        document = self.documents[index]
        entry = {"index": index, "id": document.id, "words": self.cache.words(document, self.text, self.layers)}
        if self.visual:
            entry["segments"], entry["mask"] = self.cache.segments(document, self.visual)
        return entry
