"""Find the features that a model needs for some documents, and compute those that the cache lacks."""

from collections.abc import Sequence
from pathlib import Path

from storage.cache.identity import FeatureSet
from storage.cache.layout import is_cache
from storage.cache.reader import Cache
from storage.cache.selection import find_set, how_to_fill
from storage.document import Document
from storage.errors import PipelineError, warn
from storage.model_folder import Origin
from storage.progress import Progress
from workflows.extract.complete import complete
from workflows.extract.target import Target
from workflows.language import warn_of_other_languages
from workflows.vectors import CachedVectors


def features_for(
    origin: Origin,
    documents: Sequence[Document],
    *,
    cache: str | Path | Cache,
    videos: str | Path | None,
    text_features: str | FeatureSet | None,
    visual_features: str | FeatureSet | None,
    text_model: str | None,
    vision_model: str | None,
    frame_rate: float | None,
    progress: Progress,
) -> CachedVectors:
    root = cache.path if isinstance(cache, Cache) else Path(cache).expanduser()
    documents = [document for document in documents if document.words]
    wanted_visual = None if visual_features == "none" else origin.visual

    warn_of_other_languages(documents, origin.text.encoder)
    if origin.visual is None and (videos is not None or visual_features not in (None, "none")):
        warn("The model was trained on text alone, so the video is not used.")

    def chosen(name: str | FeatureSet | None, trained_on: FeatureSet, layers: Sequence[int]) -> FeatureSet | None:
        if name is None and not is_cache(root):
            return None
        encoder, own = trained_on.encoder, [trained_on.digest]
        return find_set(
            Cache(root), encoder.modality, name, encoder=encoder, layers=layers, documents=documents, hints=own
        )

    text = chosen(text_features, origin.text, origin.layers)
    visual = chosen(visual_features, wanted_visual, ()) if wanted_visual else None
    if origin.text.encoder.imported:
        if text is None:
            advice = how_to_fill("DIR", origin.text.encoder)
            raise PipelineError(f"The model reads imported word vectors, so it needs a --cache with them. {advice}")
        Cache(root).require_words(documents, text)
        return CachedVectors(Cache(root), text, origin.layers, visual)
    if wanted_visual and wanted_visual.encoder.imported and videos is not None:
        warn("The model was trained on imported vectors, so --videos is not used.")
        videos = None
    completed = complete(
        documents,
        cache=root,
        text=_target(text, origin.text),
        visual=_target(visual, wanted_visual) if wanted_visual else None,
        videos=None if videos is None else Path(videos),
        text_model=text_model,
        vision_model=vision_model,
        frame_rate=frame_rate,
        progress=progress,
    )
    text = text or chosen(None, origin.text, origin.layers) or origin.text
    visual = visual or (chosen(None, wanted_visual, ()) if wanted_visual else None)
    return CachedVectors(completed, text, origin.layers, visual)


def _target(existing: FeatureSet | None, trained_on: FeatureSet) -> Target:
    """A new set stores the layers of the model's own, so that a later `extract` continues it."""
    if existing is None:
        return Target(trained_on.encoder, trained_on.layers, None)
    return Target(trained_on.encoder, existing.layers, existing.precision)
