"""The driver's side of a run: open its sets, count what comes back, and record what the shards do not."""

import time
import uuid
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from storage.cache.claims import claim
from storage.cache.failures import update_failures
from storage.cache.file_digests import FileDigests
from storage.cache.identity import FeatureSet, Modality
from storage.cache.sets import create_set, name_set, set_folder
from storage.cache.tables import storable
from storage.cache.video_ids import read_video_ids, record_video_ids
from storage.errors import name_some, warn
from storage.progress import Progress
from workflows.extract.job import Decoding, Job, Outcome
from workflows.extract.plan import Plan
from workflows.extract.report import STAGES, Counts, ExtractReport
from workflows.extract.text_task import TextTask, text_tasks
from workflows.extract.video_task import VideoTask

Task = TextTask | VideoTask

_SAVE_EVERY_S = 60.0
_LABELS = {"text": "documents", "visual": "segments"}


class Ledger:
    def __init__(
        self, root: Path, plans: Mapping[Modality, Plan], digests: FileDigests, *, began: float, progress: Progress
    ) -> None:
        self._root, self._plans, self._digests, self._progress = root, plans, digests, progress
        self._sets: Mapping[Modality, FeatureSet] = {}
        self._missing = {modality: plan.missing for modality, plan in plans.items()}
        self._failures = {modality: list(plan.failures) for modality, plan in plans.items()}
        self._done: Counter[Modality] = Counter()
        self._computed: Counter[Modality] = Counter()
        self._units: Counter[Modality] = Counter()
        self._spent_s = dict.fromkeys(STAGES, 0.0)
        self._clamped: list[str] = []
        self._unsaved: dict[str, str] = {}
        self._began = self._last_save = began
        self._spans: dict[Modality, tuple[float, float]] = {}

    @contextmanager
    def filling(self, sets: Mapping[Modality, FeatureSet], *, name: str | None = None) -> Iterator[None]:
        self._sets = sets
        with ExitStack() as claims:
            for features in sets.values():
                create_set(self._root, features)
                claims.enter_context(claim(set_folder(self._root, features)))
                if name is not None:
                    name_set(self._root, features, name)
            if "visual" in sets:
                recorded, contents = read_video_ids(self._root), self._plans["visual"].contents
                self._unsaved = {id: digest for id, digest in contents.items() if recorded.get(storable(id)) != digest}
            self._save()
            try:
                yield
            except BaseException:
                with suppress(OSError):  # The first error says more, and the shards can stand in for these records.
                    self._save()
                raise
            self._save()
            for modality, features in sets.items():
                tried = self._plans[modality].subjects
                update_failures(self._root, features, tried=tried, failures=self._failures[modality])
        if self._clamped:
            warn(
                f"{len(self._clamped)} of the segments end up to a second after their video "
                f"({name_some(dict.fromkeys(self._clamped))}). Its last frame stands in for what is missing."
            )

    def job(self, decoding: Decoding) -> Job:
        """Only a set that lacks something has its encoder loaded."""
        sets = {modality: features for modality, features in self._sets.items() if self._missing[modality]}
        return Job(id=uuid.uuid4().hex, cache=self._root, sets=sets, decoding=decoding)

    def tasks(self, *, on_gpu: bool) -> list[Task]:
        """Text comes first: it is soon done, and then heads can train on it."""
        tasks: list[Task] = []
        for modality, plan in self._plans.items():
            tasks += text_tasks(plan.texts, self._sets[modality], on_gpu=on_gpu) if plan.texts else plan.videos
            if plan.missing:
                self._progress(_LABELS[modality], 0, plan.missing)
        return tasks

    def enter(self, task: Task, outcome: Outcome, *, given_at: float) -> None:
        modality, now = task.modality, time.monotonic()
        self._spans[modality] = min(given_at, self._spans.get(modality, (now,))[0]), now
        self._failures[modality] += outcome.failures
        self._done[modality] += len(task)
        self._computed[modality] += outcome.computed
        self._units[modality] += outcome.units
        for stage, seconds in outcome.spent_s.items():
            self._spent_s[stage] += seconds
        if isinstance(task, VideoTask) and outcome.fingerprint and outcome.computed:
            self._clamped += [task.video] * outcome.clamped
            if task.video not in self._plans["visual"].contents:
                self._digests.remember(outcome.fingerprint.identity, outcome.fingerprint.digest)
                self._unsaved[task.video] = outcome.fingerprint.digest
        if now - self._last_save > _SAVE_EVERY_S:
            self._save()
        self._progress(_LABELS[modality], self._done[modality], self._missing[modality])

    def report(self, *, workers: int) -> ExtractReport:
        now = time.monotonic()
        failures = (failure for failures in self._failures.values() for failure in failures)
        return ExtractReport(
            text=self._counts("text"),
            visual=self._counts("visual"),
            text_set=self._sets.get("text"),
            visual_set=self._sets.get("visual"),
            failures=tuple(sorted(failures, key=lambda failure: (failure.id, failure.start_s or 0))),
            workers=workers,
            elapsed_s=now - self._began,
            start_s=min((start for start, _ in self._spans.values()), default=now) - self._began,
            spent_s=self._spent_s,
            words_per_s=self._rate("text"),
            frames_per_s=self._rate("visual"),
        )

    def _counts(self, modality: Modality) -> Counts:
        if modality not in self._plans:
            return Counts()
        cached = self._plans[modality].cached
        return Counts(computed=self._computed[modality], cached=cached, failed=len(self._failures[modality]))

    def _rate(self, modality: Modality) -> float:
        start, end = self._spans.get(modality, (0, 0))
        return self._units[modality] / (end - start) if end > start else 0.0

    def _save(self) -> None:
        record_video_ids(self._root, self._unsaved)
        self._digests.save()
        self._unsaved, self._last_save = {}, time.monotonic()
