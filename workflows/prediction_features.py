"""Find the features that a model needs for some documents, and compute those that the cache lacks."""

from collections.abc import Sequence
from pathlib import Path

from storage.cache.identity import FeatureSet
from storage.cache.reader import Cache
from storage.corpus.document import Document
from storage.errors import warn
from storage.model_folder import Origin
from storage.progress import Progress
from workflows.extraction.complete import complete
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

    if origin.visual is None and (videos is not None or visual_features not in (None, "none")):
        warn("The model was trained on text alone, so the video is not used.")

    # A named set of another encoder is refused before any work is done.
    text = visual = None
    if text_features is not None:
        text = Cache(root).select("text", text_features, encoder=origin.text.encoder, layers=origin.layers)
        Cache(root).require_words(documents, text)
    if wanted_visual and visual_features is not None:
        visual = Cache(root).select("visual", visual_features, encoder=wanted_visual.encoder)

    completed = complete(
        documents,
        cache=root,
        text=origin.text.encoder,
        layers=origin.layers,
        visual=wanted_visual.encoder if wanted_visual and videos is not None else None,
        videos=None if videos is None else Path(videos),
        text_model=text_model,
        vision_model=vision_model,
        frame_rate=frame_rate,
        progress=progress,
    )
    text = text or _fullest(completed, documents, origin.text, origin.layers) or origin.text
    if wanted_visual:
        visual = visual or _fullest(completed, documents, wanted_visual, ())
    return CachedVectors(completed, text, origin.layers, visual)


def _fullest(
    cache: Cache, documents: Sequence[Document], trained_on: FeatureSet, layers: Sequence[int]
) -> FeatureSet | None:
    """Of the sets that the model can read, the one with most of the documents; among equals, its own."""

    def items(features: FeatureSet) -> int:
        if features.encoder.modality == "text":
            return sum(cache.has_words(document, features) for document in documents)
        return sum(int(cache.segment_mask(document, features).sum()) for document in documents)

    fitting = [each for each in cache.sets() if each.encoder == trained_on.encoder and set(layers) <= set(each.layers)]
    return max(fitting, key=lambda each: (items(each), each == trained_on), default=None)
