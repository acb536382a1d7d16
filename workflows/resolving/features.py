"""Find the features that a model needs for some documents, and compute those that the cache lacks."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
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
from workflows.vectors import CachedVectors, vectors_for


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

    @property
    def root(self) -> Location | None:
        """Where the cache is."""
        if self.cache is None:
            return None
        return self.cache.path if isinstance(self.cache, Cache) else cache_root(self.cache)


Supply = Callable[[Sequence[Document], Worker, Outcome], FeatureSource]
"""Gives the vectors of a batch of documents. It travels to the workers, and adds segments that fail to the outcome."""


@dataclass(frozen=True)
class _WantedSet:
    """A feature set that a model reads. A model that reads several side by side has one of these for each part."""

    trained_on: FeatureSet
    layers: Sequence[int]
    """Those that the model reads."""
    is_part: bool
    name: FeatureSet | str | None
    """The set of the cache that the user chose."""
    model: str | None
    """Where the user said that its encoder is now."""
    found: FeatureSet | None = None
    """The set of the cache that serves, which may have another precision or more layers."""

    def looked_up(self, root: Location | None, documents: Sequence[Document]) -> "_WantedSet":
        if root is None or (self.name is None and not is_cache(root)):
            return self
        encoder = self.trained_on.encoder
        found = find_set(
            Cache(root),
            encoder.modality,
            self.name,
            encoder=encoder,
            layers=self.layers,
            documents=documents,
            hints=[self.trained_on.digest],
        )
        # Parts are aligned by the layers that they store, so a part must store just those of training.
        if found is None or (self.is_part and found.layers != self.trained_on.layers):
            return self
        return replace(self, found=found)

    def target(self) -> Target:
        """A new set stores the layers of the model's own, so that a later `extract` continues it."""
        encoder = self.trained_on.encoder
        address = (own_encoder_address(self.model) or self.model) if self.model else None
        if self.found is None:
            return Target(encoder, self.trained_on.layers, None, address=address)
        name = self.name.digest if isinstance(self.name, FeatureSet) else self.name
        return Target(encoder, self.found.layers, self.found.precision, is_inherited=True, name=name, address=address)


def features_for(
    origin: Origin,
    documents: Sequence[Document],
    options: FeatureOptions,
    encoders: EncoderPool,
    executor: Callable[[Workload], AbstractContextManager[Executor]],
    progress: Progress,
) -> tuple[Supply, Workload]:
    """Where the vectors will come from, and what a worker needs for that. A cache is completed first."""
    root = options.root
    documents = [document for document in documents if document.words]
    warn_of_other_languages(documents, origin.text.encoder)
    _warn_of_unused_video(origin, options)

    visual = None if options.visual_features == "none" else origin.visual
    wanted = _wanted_sets(origin.text, origin.layers, options.text_features, options.text_model, root)
    if visual:
        wanted += _wanted_sets(visual, (), options.visual_features, options.vision_model, root)
    wanted = [wanted_set.looked_up(root, documents) for wanted_set in wanted]

    videos = Path(options.videos) if options.videos is not None and segments_by_video(documents) else None
    targets = [wanted_set.target() for wanted_set in wanted]
    extractors = [(extractor_for(target, videos, options.frame_rate), target) for target in targets]

    if root is None:
        if visual and origin.control == "shuffled":
            raise PipelineError("The model is a control, which shuffles the vectors of a cache. Give --cache.")
        weights_bytes = 0
        for extractor, target in extractors:
            if documents and extractor.needs_encoder:
                weights_bytes += require_weights(target, encoders, FileDigests(None)).weights_bytes
        live = LiveVectors(extractors, origin.text, origin.layers, visual, encoders)
        return live.encode, Workload(bytes_each=2 * weights_bytes, reads=[videos] if videos else [])

    cache = complete(documents, extractors, cache=root, encoders=encoders, executor=executor, progress=progress)
    # Look again, since the vectors may have gone into a new set.
    wanted = [wanted_set.looked_up(root, documents) for wanted_set in wanted]
    return partial(_same_for_any_batch, _cached_vectors(cache, wanted, origin, documents)), Workload(reads=[root])


def _warn_of_unused_video(origin: Origin, options: FeatureOptions) -> None:
    if origin.visual is None:
        if options.videos is not None or options.visual_features not in (None, "none"):
            warn("The model was trained on text alone, or gained nothing from video, so the video is not used.")
    elif options.videos is not None and not any(part.encoder.decodes_videos for part in origin.visual.stored):
        warn("The model was trained on imported vectors, so --videos is not used.")


def _wanted_sets(
    trained_on: FeatureSet,
    layers: Sequence[int],
    name: str | FeatureSet | None,
    model: str | None,
    root: Location | None,
) -> list[_WantedSet]:
    """For several sets side by side, the user gives `name` and `model` as `a+b`."""
    parts = trained_on.parts
    if not parts:
        return [_WantedSet(trained_on, layers, is_part=False, name=name, model=model)]

    names: Sequence[FeatureSet | None] = [None] * len(parts)
    if name and root:
        names = Cache(root).select(trained_on.encoder.modality, name).stored
    models: Sequence[str | None] = [None] * len(parts)
    if model:
        models = model.split("+")
    if len(names) != len(parts) or len(models) != len(parts):
        raise PipelineError(f"The model reads {trained_on.encoder.model} side by side. Name as many, as a+b.")
    return [
        _WantedSet(part, part.layers, is_part=True, name=part_name, model=part_model)
        for part, part_name, part_model in zip(parts, names, models, strict=True)
    ]


def _cached_vectors(
    cache: Cache, wanted: Sequence[_WantedSet], origin: Origin, documents: Sequence[Document]
) -> CachedVectors:
    """The video is read only if the cache has every visual set of the model."""
    texts = []
    visuals = []
    for wanted_set in wanted:
        if wanted_set.trained_on.encoder.modality == "text":
            texts.append(wanted_set.found or wanted_set.trained_on)
        else:
            visuals.append(wanted_set.found)
    found_visuals = [features for features in visuals if features]
    has_every_visual = bool(visuals) and len(found_visuals) == len(visuals)
    visual = join(found_visuals) if has_every_visual else None
    return vectors_for(origin, cache, join(texts), visual, documents)


def _same_for_any_batch(
    vectors: CachedVectors, documents: Sequence[Document], worker: Worker, outcome: Outcome
) -> FeatureSource:
    return vectors
