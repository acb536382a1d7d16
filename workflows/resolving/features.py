"""Find the features that a model needs for some documents, and compute those that the cache lacks."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from features.catalogue import EncoderPool, own_encoder_address
from features.extractor import Outcome
from features.video.videos import segments_by_video
from heads.batches import FeatureSource
from storage.cache.file_digests import FileDigests
from storage.cache.identity import FeatureSet
from storage.cache.joined import join
from storage.cache.layout import is_cache
from storage.cache.reader import Cache
from storage.cache.remote import Location, cache_root
from storage.cache.selection import find_set
from storage.document import Document
from storage.errors import PipelineError, warn
from storage.model_folder import Origin
from storage.progress import Progress
from workflows.executor.executor import Executor, Worker, Workload
from workflows.extract.complete import complete, extractor_for, require_weights
from workflows.extract.target import Target
from workflows.language import warn_of_other_languages
from workflows.resolving.live import LiveVectors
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


@dataclass(frozen=True)
class _Wanted:
    """One of the sets that a model reads, the `name` that the user gave it, and where its weights are now."""

    trained_on: FeatureSet
    layers: Sequence[int]
    name: FeatureSet | str | None
    model: str | None
    is_part: bool

    def find(self, root: Location | None, documents: Sequence[Document]) -> FeatureSet | None:
        if root is None or (self.name is None and not is_cache(root)):
            return None
        encoder, own = self.trained_on.encoder, [self.trained_on.digest]
        found = find_set(
            Cache(root),
            encoder.modality,
            self.name,
            encoder=encoder,
            layers=self.layers,
            documents=documents,
            hints=own,
        )
        # Parts are aligned by the layers that they store.
        return None if found and self.is_part and found.layers != self.trained_on.layers else found

    def target(self, found: FeatureSet | None) -> Target:
        """A new set stores the layers of the model's own, so that a later `extract` continues it."""
        address = self.model and (own_encoder_address(self.model) or self.model)
        if found is None:
            return Target(self.trained_on.encoder, self.trained_on.layers, None, address=address)
        name = self.name.digest if isinstance(self.name, FeatureSet) else self.name
        return Target(
            self.trained_on.encoder, found.layers, found.precision, is_inherited=True, name=name, address=address
        )


def features_for(
    origin: Origin,
    documents: Sequence[Document],
    options: FeatureOptions,
    encoders: EncoderPool,
    executor: Callable[[Workload], AbstractContextManager[Executor]],
    progress: Progress,
) -> tuple[Supply, Workload]:
    cache, videos = options.cache, None if options.videos is None else Path(options.videos)
    root = cache.path if isinstance(cache, Cache) else None if cache is None else cache_root(cache)
    documents = [document for document in documents if document.words]
    visual = None if options.visual_features == "none" else origin.visual
    texts = _wanted(origin.text, origin.layers, options.text_features, options.text_model, root)
    visuals = _wanted(visual, (), options.visual_features, options.vision_model, root) if visual else []

    warn_of_other_languages(documents, origin.text.encoder)
    if origin.visual is None and (videos is not None or options.visual_features not in (None, "none")):
        warn("The model was trained on text alone, so the video is not used.")
    if videos is not None and visuals and not any(each.trained_on.encoder.decodes_videos for each in visuals):
        warn("The model was trained on imported vectors, so --videos is not used.")
    videos = videos if videos and segments_by_video(documents) else None

    extractors, found = [], [each.find(root, documents) for each in (*texts, *visuals)]
    for each, existing in zip((*texts, *visuals), found, strict=True):
        target = each.target(existing)
        extractors.append((extractor_for(target, videos, options.frame_rate), target))
    if root is None:
        encoded = [target for extractor, target in extractors if extractor.needs_encoder and documents]
        weights = [require_weights(target, encoders, FileDigests(None)) for target in encoded]
        workload = Workload(bytes_each=sum(2 * x.weights_bytes for x in weights), reads=[videos] if videos else [])
        return LiveVectors(extractors, origin.text, origin.layers, visual, encoders).of, workload

    completed = complete(documents, extractors, cache=root, encoders=encoders, executor=executor, progress=progress)
    # Look again, since the vectors may have gone into a new set.
    found = [each.find(root, documents) or x for x, each in zip(found, (*texts, *visuals), strict=True)]
    words = join([x or each.trained_on for x, each in zip(found, texts, strict=False)])
    frames = [each for each in found[len(texts) :] if each]
    seen = join(frames) if frames and len(frames) == len(visuals) else None
    return CachedVectors(completed, words, origin.layers, seen).of, Workload(reads=[root])


def _wanted(
    trained_on: FeatureSet,
    layers: Sequence[int],
    name: str | FeatureSet | None,
    model: str | None,
    root: Location | None,
) -> list[_Wanted]:
    if not (parts := trained_on.parts):
        return [_Wanted(trained_on, layers, name, model, is_part=False)]
    names = Cache(root).select(trained_on.encoder.modality, name).stored if name and root else [None] * len(parts)
    models = model.split("+") if model else [None] * len(parts)
    if not len(names) == len(models) == len(parts):
        raise PipelineError(f"The model reads {trained_on.encoder.model} side by side. Name as many, as a+b.")
    return [_Wanted(part, part.layers, names[at], models[at], is_part=True) for at, part in enumerate(parts)]
