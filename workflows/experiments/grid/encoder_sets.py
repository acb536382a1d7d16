"""The feature sets that an encoder has left in a cache, for a row that names the encoder."""

from collections.abc import Sequence
from pathlib import Path

from features.catalogue import find_encoder, own_encoder_address
from features.encoder import with_sampling
from features.text.encoder import default_layers
from storage.cache.file_digests import FileDigests
from storage.cache.identity import EncoderIdentity, Modality
from storage.cache.reader import Cache
from storage.cache.selection import select_set
from storage.cache.sets import StoredSet, stored_sets
from storage.document import Document
from storage.errors import PipelineError
from workflows.experiments.grid.corpora import Corpora, locate, locate_model
from workflows.experiments.grid.keys import FEATURES_KEYS, MODEL_KEYS
from workflows.experiments.grid.rows import Row
from workflows.experiments.grid.settings_file import blaming


def with_sets(row: Row, corpora: Corpora, cache: Cache) -> Row:
    """Each encoder that the row names is replaced by its set."""
    sets = {}
    with blaming(f"Row '{row.name}'"):
        for modality, model_key in MODEL_KEYS.items():
            written, features_key = getattr(row.choices, model_key), FEATURES_KEYS[modality]
            if not written:
                continue
            if getattr(row.choices, features_key):
                raise PipelineError(f"`{model_key}` and `{features_key}` both choose its vectors. Keep one of the two.")
            models = [locate_model(name, corpora.folder) for name in models_in(written, corpora.folder)]
            layers = row.layers if modality == "text" and len(models) == 1 else ()
            documents = corpora.documents(row.choices.corpora)
            sets[features_key] = "+".join(_set_of(cache, modality, model, layers, documents) for model in models)
    return row.with_choices(**sets)


def _set_of(cache: Cache, modality: Modality, model: str, layers: Sequence[int], documents: Sequence[Document]) -> str:
    """The digest of the encoder's set. Of several, one with the usual layers or with just `layers` is preferred."""
    if model == "none":
        return model
    weights = weights_in(cache, modality, model)
    if weights:
        own = [stored for stored in sets_in(cache, modality) if weights_of(stored.features.encoder) == weights]
    else:
        own = [stored for stored in sets_in(cache, modality) if is_called(stored.features.encoder, model)]
    if not own:
        raise PipelineError(
            f"{cache.path} has no {modality} features of {model}. Extract them, or give this file to `pipeline run`."
        )
    sets = [stored.features for stored in own]
    usual = [features.digest for features in sets if features.layers == default_layers(features.encoder.depth)]
    exact = [features.digest for features in sets if features.layers == tuple(sorted(layers))]
    hints = [digests[0] for digests in (usual, exact) if len(digests) == 1]
    return select_set(cache, modality, layers=layers, documents=documents, hints=hints, among=own).digest


def models_in(written: str, folder: Path) -> list[str]:
    """`a+b` stands for two, unless it is a folder."""
    if locate(written, folder).is_dir():
        return [written]
    return [part.strip() for part in written.split("+")]


def weights_in(cache: Cache, modality: Modality, model: str) -> str | None:
    """A digest of the encoder in a folder or in the user's code. None for a hub name, or if it is not there now."""
    if not Path(model).is_dir() and own_encoder_address(model) is None:
        return None
    try:
        return weights_of(find_encoder(modality, model, FileDigests(cache.path)).identity)
    except PipelineError:
        return None


def weights_of(encoder: EncoderIdentity) -> str:
    """A digest of an encoder that is the same however it samples frames."""
    return with_sampling(encoder, None).digest


def is_called(encoder: EncoderIdentity, model: str) -> bool:
    return encoder.model in (model, str(Path(model).expanduser().resolve()), own_encoder_address(model))


def sets_in(cache: Cache, modality: Modality) -> list[StoredSet]:
    return [stored for stored in stored_sets(cache.path) if stored.features.encoder.modality == modality]
