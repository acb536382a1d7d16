"""The feature sets that an encoder has left in a cache, for a row that names the encoder."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from features.backbones import find_backbone, with_sampling
from features.text.spec import default_layers
from storage.cache.file_digests import FileDigests
from storage.cache.identity import Encoder, Modality
from storage.cache.reader import Cache
from storage.cache.selection import select_set
from storage.cache.sets import StoredSet, stored_sets
from storage.errors import PipelineError
from workflows.ablate.corpora import Corpora
from workflows.ablate.grid import MODEL_KEYS
from workflows.ablate.rows import Row
from workflows.ablate.settings_file import blaming, locate, locate_model


def models_in(written: str, folder: Path) -> list[str]:
    """`a+b` stands for two, unless it is a folder."""
    return [written] if locate(written, folder).is_dir() else [part.strip() for part in written.split("+")]


def weights_in(cache: Cache, modality: Modality, model: str) -> str | None:
    """A digest of the encoder in a folder. None for a hub name, or for a folder that holds no model now."""
    with suppress(PipelineError):
        if Path(model).is_dir():
            return weights_of(find_backbone(modality, model, FileDigests(cache.path)).encoder)
    return None


def weights_of(encoder: Encoder) -> str:
    return with_sampling(encoder, None).digest


def is_called(encoder: Encoder, model: str) -> bool:
    return encoder.model in (model, str(Path(model).expanduser().resolve()))


def sets_in(cache: Cache, modality: Modality) -> list[StoredSet]:
    return [each for each in stored_sets(cache.path) if each.features.encoder.modality == modality]


def with_sets(row: Row, corpora: Corpora, cache: Cache) -> Row:
    """Each encoder that the row names is replaced by its set."""
    sets = {}
    with blaming(f"Row '{row.name}'"):
        for modality, (model_key, features_key) in MODEL_KEYS.items():
            if not (written := getattr(row.choices, model_key)):
                continue
            if getattr(row.choices, features_key):
                raise PipelineError(f"`{model_key}` and `{features_key}` both choose its vectors. Keep one of the two.")
            models = [locate_model(each, corpora.folder) for each in models_in(written, corpora.folder)]
            layers = row.layers if modality == "text" and len(models) == 1 else ()
            sets[features_key] = "+".join(_set_of(cache, modality, model, layers) for model in models)
    return replace(row, choices=row.choices.model_copy(update=sets))


def _set_of(cache: Cache, modality: Modality, model: str, layers: Sequence[int]) -> str:
    if model == "none":
        return model
    weights = weights_in(cache, modality, model)
    own = [
        each
        for each in sets_in(cache, modality)
        if (weights_of(each.features.encoder) == weights if weights else is_called(each.features.encoder, model))
    ]
    if not own:
        raise PipelineError(
            f"{cache.path} has no {modality} features of {model}. Extract them, or give this file to `pipeline run`."
        )
    usual = [x.features.digest for x in own if x.features.layers == default_layers(x.features.encoder.depth)]
    exact = [x.features.digest for x in own if x.features.layers == tuple(sorted(layers))]
    hints = [each[0] for each in (usual, exact) if len(each) == 1]
    return select_set(cache, modality, layers=layers, hints=hints, among=own).digest
