"""A trained model: save it, load it, and resolve documents with it."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from math import isfinite, nan
from pathlib import Path
from tempfile import TemporaryDirectory

import safetensors.torch
import torch

from heads.chop_and_change.resolver import RecipeResolver
from heads.coreference.resolver import CoreferenceResolver
from heads.inventory.resolver import InventoryResolver
from heads.resolver import Resolver, granted_mentions
from heads.settings import CoreferenceSettings, InventorySettings, RecipeSettings
from storage.cache.identity import FeatureSet
from storage.cache.reader import Cache
from storage.document import Document, Mention
from storage.errors import PipelineError, name_some, warn
from storage.model_folder import RECORD, ModelRecord, Origin, read_model, write_model
from storage.progress import Progress, silent
from storage.unlabelled import without_labels
from workflows.bundled import MODELS
from workflows.corpus.given import read_given
from workflows.corpus.reading import Source
from workflows.predict.features import features_for
from workflows.vectors import CachedVectors

BUNDLED_MODEL = MODELS / "recipe"


class Model:
    """Made by `train` or `load`. `record` holds its settings, thresholds, encoders and dev scores."""

    def __init__(self, record: ModelRecord, resolver: Resolver) -> None:
        self.record = record
        self._resolver = resolver

    def __repr__(self) -> str:
        return f"<Model {self.record.origin.preset} {self.record.origin.digest}>"

    def save(self, path: str | Path) -> None:
        write_model(Path(path).expanduser(), self.record, safetensors.torch.save(self._resolver.state_dict()))

    def predict(
        self,
        corpus: Source,
        *,
        cache: str | Path | Cache | None = None,
        videos: str | Path | None = None,
        gold_mentions: bool = False,
        text_features: str | FeatureSet | None = None,
        visual_features: str | FeatureSet | None = None,
        text_model: str | None = None,
        vision_model: str | None = None,
        frame_rate: float | None = None,
        progress: Progress = silent,
    ) -> list[Document]:
        """Resolve documents, first encoding what `cache` lacks (everything, into a temporary one, if it is None).

        A string that names no file and reads as text is the recipe or the transcript itself.
        The documents' own annotation is ignored, except that `gold_mentions` grants the ranges and kinds of their
        phrases and nulls. `text_model` and `vision_model` say where the encoders are now, if they have moved.
        """
        if cache is None and (text_features is not None or visual_features not in (None, "none")):
            raise PipelineError("A feature set is named, but no cache. Give --cache, or leave the name out.")
        documents = read_given(corpus, "recipe" if self.record.origin.task == "recipes" else "dialogue")
        given = [granted_mentions(document) if gold_mentions else None for document in documents]
        if gold_mentions and not any(given):
            raise PipelineError("The corpus has no mentions for --gold-mentions to use. Leave the option out.")
        bare = [without_labels(document) for document in documents]
        with ExitStack() as stack:
            vectors = features_for(
                self.record.origin,
                bare,
                cache=cache if cache is not None else stack.enter_context(TemporaryDirectory(prefix="pipeline-")),
                videos=videos,
                text_features=text_features,
                visual_features=visual_features,
                text_model=text_model,
                vision_model=vision_model,
                frame_rate=frame_rate,
                progress=progress,
            )
            predicted = []
            for document, mentions in zip(bare, given, strict=True):
                predicted.append(self._resolve(document, vectors, mentions))
                progress("resolving", len(predicted), len(bare))
        if visual_features != "none" and (lacking := lacking_video(predicted)):
            warn(
                f"{len(lacking)} of {len(predicted)} documents ({name_some(lacking)}) have steps without video, which "
                "were resolved from text alone. A step needs a time, and its video in the cache or under --videos. "
                "To use no video, give --visual-features none."
            )
        return predicted

    def _resolve(self, document: Document, source: CachedVectors, given: Sequence[Mention] | None) -> Document:
        origin = self.record.origin
        provenance: dict[str, object] = {"model": origin.digest, "preset": origin.preset, "seen": list(origin.seen)}
        if origin.text.encoder.seen:
            provenance["encoder_seen"] = list(origin.text.encoder.seen)
        if not document.words:
            return replace(document, source=provenance)
        vectors = self._resolver.standardise(source(document))
        if origin.task == "recipes":
            covered = 0 if vectors.has_video is None else int(vectors.has_video.sum())
            provenance |= {
                "reads_video": origin.visual is not None,
                "video_coverage": [covered, len(document.sentences)],
            }
        with torch.no_grad():
            return replace(self._resolver.resolve(document, vectors, given), source=provenance)


def lacking_video(predicted: Sequence[Document]) -> list[str]:
    """The ids of the documents in which a model that reads video had to do without it."""
    wanting = (document for document in predicted if document.source.get("reads_video"))
    return [document.id for document in wanting if document.source["video_coverage"][0] < len(document.sentences)]


def load(model: str | Path | None = None) -> Model:
    """Open a folder that `train` saved, or with none, the bundled model for English recipes."""
    folder = BUNDLED_MODEL if model is None else Path(model).expanduser()
    record, weights = read_model(folder)
    try:
        with torch.random.fork_rng(devices=[]):
            resolver = build_resolver(record.origin)
        resolver.load_state_dict(safetensors.torch.load(weights))
    except (ValueError, RuntimeError):
        raise PipelineError(
            f"{folder}: the settings do not fit the weights. Restore the model, or retrain it."
        ) from None
    if lacking := [name for name in resolver.threshold_names if not isfinite(record.thresholds.get(name, nan))]:
        raise PipelineError(
            f"{folder / RECORD} is damaged: it has no threshold for {name_some(lacking)}. "
            "Copy the model again, or retrain it."
        )
    resolver.thresholds = dict(record.thresholds)
    return Model(record, resolver.eval())


def build_resolver(origin: Origin) -> Resolver:
    word_width = origin.text.encoder.width * len(origin.layers)
    if origin.task == "coreference":
        return CoreferenceResolver(CoreferenceSettings.model_validate(origin.settings), word_width=word_width)
    frame_width = origin.visual.encoder.width if origin.visual else 0
    if origin.preset == "recipe":
        settings = InventorySettings.model_validate(origin.settings)
        return InventoryResolver(
            settings, word_width=word_width, layer_count=len(origin.layers), frame_width=frame_width
        )
    return RecipeResolver(
        RecipeSettings.model_validate(origin.settings), word_width=word_width, frame_width=frame_width
    )
