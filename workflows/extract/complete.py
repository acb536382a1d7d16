"""Fill the gaps of a cache for a trained model."""

import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path

from features.catalogue import EncoderPool
from features.encoder import Encoder
from features.extractor import Compute, Context, Extractor, Part, Plan
from features.frames.extractor import FrameExtractor
from features.text.extractor import TextExtractor
from features.video.sampling import stored_sampling
from features.video.videos import Videos
from storage.cache.failures import Failure
from storage.cache.file_digests import FileDigests
from storage.cache.identity import FeatureSet
from storage.cache.index import SetIndex
from storage.cache.layout import create_cache, is_cache
from storage.cache.reader import Cache
from storage.cache.remote import Location, cache_root
from storage.cache.selection import how_to_fill
from storage.cache.video_ids import record_video_ids
from storage.document import Document
from storage.errors import PipelineError, name_some, warn
from storage.progress import Progress, silent
from workflows.executor.executor import Executor, Workload
from workflows.executor.options import in_process
from workflows.extract.filling import CacheFilling, SetFilling
from workflows.extract.report import describe_failures
from workflows.extract.target import Target, plan_target

_OPTIONS = {"text": "--text-model", "visual": "--vision-model"}


def complete(
    documents: Sequence[Document],
    extractors: Sequence[tuple[Extractor, Target]],
    *,
    cache: Location,
    encoders: EncoderPool | None = None,
    executor: Callable[[Workload], AbstractContextManager[Executor]] = lambda _: in_process(device="auto"),
    progress: Progress = silent,
) -> Cache:
    """Encode what these sets of the cache lack, with exactly their encoders.

    When nothing is missing, no model is looked for and nothing is written. A segment that fails stays masked.
    """
    root = cache_root(cache)
    existed = is_cache(root)
    filling = CacheFilling(root, progress, encoders)

    def plan_for(extractor: Extractor, features: FeatureSet) -> Plan:
        return extractor.plan(documents, SetIndex(root, features), filling.digests, progress)

    failures = []
    for extractor, target in extractors:
        target, features, plan = plan_target(target, partial(plan_for, extractor))
        if plan.missing:
            require_weights(target, filling.encoders, filling.digests)
            filling.sets.append(SetFilling(extractor, target, features, plan))
        else:
            failures += plan.failures
            # A video may have been revised for another set, and have its right vectors here already.
            changed = {id: new for id, new in plan.contents.items() if plan.former_contents.get(id) != new}
            record_video_ids(root, changed, replacing=plan.former_contents)

    if filling.sets and existed and isinstance(root, Path) and not os.access(root, os.W_OK):
        raise PipelineError(f"{root} is read-only and lacks part of this corpus. Leave out --cache, or copy it.")
    if filling.sets or not existed:
        create_cache(root)
    if filling.sets:
        with executor(filling.workload()) as workers:
            filling.compute(workers)
        failures += filling.report().failures

    report_failures(failures)
    return Cache(root)


def extractor_for(target: Target, videos: Path | None, frame_rate: float | None) -> Extractor:
    """The extractor of a set that a model reads. A visual set is sampled as it was for the model's training."""
    encoder = target.encoder
    if encoder.decodes_videos and videos is not None:
        return FrameExtractor(Videos(videos, frame_rate, stored_sampling(encoder.settings["sampling"])))
    if encoder.keyed_by == "words":
        return TextExtractor()
    return _StoredOnly()


class _StoredOnly:
    """For a set whose inputs are not at hand: frames without their videos, or imported vectors without their files.

    What the set holds must do. A step that it lacks stays masked, but words that it lacks are an error.
    """

    subjects_name = "stored vectors"
    needs_encoder = False

    def plan(self, documents: Sequence[Document], index: SetIndex, digests: FileDigests, progress: Progress) -> Plan:
        encoder = index.features.encoder
        if encoder.modality == "text":
            absent = [document.id for document in documents if not any(index.find(document))]
            if absent:
                raise PipelineError(
                    f"The model reads imported word vectors, and needs a --cache that has those of "
                    f"{name_some(absent)}. {how_to_fill(index.root or 'DIR', encoder)}"
                )
        return Plan(subjects=())

    def jobs(self, parts: Sequence[Part], features: FeatureSet, *, on_gpu: bool) -> list[list[Part]]:
        return []

    def start(self, context: Context) -> AbstractContextManager[Compute]:
        """It has no jobs, so there is nothing to get ready."""
        return nullcontext(lambda parts, outcome: None)


def report_failures(failures: Sequence[Failure]) -> None:
    """A head can do without a segment, but not without words."""
    of_documents = [failure for failure in failures if failure.is_of_document]
    if of_documents:
        raise PipelineError(f"Cannot encode {describe_failures(of_documents)[0]}.")
    if failures:
        warn(f"{len(failures)} of the segments have no vector. The first is of {describe_failures(failures)[0]}.")


def require_weights(target: Target, encoders: EncoderPool, digests: FileDigests) -> Encoder:
    """The encoder of a set that lacks something, or an error that says how to point to it."""
    modality = target.encoder.modality
    try:
        return encoders.find(target.encoder, target.address, digests)
    except PipelineError as error:
        raise PipelineError(
            f"The cache lacks {modality} features of this corpus, and their encoder is not at hand. {error}\n"
            f"Say where it is with {_OPTIONS[modality]}, or give a --cache that holds the corpus."
        ) from error
