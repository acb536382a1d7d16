"""Carry out plans on an executor: open their sets, count what comes back, and record what the shards do not."""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from features.catalogue import EncoderPool
from features.extractor import Compute, Context, Extractor, Outcome, Part, Plan
from features.frames.extractor import FrameExtractor, VideoShare, encode_video
from features.video.reader import DEADLINE_S
from features.video.videos import Videos
from storage.cache.claims import claim
from storage.cache.failures import Failure, first_of_each_subject, update_failures
from storage.cache.file_digests import FileDigests
from storage.cache.identity import FeatureSet
from storage.cache.layout import SETS
from storage.cache.remote import Location
from storage.cache.sets import create_set, name_set, set_folder
from storage.cache.shards import Item, write_shard
from storage.cache.video_ids import record_video_ids
from storage.errors import PipelineError
from storage.progress import Progress
from workflows.executor.executor import Executor, Worker, WorkerDied, Workload
from workflows.extract.report import STAGES, ExtractReport, ItemCounts, in_order, summed, warn_of_notes
from workflows.extract.target import Target

_SAVE_EVERY_S = 60.0
_DIED = "its worker died each time, perhaps for lack of memory; run again with fewer workers"


@dataclass(eq=False)
class SetFilling:
    """One set's share of a run. `features` is a guess at `target` until the workers' hardware is known."""

    extractor: Extractor
    target: Target
    features: FeatureSet
    plan: Plan
    total: Outcome = field(default_factory=Outcome)
    first_job_at: float | None = None
    last_result_at: float = 0.0

    def __post_init__(self) -> None:
        self.to_compute = sum(len(part.subjects) for part in self.plan.missing)

    def add(self, outcome: Outcome, started_at: float) -> None:
        """Count a job that has just ended."""
        self.total.computed += outcome.computed
        self.total.units += outcome.units
        self.total.failures += outcome.failures
        if self.first_job_at is None or started_at < self.first_job_at:
            self.first_job_at = started_at
        self.last_result_at = time.monotonic()

    @property
    def done(self) -> int:
        """How many of the subjects `to_compute` have been computed, or have failed."""
        return self.total.computed + len(self.total.failures)

    @property
    def failures(self) -> list[Failure]:
        return first_of_each_subject([*self.plan.failures, *self.total.failures])

    @property
    def counts(self) -> ItemCounts:
        failed = len(self.plan.failures) + len(self.total.failures)
        return ItemCounts(computed=self.total.computed, cached=self.plan.cached, failed=failed)

    @property
    def units_per_s(self) -> float:
        if self.first_job_at is None:
            return 0.0
        return self.total.units / (self.last_result_at - self.first_job_at)


class _Share(NamedTuple):
    """What a job does for one set. Only the set's identity and the parts travel to the worker."""

    filling: SetFilling
    parts: Sequence[Part]


_Job = Sequence[_Share]
"""It has several shares where several sets lack frames of one video."""


class CacheFilling:
    """One run. The caller plans each set and adds it to `sets`, which are filled in their order."""

    def __init__(self, root: Location, progress: Progress, encoders: EncoderPool | None = None) -> None:
        self._began_at = time.monotonic()
        self.root = root
        self.digests = FileDigests(root)
        self.encoders = encoders or EncoderPool()
        self.sets: list[SetFilling] = []
        self._progress = progress
        self._workers: set[str] = set()
        self._spent_s: Counter[str] = Counter()
        self._notes: dict[str, list[str]] = defaultdict(list)
        self._unsaved_videos: dict[str, str] = {}
        self._saved_at = self._began_at

    @property
    def lacking(self) -> list[SetFilling]:
        """The sets that have something to compute."""
        return [filling for filling in self.sets if filling.plan.missing]

    def workload(self) -> Workload:
        """What the executor must make room for."""
        weights_bytes = 0
        for filling in self.lacking:
            encoder = self.encoders.find(filling.target.encoder, filling.target.address, self.digests)
            weights_bytes += encoder.weights_bytes
        return Workload(
            jobs=len(self._jobs(on_gpu=False)),
            bytes_each=2 * weights_bytes,
            reads=[path for filling in self.lacking for path in filling.plan.reads],
            writes_to=self.root / SETS if isinstance(self.root, Path) else self.root,
            streaming=True,
        )

    def compute(self, executor: Executor, *, name: str | None = None, deadline_s: float = DEADLINE_S) -> None:
        """Compute what the sets lack, give them `name`, and bring the cache's records up to date."""
        devices = executor.devices()
        on_gpu = all(device.name != "cpu" for device in devices)
        on_bf16_cpus = all(device.name == "cpu" and device.has_bf16 for device in devices)
        for filling in self.sets:
            filling.features = filling.target.settle(on_bf16_cpus=on_bf16_cpus)
        with self._open_sets(name):
            extractors = {filling.features: (filling.extractor, filling.target.address) for filling in self.lacking}
            executor.prepare(partial(_start_extractors, self.root, extractors, self.encoders, deadline_s))
            for filling in self.lacking:
                self._show(filling.extractor.subjects_name)
            deadly = self._run(executor, self._jobs(on_gpu=on_gpu), is_last_try=False)
            # A job that kills its workers is tried again a part at a time, so that only the harmful part fails.
            single_parts = [[_Share(share.filling, [part])] for job in deadly for share in job for part in share.parts]
            self._run(executor, single_parts, is_last_try=True)

    def record(self, *, name: str | None) -> None:
        """In place of `compute`, where no set lacks anything. If the records are up to date, nothing is written."""
        for filling in self.sets:
            create_set(self.root, filling.features)
        self._record_plans(name)
        self._record_failures()

    def report(self) -> ExtractReport:
        now = time.monotonic()
        text = next((filling for filling in self.sets if filling.features.encoder.modality == "text"), None)
        visual = [filling for filling in self.sets if filling.features.encoder.modality == "visual"]
        starts = [filling.first_job_at for filling in self.sets if filling.first_job_at is not None]
        return ExtractReport(
            text=text.counts if text else ItemCounts(),
            visual=summed([filling.counts for filling in visual]),
            text_set=text.features if text else None,
            visual_set=visual[0].features if visual else None,
            visual_sets={filling.features: filling.counts for filling in visual},
            failures=in_order(dict.fromkeys(failure for filling in self.sets for failure in filling.failures)),
            workers=len(self._workers),
            elapsed_s=now - self._began_at,
            start_s=min(starts, default=now) - self._began_at,
            spent_s={stage: float(self._spent_s[stage]) for stage in STAGES},
            words_per_s=text.units_per_s if text else 0.0,
            frames_per_s=max((filling.units_per_s for filling in visual), default=0.0),
        )

    @contextmanager
    def _open_sets(self, name: str | None) -> Iterator[None]:
        with ExitStack() as claims:
            for filling in self.sets:
                create_set(self.root, filling.features)
                if self.lacking:
                    claims.enter_context(claim(set_folder(self.root, filling.features)))
            self._record_plans(name)
            try:
                yield
            except BaseException:
                with suppress(OSError, PipelineError):  # The first error says more.
                    self._save()
                raise
            self._save()
            self._record_failures()
        warn_of_notes(self._notes)

    def _record_plans(self, name: str | None) -> None:
        """Name the first set of each modality, and record the videos that planning has read."""
        named_modalities = set()
        for filling in self.sets:
            modality = filling.features.encoder.modality
            if name is not None and modality not in named_modalities:
                name_set(self.root, filling.features, name)
                named_modalities.add(modality)
            self._unsaved_videos |= filling.plan.contents
        self._save()

    def _record_failures(self) -> None:
        for filling in self.sets:
            update_failures(self.root, filling.features, tried=filling.plan.subjects, failures=filling.failures)

    def _jobs(self, *, on_gpu: bool) -> list[_Job]:
        jobs: list[_Job] = []
        video_jobs: dict[tuple[Videos, str], list[_Share]] = defaultdict(list)
        for filling in self.lacking:
            for parts in filling.extractor.jobs(filling.plan.missing, filling.features, on_gpu=on_gpu):
                if isinstance(filling.extractor, FrameExtractor):
                    video_jobs[filling.extractor.videos, parts[0].source.id].append(_Share(filling, parts))
                else:
                    jobs.append([_Share(filling, parts)])
        return [*jobs, *video_jobs.values()]

    def _run(self, executor: Executor, jobs: Sequence[_Job], *, is_last_try: bool) -> list[_Job]:
        """Returns the jobs whose workers died. At their last try those count as failed instead."""
        deadly = []
        tasks = ((job, partial(_do_job, {share.filling.features: share.parts for share in job})) for job in jobs)
        for result in executor.run(tasks):
            job = result.key
            self._workers.add(result.worker)
            if not isinstance(result.error, WorkerDied):
                outcomes = result.get()
                for share in job:
                    self._count(share.filling, outcomes[share.filling.features], result.started_at)
            elif is_last_try:
                [(filling, [part])] = job
                outcome = Outcome()
                outcome.fail(part.subjects, _DIED)
                self._count(filling, outcome, result.started_at)
            else:
                deadly.append(job)
        return deadly

    def _count(self, filling: SetFilling, outcome: Outcome, started_at: float) -> None:
        filling.add(outcome, started_at)
        self._spent_s.update(outcome.spent_s)
        for note, names in outcome.notes.items():
            self._notes[note] += names
        self.digests.remember(outcome.file_digests)
        self._unsaved_videos |= outcome.contents
        if time.monotonic() - self._saved_at > _SAVE_EVERY_S:
            self._save()
        self._show(filling.extractor.subjects_name)

    def _show(self, subjects_name: str) -> None:
        """Sets of one kind are filled side by side, and so share a count."""
        alike = [filling for filling in self.sets if filling.extractor.subjects_name == subjects_name]
        to_compute = sum(filling.to_compute for filling in alike)
        self._progress(subjects_name, sum(filling.done for filling in alike), to_compute)

    def _save(self) -> None:
        """Record what each video id stands for, and the digests of the files that were read."""
        former: dict[str, str] = {}
        for filling in self.sets:
            former |= filling.plan.former_contents
        record_video_ids(self.root, self._unsaved_videos, replacing=former)
        self.digests.save()
        self._unsaved_videos = {}
        self._saved_at = time.monotonic()


def _start_extractors(
    cache: Location,
    extractors: Mapping[FeatureSet, tuple[Extractor, str | None]],
    encoders: EncoderPool,
    deadline_s: float,
    worker: Worker,
) -> dict[FeatureSet, Compute]:
    """Runs once on each worker. What it returns becomes `worker.state`."""
    started = {}
    turn = threading.Lock()
    for features, (extractor, address) in extractors.items():
        context = Context(
            features=features,
            load=partial(encoders.load, features, address, worker.device, cache),
            write=partial(_write, cache, features),
            device=worker.device,
            threads=lambda: worker.threads,
            deadline_s=deadline_s,
            turn=turn,
        )
        started[features] = worker.cleanup.enter_context(extractor.start(context))
    return started


def _do_job(lacking: Mapping[FeatureSet, Sequence[Part]], worker: Worker) -> dict[FeatureSet, Outcome]:
    outcomes = {features: Outcome() for features in lacking}
    if len(lacking) > 1:
        encode_video(
            [VideoShare(worker.state[features], lacking[features], outcomes[features]) for features in lacking]
        )
    else:
        [(features, parts)] = lacking.items()
        compute: Compute = worker.state[features]
        compute(parts, outcomes[features])
    return outcomes


def _write(cache: Location, features: FeatureSet, items: Sequence[Item]) -> None:
    try:
        write_shard(cache, features, items)
    except PipelineError:  # A store's refusal is an `OSError` too, and has its own words.
        raise
    except OSError as error:
        raise PipelineError(
            f"Cannot write to the cache {cache}: {error.strerror or error}. "
            "Finished work is kept: check the free space and the permissions, then run again."
        ) from error
