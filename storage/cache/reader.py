"""Read vectors from a cache."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from storage.cache.identity import EncoderIdentity, FeatureSet, Modality
from storage.cache.index import Place, SetIndex
from storage.cache.joined import join_segments, layers_by_part
from storage.cache.layout import require_cache
from storage.cache.remote import Location, cache_root
from storage.cache.selection import find_set, how_to_fill, select_set
from storage.cache.sets import stored_sets
from storage.cache.shards import Vectors
from storage.digests import digest_json
from storage.document import Document
from storage.errors import DamageError, PipelineError, name_some

Features = str | FeatureSet | None
Layers = int | Sequence[int] | None


class Cache:
    """A feature cache, for reading. It never writes, and checks every array against its checksum.

    `path` is a folder, or the URL of an object store. In every method, `features` is a set's name or digest, or `a+b`
    for several side by side, and may be left out where there is only one set of the kind. Arrays are float32.

    A set is seen as it was when first read, so a run that is still extracting does not change it under a training
    run. Open the cache again to see new segments.
    """

    def __init__(self, path: str | Location) -> None:
        self.path = cache_root(path)
        require_cache(self.path)
        self._chosen: dict[tuple[Modality, str | None], FeatureSet] = {}
        self._indexes: dict[str, SetIndex] = {}

    def __repr__(self) -> str:
        return f"Cache({str(self.path)!r})"

    def sets(self, modality: Modality | None = None) -> list[FeatureSet]:
        """The feature sets: all, or the "text" or "visual" ones."""
        return [stored.features for stored in stored_sets(self.path, modality)]

    def select(
        self,
        modality: Modality,
        features: Features = None,
        *,
        encoder: EncoderIdentity | None = None,
        layers: Sequence[int] = (),
    ) -> FeatureSet:
        """The set so named, or else the only one. It must come from `encoder`, if given, and hold `layers`."""
        return select_set(self, modality, features, encoder=encoder, layers=layers)

    def words(self, document: Document, features: Features = None, layers: Layers = None) -> Vectors:
        """A vector for each word of a document.

        The shape is [words, width] for one layer, by default the last stored, and [words, layers, width] for a list of
        layers. A document that the set lacks is an error.
        """
        chosen = self._choose("text", features)
        positions = self._layer_positions(chosen, layers)
        if chosen.parts:
            by_part = [self.words(document, part, own) for part, own in layers_by_part(chosen, positions)]
            return np.concatenate(by_part, axis=-1)
        [key] = self._index(chosen).keys(document)
        if key not in self._index(chosen).places:
            self._indexes.pop(chosen.digest, None)  # It may have been extracted since the index was read.
        vectors = self._read(chosen, key)  # [words, stored layers, width]
        if vectors is None:
            raise self._missing_words([document.id], chosen)
        return _take_layers(vectors, positions)

    def word_slices(self, document: Document, features: FeatureSet, layers: Layers) -> Callable[[int, int], Vectors]:
        """For a long document: a function that gives `words(...)[start:end]`, and reads only those rows."""
        positions = self._layer_positions(features, layers)
        if features.parts:
            by_part = [self.word_slices(document, part, own) for part, own in layers_by_part(features, positions)]
            return lambda start, end: np.concatenate([read(start, end) for read in by_part], axis=-1)
        self.words(document, features, layers)  # The checksum is of the whole document, so it is checked once, here.
        [place] = self._places(document, features)

        def read_slice(start: int, end: int) -> Vectors:
            assert place is not None
            try:
                vectors = place.shard.read(place.offset + start, end - start, checksum=None)
            except DamageError:  # Compaction has moved it.
                return self.words(document, features, layers)[start:end]
            return _take_layers(vectors, positions)

        return read_slice

    def segments(
        self, document: Document, features: Features = None, sentences: slice = slice(None)
    ) -> tuple[Vectors, NDArray[np.bool_]]:
        """The frames of each sentence side by side, as [sentences, frames * width], and a mask of shape [sentences].

        The mask is false where a sentence has no vector, and its row is then zero.
        """
        chosen = self._choose("visual", features)
        if chosen.parts:
            return join_segments(chosen, [self.segments(document, part, sentences) for part in chosen.parts])
        keys = self._index(chosen).keys(document)[sentences]
        vectors = np.zeros((len(keys), chosen.rows_per_step * chosen.encoder.width), np.float32)
        mask = np.zeros(len(keys), bool)
        for row, key in enumerate(keys):
            frames = self._read(chosen, key)  # [1, frames, width]
            if frames is not None:
                vectors[row] = frames.ravel()
                mask[row] = True
            elif key is not None and self._index(chosen).damaged:
                # To mask it would turn the damage into a silently worse result.
                raise PipelineError(
                    f"Set {chosen.digest} in {self.path} has damaged shards, and lacks frames of '{document.id}'. "
                    f"Run `pipeline {chosen.encoder.command}` to rebuild them."
                )
        return vectors, mask

    def has_words(self, document: Document, features: Features = None) -> bool:
        """Whether the text set holds this document."""
        [place] = self._places(document, self._choose("text", features))
        return place is not None

    def segment_mask(self, document: Document, features: Features = None) -> NDArray[np.bool_]:
        """The mask of `segments`, without reading a vector."""
        places = self._places(document, self._choose("visual", features))
        return np.array([place is not None for place in places], bool)

    def frame_times(self, document: Document, features: Features = None) -> list[list[float] | None]:
        """For each sentence, the seconds at which its frames are shown, or None if it has no vector."""
        places = self._places(document, self._choose("visual", features))
        return [list(place.frame_times_s or ()) if place else None for place in places]

    def require_words(self, documents: Iterable[Document], features: Features = None) -> None:
        """Raise one error that names the documents whose words are not in the set."""
        documents = list(documents)
        for part in self._choose("text", features).stored:
            missing = [document.id for document in documents if not self.has_words(document, part)]
            if missing:
                raise self._missing_words(missing, part)

    def items_digest(self, documents: Iterable[Document], features: FeatureSet) -> str:
        """A digest that changes when an item that these documents read changes, appears or goes, and only then."""
        chosen = self._choose(features.encoder.modality, features)
        if chosen.parts:
            documents = list(documents)
            return digest_json([self.items_digest(documents, part) for part in chosen.parts])
        checksums = []
        for document in documents:
            checksums.append([place.checksum if place else None for place in self._places(document, chosen)])
        return digest_json([chosen.digest, checksums])

    def dataset(
        self,
        documents: Iterable[Document],
        *,
        text_features: Features = None,
        visual_features: Features = None,
        layers: Layers = None,
    ) -> "CacheDataset":
        """A dataset for a torch `DataLoader` with any number of workers. `visual_features="none"` leaves video out.

        An entry is a dict of `index`, `id` and `words`, and with a visual set `segments` and `mask`. Documents differ
        in length, so give the loader `batch_size=None` or a `collate_fn`.
        """
        documents = tuple(documents)
        text = self._choose("text", text_features)
        visual = find_set(self, "visual", visual_features)
        self._layer_positions(text, layers)  # A layer that is not stored is refused here, not in a loader's process.
        self.require_words(documents, text)
        if visual is not None:
            for part in visual.stored:
                self._index(part)  # Read once here, so that every loader process sees the same items.
        return CacheDataset(cache=self, documents=documents, text=text, visual=visual, layers=layers)

    def _choose(self, modality: Modality, features: Features) -> FeatureSet:
        """As `select`, but it looks at the cache's folders only once for each name."""
        label = features.digest if isinstance(features, FeatureSet) else features
        if (modality, label) not in self._chosen:
            chosen = self.select(modality, label)
            self._chosen[modality, label] = chosen
            self._chosen[modality, chosen.digest] = chosen
        return self._chosen[modality, label]

    def _index(self, features: FeatureSet) -> SetIndex:
        index = self._indexes.get(features.digest)
        if index is None:
            index = SetIndex(self.path, features)
            self._indexes[features.digest] = index
        return index

    def _places(self, document: Document, features: FeatureSet) -> list[Place | None]:
        """Of several sets side by side, the places in the first, where all have the item."""
        by_part = [self._index(part).find(document) for part in features.stored]
        return [places[0] if all(places) else None for places in zip(*by_part, strict=True)]

    def _read(self, features: FeatureSet, key: str | None) -> Vectors | None:
        """An item, or None if the set lacks it. If its shard proves damaged or gone, another copy is looked for."""
        index = self._index(features)
        if key is None or key not in index.places:
            return None
        damaged: list[Location] = []
        while True:
            place = index.places[key]
            try:
                vectors = place.shard.read(place.offset, place.length, place.checksum)
            except DamageError as damage:
                damaged.append(place.shard.index)
                index = SetIndex(self.path, features, avoid=damaged)
                if key not in index.places:
                    raise PipelineError(
                        f"{place.shard.arrays} is damaged: {damage}. Run `pipeline cache verify --cache {self.path}`, "
                        f"then `pipeline {features.encoder.command}` to rebuild it."
                    ) from None
            else:
                self._indexes[features.digest] = index
                return vectors

    def _layer_positions(self, features: FeatureSet, layers: Layers) -> NDArray[np.intp]:
        """Where the wanted layers lie among the stored ones. For a single layer the array has no dimension."""
        wanted = np.asarray(features.layers[-1] if layers is None else layers)
        if not set(wanted.ravel().tolist()) <= set(features.layers):
            raise PipelineError(
                f"Set {features.digest} in {self.path} stores layers {list(features.layers)}, not {wanted.tolist()}. "
                "Ask for those, or run `pipeline extract` with --layers."
            )
        return np.asarray(np.searchsorted(features.layers, wanted))

    def _missing_words(self, ids: Sequence[str], features: FeatureSet) -> PipelineError:
        subject = f"Document '{ids[0]}' is" if len(ids) == 1 else f"{len(ids)} documents ({name_some(ids)}) are"
        damage = ", which has damaged shards" if self._index(features).damaged else ""
        advice = how_to_fill(self.path, features.encoder)
        return PipelineError(f"{subject} not in the text features of {self.path}{damage}. {advice}")


@dataclass(frozen=True, kw_only=True)
class CacheDataset:
    """Reads each document when it is asked for, and keeps no file open, so it can be forked or pickled."""

    cache: Cache
    documents: Sequence[Document]
    text: FeatureSet
    visual: FeatureSet | None
    layers: Layers

    def __len__(self) -> int:
        return len(self.documents)

    def __getitem__(self, index: int) -> dict[str, Any]:
        document = self.documents[index]
        entry = {"index": index, "id": document.id, "words": self.cache.words(document, self.text, self.layers)}
        if self.visual:
            entry["segments"], entry["mask"] = self.cache.segments(document, self.visual)
        return entry


def _take_layers(vectors: Vectors, positions: NDArray[np.intp]) -> Vectors:
    """Of [words, stored layers, width]. Nothing is copied when all the layers are wanted."""
    if positions.tolist() == list(range(vectors.shape[1])):
        return vectors
    return vectors.take(positions, axis=1)
