"""A trained model: save it, and resolve documents with it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any, Self

import torch

from features.backbones import Networks
from features.extractor import Outcome
from features.hardware import choose_device
from features.inference import keep_freed_memory
from heads.batches import InMemory, batches, whole
from heads.presets import Preset
from heads.resolver import Inputs, Resolver
from heads.tasks import TASKS
from heads.weights import restore, weights_of
from storage.cache.identity import FeatureSet
from storage.cache.reader import Cache
from storage.cache.selection import how_to_fill
from storage.document import Document
from storage.errors import PipelineError, name_some, warn
from storage.model_folder import ModelRecord, Origin, write_model
from storage.progress import Progress, silent
from storage.unlabelled import without_labels
from workflows.corpus.given import read_given
from workflows.corpus.reading import Source
from workflows.executor.executor import Executor, Worker, Workload, in_order
from workflows.executor.in_process import in_process
from workflows.executor.options import Scheduler, check_cluster, on_dask
from workflows.extract.complete import report_failures
from workflows.extract.report import warn_of_notes
from workflows.predict.features import FeatureOptions, Supply, features_for

_BATCH_WORDS = 24_000
"""The more documents, the more alike in size are those that a head pads to one shape."""
_KEPT_BYTES = 8 << 20


class Model:
    """Made by `train` or `load`. `record` holds its settings, thresholds, labels, encoders and dev scores.

    It keeps an encoder in memory from the first call that needs it.
    """

    def __init__(self, record: ModelRecord, resolver: Resolver, preset: Preset, device: str = "auto") -> None:
        self.record, self.threshold_names = record, resolver.threshold_names
        self._resolver, self._preset, self._device, self._networks = resolver, preset, device, Networks()
        self._own_device: str | None = None
        # One list each for all predicted documents, since there may be thousands of both.
        origin = record.origin
        self._provenance: dict[str, object] = {"model": origin.digest, "preset": origin.preset, "seen": [*origin.seen]}
        if origin.text.encoder.seen:
            self._provenance["encoder_seen"] = list(origin.text.encoder.seen)

    @classmethod
    def restored(cls, record: ModelRecord, preset: Preset, weights: bytes, device: str) -> Self:
        with torch.random.fork_rng(devices=[]):
            resolver = preset.build(record.origin.settings, inputs_of(record.origin))
        restore(resolver, weights)
        resolver.thresholds = dict(record.thresholds)
        return cls(record, resolver, preset, device)

    def __reduce__(self) -> tuple[Callable[..., "Model"], tuple[Any, ...]]:
        return Model.restored, (self.record, self._preset, weights_of(self._resolver), self._device)

    def __repr__(self) -> str:
        return f"<Model {self.record.origin.preset} {self.record.origin.digest}>"

    def save(self, path: str | Path) -> None:
        write_model(Path(path).expanduser(), self.record, weights_of(self._resolver))

    def predict(
        self,
        corpus: Source,
        *,
        cache: str | Path | Cache | None = None,
        videos: str | Path | None = None,
        gold_mentions: bool = False,
        threshold: float | None = None,
        text_features: str | FeatureSet | None = None,
        visual_features: str | FeatureSet | None = None,
        text_model: str | None = None,
        vision_model: str | None = None,
        frame_rate: float | None = None,
        workers: int | None = None,
        scheduler: Scheduler = None,
        format: str | None = None,
        encoding: str | None = None,
        progress: Progress = silent,
    ) -> list[Document]:
        """Resolve documents, first adding to `cache` what it lacks. Without one, they are encoded as they are resolved.

        A string that names no file and reads as text is the recipe or the transcript itself.
        The documents' own annotation is ignored, except that `gold_mentions` grants the ranges and kinds of their
        phrases and nulls. `text_model` and `vision_model` say where the encoders are now, if they have moved.
        `threshold` is the least probability of a link, in place of the one that was chosen on dev data.
        With `workers` or `scheduler` the work is done on Dask.
        """
        return list(
            self.stream(
                corpus,
                cache=cache,
                videos=videos,
                gold_mentions=gold_mentions,
                threshold=threshold,
                text_features=text_features,
                visual_features=visual_features,
                text_model=text_model,
                vision_model=vision_model,
                frame_rate=frame_rate,
                workers=workers,
                scheduler=scheduler,
                format=format,
                encoding=encoding,
                progress=progress,
            )
        )

    def stream(
        self,
        corpus: Source,
        *,
        gold_mentions: bool = False,
        threshold: float | None = None,
        workers: int | None = None,
        scheduler: Scheduler = None,
        format: str | None = None,
        encoding: str | None = None,
        progress: Progress = silent,
        **options: Any,
    ) -> Iterator[Document]:
        """As `predict`, with the same arguments, but yields the documents in their order and keeps none."""
        check_cluster(workers, scheduler)
        if threshold is not None and not (isinstance(threshold, Real) and 0 < threshold <= 1):
            raise PipelineError(f"The threshold must be a probability above 0 and at most 1, not {threshold!r}.")
        chosen, origin, task = FeatureOptions(**options), self.record.origin, self._resolver.inputs.task
        documents = read_given(corpus, task.plain_text(origin.scheme), format, encoding)
        if gold_mentions and not any(map(task.granted, documents)):
            raise PipelineError("The corpus has no mentions for --gold-mentions to use. Leave the option out.")

        def executor(workload: Workload) -> AbstractContextManager[Executor]:
            if workers is None and scheduler is None:
                self._own_device = self._own_device or choose_device(self._device)
                return in_process(device=self._own_device)
            return on_dask(workload, workers=workers, scheduler=scheduler, device=self._device)

        supply, workload = features_for(origin, documents, chosen, self._networks, executor, progress)
        groups = batches([len(document.words) for document in documents], _BATCH_WORDS)
        jobs = (partial(_resolve, [documents[index] for index in group], gold_mentions) for group in groups)
        total, lacking, done = Outcome(), [], 0
        with executor(replace(workload, jobs=len(groups))) as pool:
            pool.prepare(partial(_prepare, self, supply, threshold))
            for predicted, outcome in in_order(pool, jobs):
                total.failures += outcome.failures
                for note, names in outcome.notes.items():
                    total.notes[note] += names
                lacking += lacking_video(predicted)
                progress("resolving", done := done + len(predicted), len(documents))
                yield from (replace(each, source=self._provenance | dict(each.source)) for each in predicted)
        warn_of_notes(total.notes)
        report_failures(total.failures)
        if chosen.visual_features != "none" and lacking:
            advice = "A step needs a time, and its video in the cache or under --videos."
            if origin.visual and origin.visual.encoder.imported:
                advice = how_to_fill("DIR", origin.visual.encoder)
            warn(
                f"{len(lacking)} of {len(documents)} documents ({name_some(lacking)}) have steps without video, which "
                f"were resolved from text alone. {advice} To use no video, give --visual-features none."
            )


def _prepare(model: Model, supply: Supply, threshold: float | None, worker: Worker) -> tuple[Resolver, Supply]:
    keep_freed_memory()
    resolver = model._resolver
    if resolver.standard_words.mean.device != torch.device(worker.device):  # Even a move to nowhere takes 5 ms.
        resolver.to(worker.device)
    return resolver if threshold is None else resolver.with_threshold(float(threshold)), supply


def _resolve(documents: Sequence[Document], gold_mentions: bool, worker: Worker) -> tuple[list[Document], Outcome]:
    (resolver, supply), outcome = worker.state, Outcome()
    task, bare = resolver.inputs.task, [without_labels(document) for document in documents]
    worded = [document for document in bare if document.words]
    given = [task.granted(document) for document in documents if document.words] if gold_mentions else None
    features = InMemory(resolver.standardised(supply(worded, worker, outcome)), worded, _KEPT_BYTES)
    with torch.no_grad():
        resolved = iter(resolver.resolve(worded, features, given))

    def coverage(document: Document) -> dict[str, object]:
        if not (document.words and task.uses_video):
            return {}
        has_video = features([whole(document)]).has_video if resolver.inputs.frame_width else None
        covered = 0 if has_video is None else int(has_video.sum())
        return {"reads_video": has_video is not None, "video_coverage": [covered, len(document.sentences)]}

    return [replace(next(resolved) if each.words else each, source=coverage(each)) for each in bare], outcome


def lacking_video(predicted: Sequence[Document]) -> list[str]:
    """The ids of the documents in which a model that reads video had to do without it."""
    wanting = (document for document in predicted if document.source.get("reads_video"))
    return [document.id for document in wanting if document.source["video_coverage"][0] < len(document.sentences)]


def inputs_of(origin: Origin) -> Inputs:
    return Inputs(
        task=TASKS[origin.task],
        layer_width=origin.text.encoder.width,
        layer_count=len(origin.layers),
        frame_rows=origin.visual.rows_per_step if origin.visual else 0,
        frame_width=origin.visual.encoder.width if origin.visual else 0,
        scheme=origin.scheme,
    )
