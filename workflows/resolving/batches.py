"""Resolve documents in batches, in this process or on Dask, and yield them in their order."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import partial

import torch

from features.catalogue import EncoderPool
from features.extractor import Outcome
from features.torch_state import exact_fp32
from heads.batches import FeatureSource, InMemory, batches, whole
from heads.crossing import to_cpu
from heads.resolver import Resolver
from storage.cache.reader import Cache
from storage.cache.selection import count_held, find_set, how_to_fill
from storage.cache.video_ids import video_contents
from storage.document import Document
from storage.errors import PipelineError, name_some, warn
from storage.model_folder import Origin
from storage.progress import Progress
from storage.sameness import SEEN_BY, UNKNOWN_CONTENTS, Seen
from storage.unlabelled import without_labels
from workflows.executor.executor import Device, Executor, Job, Key, Result, Worker, Workload, in_order
from workflows.executor.options import Scheduler, in_process, on_dask
from workflows.extract.complete import report_failures
from workflows.extract.report import warn_of_notes
from workflows.own_thread import run_torch
from workflows.resolving.features import FeatureOptions, Supply, features_for
from workflows.trained_heads import TrainedHeads

_BATCH_WORDS = 24_000
"""The more documents a batch has, the more alike in size are those that a head pads to one shape."""
_KEPT_BYTES = 8 << 20
"""How much of a batch's vectors stays in the CPU's memory between the readings of its several networks."""
_MAY_LACK_VIDEO = "may_lack_video"


@dataclass(frozen=True)
class Workplace:
    """Where the work is done: on Dask if `workers` or `scheduler` is given, and otherwise in this process."""

    device: str
    workers: int | None
    scheduler: Scheduler

    def executor(self, workload: Workload) -> AbstractContextManager[Executor]:
        if self.workers is None and self.scheduler is None:
            return _in_this_process(self.device)
        return on_dask(workload, workers=self.workers, scheduler=self.scheduler, device=self.device)


def resolve_in_batches(
    heads: TrainedHeads,
    documents: Sequence[Document],
    *,
    gold_mentions: bool,
    threshold: float | None,
    options: FeatureOptions,
    encoders: EncoderPool,
    place: Workplace,
    progress: Progress,
) -> Iterator[Document]:
    origin = heads.record.origin
    if heads.record.has_dropped_channel:
        origin = replace(origin, visual=None)
    supply, workload = features_for(origin, documents, options, encoders, place.executor, progress)
    groups = batches([len(document.words) for document in documents], _BATCH_WORDS)
    jobs = (partial(_resolve_batch, [documents[index] for index in group], gold_mentions) for group in groups)

    contents = UNKNOWN_CONTENTS if options.root is None else video_contents(options.root)
    seen = {"model": Seen(origin.seen, contents), "encoder": Seen(origin.text.encoder.seen, contents)}
    total = Outcome()
    without_video: list[str] = []
    done = 0
    has_gaps = _has_gaps_by_nature(origin, options, documents)
    with place.executor(replace(workload, jobs=len(groups))) as executor:
        executor.prepare(partial(_prepare_worker, heads, supply, threshold))
        for predicted, outcome in in_order(executor, jobs):
            total.failures += outcome.failures
            for note, names in outcome.notes.items():
                total.notes[note] += names
            done += len(predicted)
            progress("resolving", done, len(documents))
            for document in predicted:
                if has_gaps:
                    document = replace(document, source={**document.source, _MAY_LACK_VIDEO: True})
                if lacks_video(document):
                    without_video.append(document.id)
                seen_by = [who for who, record in seen.items() if document in record]
                provenance = {"model": origin.digest, "preset": origin.preset, SEEN_BY: seen_by}
                yield replace(document, source={**provenance, **document.source})

    warn_of_notes(total.notes)
    report_failures(total.failures)
    if without_video and options.visual_features != "none":
        _warn_of_missing_video(without_video, len(documents), origin)


def lacks_video(predicted: Document) -> bool:
    """Whether a model that reads video had to resolve some of this document's steps without it."""
    if not predicted.source.get("reads_video") or predicted.source.get(_MAY_LACK_VIDEO):
        return False
    steps_with_video: int = predicted.source["video_coverage"][0]
    return steps_with_video < len(predicted.sentences)


def _has_gaps_by_nature(origin: Origin, options: FeatureOptions, documents: Sequence[Document]) -> bool:
    """Whether a step without a vector is as the user meant it. If no step has one, the import was forgotten."""
    if origin.visual is None or not origin.visual.may_have_gaps or options.root is None:
        return False
    cache = Cache(options.root)
    parts = [find_set(cache, "visual", encoder=part.encoder, documents=documents) for part in origin.visual.stored]
    return all(part and count_held(cache, documents, part) for part in parts)


def _warn_of_missing_video(ids: Sequence[str], total: int, origin: Origin) -> None:
    advice = "A step needs a time, and its video in the cache or under --videos."
    if origin.visual and not origin.visual.encoder.decodes_videos:
        advice = how_to_fill("DIR", origin.visual.encoder)
    warn(
        f"{len(ids)} of {total} documents ({name_some(ids)}) have steps without video, which "
        f"were resolved from text alone. {advice} To use no video, give --visual-features none."
    )


def _prepare_worker(
    heads: TrainedHeads, supply: Supply, threshold: float | None, worker: Worker
) -> tuple[Resolver, Supply]:
    resolver = heads.resolver
    if resolver.standard_words.mean.device != torch.device(worker.device):  # Even a move to nowhere takes 5 ms.
        resolver.to(worker.device)
    if threshold is not None:
        resolver = resolver.with_threshold(float(threshold))
    return resolver, supply


def _resolve_batch(
    documents: Sequence[Document], gold_mentions: bool, worker: Worker
) -> tuple[list[Document], Outcome]:
    """The heads never see a document's labels. One without words is passed through."""
    resolver, supply = worker.state
    with_words = [document for document in documents if document.words]
    unlabelled = [without_labels(document) for document in with_words]
    given = [resolver.inputs.task.granted(document) for document in with_words] if gold_mentions else None

    outcome = Outcome()
    source = resolver.standardised(supply(unlabelled, worker, outcome))
    if worker.device == "cpu":
        features = InMemory(source, unlabelled, _KEPT_BYTES)
    else:
        features = InMemory.read_at_once(source, unlabelled)
    with torch.no_grad(), exact_fp32(worker.device):
        resolved = resolver.resolve(unlabelled, features, given)
    _require_same_documents(unlabelled, resolved, resolver)
    answers = iter(zip(resolved, _video_coverage(unlabelled, resolver, features), strict=True))

    predicted = []
    for document in documents:
        if document.words:
            answer, coverage = next(answers)
            # A user's own resolver may not know to leave these labels out.
            links = [link for link in answer.links if link.relation not in resolver.inputs.scheme.pretraining_labels]
            predicted.append(replace(answer, links=tuple(links), source=coverage))
        else:
            predicted.append(replace(without_labels(document), source={}))
    return predicted, outcome


def _require_same_documents(asked: Sequence[Document], resolved: object, resolver: Resolver) -> None:
    """A user's model that drops or reorders documents would have its answers taken for those of others."""
    answers = resolved if isinstance(resolved, Sequence) else ()
    returned = [(answer.id, answer.words) if isinstance(answer, Document) else None for answer in answers]
    if returned != [(document.id, document.words) for document in asked]:
        raise PipelineError(
            f"{type(resolver).__name__}.resolve must return a list of the documents that it was given, in their "
            "order and with their words. Add the annotation to each with `dataclasses.replace`."
        )


def _video_coverage(
    documents: Sequence[Document], resolver: Resolver, features: FeatureSource
) -> list[dict[str, object]]:
    """What each prediction's `source` says of the steps that were resolved with video."""
    if not resolver.inputs.task.uses_video:
        return [{} for _ in documents]
    reads_video = resolver.inputs.frame_width > 0 and not resolver.has_dropped_channel
    masks = to_cpu([features([whole(document)]).has_video if reads_video else None for document in documents])
    coverage: list[dict[str, object]] = []
    for document, has_video in zip(documents, masks, strict=True):
        steps_with_video = 0 if has_video is None else int(has_video.sum())
        coverage.append({"reads_video": reads_video, "video_coverage": [steps_with_video, len(document.sentences)]})
    return coverage


@contextmanager
def _in_this_process(device: str) -> Iterator[Executor]:
    with in_process(device=device) as executor:
        yield _TakingTurns(executor)


@dataclass(frozen=True)
class _TakingTurns:
    """An executor in the caller's process, which may have forked or have other threads. See `run_torch`."""

    executor: Executor

    def devices(self) -> list[Device]:
        return self.executor.devices()

    def prepare(self, setup: Job) -> None:
        self.executor.prepare(partial(_take_turn, setup))

    def run(self, jobs: Iterable[tuple[Key, Job]]) -> Iterator[Result[Key]]:
        return self.executor.run((key, partial(_take_turn, job)) for key, job in jobs)


def _take_turn(job: Job, worker: Worker) -> object:
    return run_torch(partial(job, worker), worker.device)
