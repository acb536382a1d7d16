"""What the cells still lack, and the work of a Dask worker that makes up for it."""

import errno
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from features.hardware import check_device
from storage.cache.reader import Cache
from storage.cache.remote import Location
from storage.errors import PipelineError
from storage.progress import OnEvent, Progress
from workflows.corpus.writing import write
from workflows.executor.executor import Worker, Workload
from workflows.executor.options import Scheduler, check_cluster, on_dask
from workflows.experiments.grid.cells import Cell, Evaluation

SHARED_STAGES = "stages"


@dataclass(frozen=True, kw_only=True)
class Execution:
    """Where the work of an experiment is done, and who is told of it. `device` is that of the heads."""

    device: str
    workers: int | None
    scheduler: Scheduler
    progress: Progress
    on_event: OnEvent | None

    def __post_init__(self) -> None:
        check_cluster(self.workers, self.scheduler)
        check_device(self.device)


@dataclass(frozen=True, kw_only=True)
class Job:
    """One model: train it or load it, then resolve the corpora of `evaluations`."""

    cell: Cell
    cache: Location
    train: bool
    evaluations: Sequence[Evaluation]

    def is_done(self) -> bool:
        files = (self.cell.model_folder, *map(self.cell.predictions_file, self.evaluations))
        return all(path.exists() for path in files)


def jobs_of(cells: Sequence[Cell], cache: Location, *, predict: bool) -> dict[Path, Job]:
    """By folder, since rows that differ only in their names or in how they are scored share a model."""
    cells_by_folder: dict[Path, list[Cell]] = {}
    for cell in cells:
        cells_by_folder.setdefault(cell.folder, []).append(cell)

    jobs = {}
    for folder, sharing in cells_by_folder.items():
        first = sharing[0]
        train = first.saved_model() is None
        wanted = {}
        if predict:
            wanted = {evaluation.digest: evaluation for cell in sharing for evaluation in cell.evaluations}
        lacking = [evaluation for evaluation in wanted.values() if train or first.saved_predictions(evaluation) is None]
        if train or lacking:
            jobs[folder] = Job(cell=first, cache=cache, train=train, evaluations=lacking)
    return jobs


def run_jobs(jobs: Sequence[Job], execution: Execution, on_done: Callable[[Job, str | None], None]) -> dict[Path, str]:
    """Returns the reason for each cell folder that failed. `on_done` is given each job, with that reason."""
    errors = {}
    execution.progress("cells", 0, len(jobs))
    cluster = on_dask(
        Workload(jobs=len(jobs)), workers=execution.workers, scheduler=execution.scheduler, device=execution.device
    )
    with cluster as executor:
        for done, result in enumerate(executor.run((job, partial(_do, job)) for job in jobs), 1):
            job = result.key
            folder = job.cell.folder
            if result.error:
                errors[folder] = _reason(result.error)
            elif not job.is_done():
                errors[folder] = f"What {result.worker} wrote to {folder} is not here. Use a shared file system."
            on_done(job, errors.get(folder))
            execution.progress("cells", done, len(jobs))
    return errors


def _reason(error: BaseException) -> str:
    if isinstance(error, PipelineError):
        return str(error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        raise error  # Every other cell would fail alike, and so would the tables.
    first_line = str(error).partition("\n")[0]
    return f"{type(error).__name__}: {first_line}"


def _do(job: Job, worker: Worker) -> None:
    """Each file appears whole and at once, so an interruption loses the step in progress and no more."""
    # These load torch, which the driver does without.
    from heads.threads import on_one_thread
    from workflows.experiments.grid.shared_stages import train_once
    from workflows.model import load
    from workflows.train.training import Training

    cell, cache = job.cell, Cache(job.cache)
    with on_one_thread():
        if job.train:
            # Another machine may train slightly other weights, so no prediction may outlive its model.
            for stale in cell.folder.glob("*.jsonl"):
                stale.unlink(missing_ok=True)
            training = Training(cell.plan, cache, worker.device)
            trained = training.run(partial(train_once, training, cell.out / SHARED_STAGES))
            trained.save(cell.model_folder, overwrite=True)
        model = load(cell.model_folder, preset=cell.plan.preset, device=worker.device)
        for evaluation in job.evaluations:
            predicted = model.predict(
                evaluation.documents,
                cache=cache,
                gold_mentions=evaluation.gold_mentions,
                text_features=cell.plan.origin.text,  # named, so that a missing item is an error and starts no encoder
                visual_features=None if model.record.has_dropped_channel else cell.plan.origin.visual,
            )
            write(predicted, cell.predictions_file(evaluation), overwrite=True)
