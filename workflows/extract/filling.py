"""Carry out plans on an executor: open their sets, count what comes back, and record what the shards do not."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from features.catalogue import EncoderPool
from features.extractor import Compute, Context, Extractor, Outcome, Part, Plan
from features.video.reader import DEADLINE_S
from storage.cache.claims import claim
from storage.cache.failures import update_failures
from storage.cache.file_digests import FileDigests
from storage.cache.identity import FeatureSet
from storage.cache.layout import SETS
from storage.cache.remote import Location
from storage.cache.sets import create_set, name_set, set_folder
from storage.cache.shards import Item, write_shard
from storage.cache.video_ids import record_video_ids
from storage.errors import PipelineError
from storage.progress import Progress
from workflows.executor.executor import Executor, Result, Worker, WorkerDied, Workload
from workflows.extract.report import STAGES, Counts, ExtractReport, warn_of_notes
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
    span: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        self._missing = sum(len(part.subjects) for part in self.plan.missing)

    def tell(self, progress: Progress) -> None:
        progress(self.extractor.subjects_name, self.total.computed + len(self.total.failures), self._missing)

    @property
    def counts(self) -> Counts:
        failed = len(self.plan.failures) + len(self.total.failures)
        return Counts(computed=self.total.computed, cached=self.plan.cached, failed=failed)

    @property
    def units_per_s(self) -> float:
        return self.total.units / (self.span[1] - self.span[0]) if self.span else 0.0


_Key = tuple[SetFilling, Sequence[Part]]


class CacheFilling:
    """One run. `sets` are filled in their order."""

    def __init__(self, root: Location, progress: Progress, encoders: EncoderPool | None = None) -> None:
        self.encoders = encoders or EncoderPool()
        self._began = self._last_save = time.monotonic()
        self.root, self.digests, self._progress = root, FileDigests(root), progress
        self.sets: list[SetFilling] = []
        self._workers: set[str] = set()
        self._spent_s = Counter[str]()
        self._notes: dict[str, list[str]] = defaultdict(list)
        self._unsaved: dict[str, str] = {}

    @property
    def lacking(self) -> list[SetFilling]:
        return [each for each in self.sets if each.plan.missing]

    def workload(self) -> Workload:
        found = [self.encoders.find(own.target.encoder, own.target.address, self.digests) for own in self.lacking]
        return Workload(
            jobs=len(self._jobs(on_gpu=False)),
            bytes_each=sum(2 * encoder.weights_bytes for encoder in found),
            reads=[path for each in self.lacking for path in each.plan.reads],
            writes_to=self.root / SETS if isinstance(self.root, Path) else self.root,
            streaming=True,
        )

    def compute(self, executor: Executor, *, name: str | None = None, deadline_s: float = DEADLINE_S) -> None:
        devices = executor.devices()
        on_bf16_cpus = all(device.name == "cpu" and device.has_bf16 for device in devices)
        for each in self.sets:
            each.features = each.target.settle(on_bf16_cpus=on_bf16_cpus)
        with self.open_sets(name):
            extractors = {each.features: (each.extractor, each.target.address) for each in self.lacking}
            executor.prepare(partial(_start, self.root, extractors, self.encoders, deadline_s))
            for each in self.lacking:
                each.tell(self._progress)
            jobs = self._jobs(on_gpu=all(device.name != "cpu" for device in devices))
            # A job that kills its workers is tried again a part at a time, so that only the harmful part fails.
            parts = [(each, [part]) for each, parts in self._run(executor, jobs, last=False) for part in parts]
            self._run(executor, parts, last=True)

    @contextmanager
    def open_sets(self, name: str | None) -> Iterator[None]:
        with ExitStack() as claims:
            for each in self.sets:
                create_set(self.root, each.features)
                claims.enter_context(claim(set_folder(self.root, each.features)))
                if name is not None:
                    name_set(self.root, each.features, name)
            for each in self.sets:
                self._unsaved |= each.plan.contents
            self._save()
            try:
                yield
            except BaseException:
                with suppress(OSError, PipelineError):  # The first error says more.
                    self._save()
                raise
            self._save()
            for each in self.sets:
                failures = each.plan.failures + each.total.failures
                update_failures(self.root, each.features, tried=each.plan.subjects, failures=failures)
        warn_of_notes(self._notes)

    def report(self) -> ExtractReport:
        now, by_modality = time.monotonic(), {each.features.encoder.modality: each for each in self.sets}
        text, visual = by_modality.get("text"), by_modality.get("visual")
        failures = (failure for each in self.sets for failure in (*each.plan.failures, *each.total.failures))
        return ExtractReport(
            text=text.counts if text else Counts(),
            visual=visual.counts if visual else Counts(),
            text_set=text.features if text else None,
            visual_set=visual.features if visual else None,
            failures=tuple(sorted(failures, key=lambda failure: (failure.id, failure.start_s or 0))),
            workers=len(self._workers),
            elapsed_s=now - self._began,
            start_s=min((each.span[0] for each in self.sets if each.span), default=now) - self._began,
            spent_s={stage: float(self._spent_s[stage]) for stage in STAGES},
            words_per_s=text.units_per_s if text else 0.0,
            frames_per_s=visual.units_per_s if visual else 0.0,
        )

    def _jobs(self, *, on_gpu: bool) -> list[_Key]:
        return [
            (each, parts)
            for each in self.lacking
            for parts in each.extractor.jobs(each.plan.missing, each.features, on_gpu=on_gpu)
        ]

    def _run(self, executor: Executor, jobs: Sequence[_Key], *, last: bool) -> list[_Key]:
        """Returns the jobs whose workers died, unless this is their last try."""
        again = []
        for result in executor.run(((each, parts), partial(_do, each.features, parts)) for each, parts in jobs):
            self._workers.add(result.worker)
            if not isinstance(result.error, WorkerDied):
                self._count(result, result.get())
            elif last:
                (outcome := Outcome()).fail(result.key[1][0].subjects, _DIED)
                self._count(result, outcome)
            else:
                again.append(result.key)
        return again

    def _count(self, result: Result[_Key], outcome: Outcome) -> None:
        each, now = result.key[0], time.monotonic()
        each.span = min(result.started_at, each.span[0] if each.span else now), now
        each.total.computed += outcome.computed
        each.total.units += outcome.units
        each.total.failures += outcome.failures
        self._spent_s.update(outcome.spent_s)
        for note, names in outcome.notes.items():
            self._notes[note] += names
        self.digests.remember(outcome.file_digests)
        self._unsaved |= {id: digest for id, digest in outcome.contents.items() if id not in each.plan.contents}
        if now - self._last_save > _SAVE_EVERY_S:
            self._save()
        each.tell(self._progress)

    def _save(self) -> None:
        former = {id: digest for each in self.sets for id, digest in each.plan.former_contents.items()}
        record_video_ids(self.root, self._unsaved, replacing=former)
        self.digests.save()
        self._unsaved, self._last_save = {}, time.monotonic()


def _start(
    cache: Location,
    extractors: Mapping[FeatureSet, tuple[Extractor, str | None]],
    encoders: EncoderPool,
    deadline_s: float,
    worker: Worker,
) -> dict[FeatureSet, Compute]:
    def context(features: FeatureSet, address: str | None) -> Context:
        return Context(
            features=features,
            load=partial(encoders.load, features, address, worker.device, cache),
            write=partial(_write, cache, features),
            device=worker.device,
            threads=lambda: worker.threads,
            deadline_s=deadline_s,
        )

    return {
        features: worker.cleanup.enter_context(extractor.start(context(features, address)))
        for features, (extractor, address) in extractors.items()
    }


def _write(cache: Location, features: FeatureSet, items: Sequence[Item]) -> None:
    try:
        write_shard(cache, features, items)
    except PipelineError:
        raise
    except OSError as error:
        raise PipelineError(
            f"Cannot write to the cache {cache}: {error.strerror or error}. "
            "Finished work is kept: check the free space and the permissions, then run again."
        ) from error


def _do(features: FeatureSet, parts: Sequence[Part], worker: Worker) -> Outcome:
    worker.state[features](parts, outcome := Outcome())
    return outcome
