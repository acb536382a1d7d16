"""Find the features that a model needs for some documents, and compute those that the cache lacks."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from features.backbones import Networks
from features.extractor import Outcome
from heads.batches import FeatureSource
from storage.cache.file_digests import FileDigests
from storage.cache.identity import FeatureSet
from storage.cache.layout import is_cache
from storage.cache.reader import Cache
from storage.cache.selection import find_set, how_to_fill
from storage.document import Document
from storage.errors import PipelineError, warn
from storage.model_folder import Origin
from storage.progress import Progress
from workflows.executor.executor import Executor, Worker, Workload
from workflows.extract.complete import complete, extractors_for, require_weights
from workflows.extract.target import Target
from workflows.language import warn_of_other_languages
from workflows.predict.live import LiveVectors
from workflows.vectors import CachedVectors


@dataclass(frozen=True, kw_only=True)
class FeatureOptions:
    """Those arguments of `Model.predict` that say where vectors come from."""

    cache: str | Path | Cache | None = None
    videos: str | Path | None = None
    text_features: str | FeatureSet | None = None
    visual_features: str | FeatureSet | None = None
    text_model: str | None = None
    vision_model: str | None = None
    frame_rate: float | None = None

    def __post_init__(self) -> None:
        if self.cache is None and (self.text_features is not None or self.visual_features not in (None, "none")):
            raise PipelineError("A feature set is named, but no cache. Give --cache, or leave the name out.")


Supply = Callable[[Sequence[Document], Worker, Outcome], FeatureSource]
"""It travels to the workers. Segments that fail are added to the outcome."""


def features_for(
    origin: Origin,
    documents: Sequence[Document],
    options: FeatureOptions,
    networks: Networks,
    executor: Callable[[Workload], AbstractContextManager[Executor]],
    progress: Progress,
) -> tuple[Supply, Workload]:
    cache, videos = options.cache, None if options.videos is None else Path(options.videos)
    root = cache.path if isinstance(cache, Cache) else None if cache is None else Path(cache).expanduser().absolute()
    documents = [document for document in documents if document.words]
    wanted_visual = None if options.visual_features == "none" else origin.visual

    warn_of_other_languages(documents, origin.text.encoder)
    if origin.visual is None and (videos is not None or options.visual_features not in (None, "none")):
        warn("The model was trained on text alone, so the video is not used.")

    def chosen(name: str | FeatureSet | None, trained_on: FeatureSet, layers: Sequence[int]) -> FeatureSet | None:
        if root is None or (name is None and not is_cache(root)):
            return None
        encoder, own = trained_on.encoder, [trained_on.digest]
        return find_set(
            Cache(root), encoder.modality, name, encoder=encoder, layers=layers, documents=documents, hints=own
        )

    text = chosen(options.text_features, origin.text, origin.layers)
    visual = chosen(options.visual_features, wanted_visual, ()) if wanted_visual else None
    if origin.text.encoder.imported:
        if text is None or root is None:
            advice = how_to_fill("DIR", origin.text.encoder)
            raise PipelineError(f"The model reads imported word vectors, so it needs a --cache with them. {advice}")
        Cache(root).require_words(documents, text)
        return CachedVectors(Cache(root), text, origin.layers, visual).of, Workload(reads=[root])
    if wanted_visual and wanted_visual.encoder.imported and videos is not None:
        warn("The model was trained on imported vectors, so --videos is not used.")
        videos = None
    text_target = _target(text, origin.text)
    visual_target = _target(visual, wanted_visual) if wanted_visual else None
    models = options.text_model, options.vision_model
    extractors = extractors_for(documents, text_target, visual_target, videos, *models, options.frame_rate)
    if root is None:
        found = [require_weights(each.backbone, networks, FileDigests(None)) for each, _ in extractors if documents]
        workload = Workload(bytes_each=sum(2 * each.weights_bytes for each in found), reads=[videos] if videos else [])
        return LiveVectors(extractors, origin.layers, wanted_visual, networks).of, workload
    completed = complete(documents, extractors, cache=root, networks=networks, executor=executor, progress=progress)
    text = text or chosen(None, origin.text, origin.layers) or origin.text
    visual = visual or (chosen(None, wanted_visual, ()) if wanted_visual else None)
    return CachedVectors(completed, text, origin.layers, visual).of, Workload(reads=[root])


def _target(existing: FeatureSet | None, trained_on: FeatureSet) -> Target:
    """A new set stores the layers of the model's own, so that a later `extract` continues it."""
    if existing is None:
        return Target(trained_on.encoder, trained_on.layers, None)
    return Target(trained_on.encoder, existing.layers, existing.precision)
