"""Read vectors from a cache."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from storage.cache.dataset import CacheDataset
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

    `features` is a set's name or digest, or `a+b` for several side by side, and may be left out where there is only
    one set of the kind. A set is seen as it was when first read, so a run that is still extracting does not change it
    under a training run. `path` is a folder, or the URL of a store.
    """

    def __init__(self, path: str | Location) -> None:
        self.path = cache_root(path)
        require_cache(self.path)
        self._chosen: dict[tuple[Modality, str | None], FeatureSet] = {}
        self._indexes: dict[str, SetIndex] = {}

    def __repr__(self) -> str:
        return f"Cache({str(self.path)!r})"

    def sets(self, modality: Modality | None = None) -> list[FeatureSet]:
        found = (stored.features for stored in stored_sets(self.path))
        return [features for features in found if modality in (None, features.encoder.modality)]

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
        """[words, width] for one layer, by default the last stored; [words, layers, width] for a list of layers."""
        chosen = self._choose("text", features)
        positions = self._positions(chosen, layers)
        if chosen.parts:
            return np.concatenate([self.words(document, *each) for each in layers_by_part(chosen, positions)], -1)
        [key] = self._index(chosen).keys(document)
        if key not in self._index(chosen).places:
            self._indexes.pop(chosen.digest, None)  # It may have been extracted since.
        vectors = self._read(chosen, key)
        if vectors is None:
            raise self._missing([document.id], chosen)
        return _taken(vectors, positions)

    def word_slices(self, document: Document, features: FeatureSet, layers: Layers) -> Callable[[int, int], Vectors]:
        """Checks the document's vectors now, and then reads only the range of words that is asked for."""
        positions = self._positions(features, layers)
        if features.parts:
            reads = [self.word_slices(document, *each) for each in layers_by_part(features, positions)]
            return lambda start, end: np.concatenate([each(start, end) for each in reads], -1)
        self.words(document, features, layers)
        [place] = self._places(document, features)

        def read(start: int, end: int) -> Vectors:
            assert place
            try:
                return _taken(place.shard.read(place.offset + start, end - start, None), positions)
            except DamageError:
                return self.words(document, features, layers)[start:end]

        return read

    def segments(
        self, document: Document, features: Features = None, sentences: slice = slice(None)
    ) -> tuple[Vectors, NDArray[np.bool_]]:
        """[sentences, rows * width], and a mask that is false where a sentence has no vector and its row is zero."""
        chosen = self._choose("visual", features)
        if chosen.parts:
            return join_segments(chosen, [self.segments(document, part, sentences) for part in chosen.parts])
        keys = self._index(chosen).keys(document)[sentences]
        vectors = np.zeros((len(keys), chosen.rows_per_step * chosen.encoder.width), np.float32)
        mask = np.zeros(len(keys), bool)
        for row, key in enumerate(keys):
            frames = self._read(chosen, key)
            if frames is not None:
                vectors[row] = frames.ravel()
                mask[row] = True
            elif key is not None and self._index(chosen).damaged:
                # To mask it would turn the damage into a silently worse result.
                raise PipelineError(
                    f"Set {chosen.digest} in {self.path} has damaged shards, and lacks frames of '{document.id}'. "
                    f"Run `pipeline {'import' if chosen.encoder.imported else 'extract'}` to rebuild them."
                )
        return vectors, mask

    def has_words(self, document: Document, features: Features = None) -> bool:
        return self._places(document, self._choose("text", features))[0] is not None

    def segment_mask(self, document: Document, features: Features = None) -> NDArray[np.bool_]:
        """The mask of `segments`, without reading a vector."""
        places = self._places(document, self._choose("visual", features))
        return np.array([place is not None for place in places], bool)

    def frame_times(self, document: Document, features: Features = None) -> list[list[float] | None]:
        """For each sentence that has a vector, the seconds at which its five frames are shown."""
        places = self._places(document, self._choose("visual", features))
        return [list(place.frame_times_s or ()) if place else None for place in places]

    def require_words(self, documents: Iterable[Document], features: Features = None) -> None:
        """Raise one error that names the documents whose words are not in the set."""
        documents = list(documents)
        for chosen in self._choose("text", features).stored:
            if missing := [document.id for document in documents if not self.has_words(document, chosen)]:
                raise self._missing(missing, chosen)

    def items_digest(self, documents: Iterable[Document], features: FeatureSet) -> str:
        """Changes when an item that these documents read changes, appears or goes, and at no other time."""
        chosen = self._choose(features.encoder.modality, features)
        if chosen.parts:
            documents = list(documents)
            return digest_json([self.items_digest(documents, part) for part in chosen.parts])
        checksums = [[place and place.checksum for place in self._places(document, chosen)] for document in documents]
        return digest_json([chosen.digest, checksums])

    def dataset(
        self,
        documents: Iterable[Document],
        *,
        text_features: Features = None,
        visual_features: Features = None,
        layers: Layers = None,
    ) -> CacheDataset:
        """A fork-safe dataset for a torch `DataLoader`. `visual_features="none"` leaves the video out."""
        documents = tuple(documents)
        text, visual = self._choose("text", text_features), find_set(self, "visual", visual_features)
        self._positions(text, layers)
        self.require_words(documents, text)
        for part in visual.stored if visual else ():
            self._index(part)  # Read once here, so that every loader process sees the same items.
        return CacheDataset(cache=self, documents=documents, text=text, visual=visual, layers=layers)

    def _choose(self, modality: Modality, features: Features) -> FeatureSet:
        label = features.digest if isinstance(features, FeatureSet) else features
        if (modality, label) not in self._chosen:
            chosen = self.select(modality, label)
            self._chosen[modality, label] = self._chosen[modality, chosen.digest] = chosen
        return self._chosen[modality, label]

    def _index(self, features: FeatureSet) -> SetIndex:
        index = self._indexes.get(features.digest)
        if index is None:
            index = self._indexes[features.digest] = SetIndex(self.path, features)
        return index

    def _places(self, document: Document, features: FeatureSet) -> list[Place | None]:
        """Of several sets side by side, those in the first, where all have the item."""
        by_part = (self._index(part).find(document) for part in features.stored)
        return [places[0] if all(places) else None for places in zip(*by_part, strict=True)]

    def _read(self, features: FeatureSet, key: str | None) -> Vectors | None:
        """Where an item's shard proves damaged, look for another copy: a run may have rebuilt it meanwhile."""
        index, damaged = self._index(features), []
        place = index.places.get(key or "")
        while place:
            try:
                vectors = place.shard.read(place.offset, place.length, place.checksum)
            except DamageError as damage:
                damaged.append(place.shard.index)
                index = SetIndex(self.path, features, avoid=damaged)
                arrays, place = place.shard.arrays, index.places.get(key or "")
                if place is None:
                    raise PipelineError(
                        f"{arrays} is damaged: {damage}. Run `pipeline cache verify --cache {self.path}`, "
                        f"then `pipeline {'import' if features.encoder.imported else 'extract'}` to rebuild it."
                    ) from None
            else:
                self._indexes[features.digest] = index
                return vectors
        return None

    def _positions(self, features: FeatureSet, layers: Layers) -> NDArray[np.intp]:
        wanted = np.asarray(features.layers[-1] if layers is None else layers)
        if not set(wanted.ravel().tolist()) <= set(features.layers):
            raise PipelineError(
                f"Set {features.digest} in {self.path} stores layers {list(features.layers)}, not {wanted.tolist()}. "
                "Ask for those, or run `pipeline extract` with --layers."
            )
        return np.asarray(np.searchsorted(features.layers, wanted))

    def _missing(self, ids: Sequence[str], features: FeatureSet) -> PipelineError:
        subject = f"Document '{ids[0]}' is" if len(ids) == 1 else f"{len(ids)} documents ({name_some(ids)}) are"
        damaged = len(self._index(features).damaged)
        return PipelineError(
            f"{subject} not in the text features of {self.path}{', which has damaged shards' if damaged else ''}. "
            f"{how_to_fill(self.path, features.encoder)}"
        )


def _taken(vectors: Vectors, positions: NDArray[np.intp]) -> Vectors:
    return vectors if positions.tolist() == list(range(vectors.shape[1])) else vectors.take(positions, axis=1)
