"""What the cells still lack, and the work of a Dask worker that makes up for it."""

import errno
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from storage.cache.reader import Cache
from storage.cache.remote import Location
from storage.errors import PipelineError
from storage.progress import Progress
from workflows.ablate.cells import Cell, Evaluation
from workflows.corpus.writing import write
from workflows.executor.executor import Worker, Workload
from workflows.executor.options import Scheduler, on_dask

STAGES = "stages"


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


def jobs_of(cells: Sequence[Cell], cache: Location, *, predict: bool) -> Mapping[Path, Job]:
    """By folder, since rows that differ only in their names or in how they are scored share a model."""
    sharing: dict[Path, list[Cell]] = {}
    for cell in cells:
        sharing.setdefault(cell.folder, []).append(cell)
    jobs = {}
    for folder, (cell, *others) in sharing.items():
        train = cell.saved_model() is None
        wanted = {each.digest: each for one in (cell, *others) for each in one.evaluations if predict}
        lacking = [each for each in wanted.values() if train or cell.saved_predictions(each) is None]
        if train or lacking:
            jobs[folder] = Job(cell=cell, cache=cache, train=train, evaluations=lacking)
    return jobs


def run_jobs(
    jobs: Sequence[Job],
    *,
    workers: int | None,
    scheduler: Scheduler,
    device: str,
    progress: Progress,
    on_done: Callable[[Path, str | None], None],
) -> dict[Path, str]:
    """Returns the reason for each cell folder that failed. `on_done` is given each folder, with that reason."""
    errors = {}
    progress("cells", 0, len(jobs))
    with on_dask(Workload(jobs=len(jobs)), workers=workers, scheduler=scheduler, device=device) as executor:
        for done, result in enumerate(executor.run((job, partial(do, job)) for job in jobs), 1):
            folder, error = result.key.cell.folder, result.error
            if isinstance(error, PipelineError):
                errors[folder] = str(error)
            elif isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise error  # Every other cell would fail alike, and so would the tables.
            elif error:
                errors[folder] = f"{type(error).__name__}: " + str(error).partition("\n")[0]
            elif not result.key.is_done():
                errors[folder] = f"What {result.worker} wrote to {folder} is not here. Use a shared file system."
            on_done(folder, errors.get(folder))
            progress("cells", done, len(jobs))
    return errors


def do(job: Job, worker: Worker) -> None:
    from heads.threads import on_one_thread

    with on_one_thread():
        _train_and_predict(job, worker.device)


def _train_and_predict(job: Job, device: str) -> None:
    """Each file appears whole and at once, so an interruption loses the step in progress and no more."""
    from workflows.ablate.shared_stages import train_once
    from workflows.model import load
    from workflows.train.training import Training

    cell, origin, cache = job.cell, job.cell.plan.origin, Cache(job.cache)
    if job.train:
        # Another machine may train slightly other weights, so no prediction may outlive its model.
        for stale in cell.folder.glob("*.jsonl"):
            stale.unlink(missing_ok=True)
        training = Training(cell.plan, cache, device)
        model = training.run(partial(train_once, training, cell.folder.parent.with_name(STAGES)))
        model.save(cell.model_folder, overwrite=True)
    model = load(cell.model_folder, preset=cell.plan.preset, device=device)
    for evaluation in job.evaluations:
        predicted = model.predict(
            evaluation.documents,
            cache=cache,
            gold_mentions=evaluation.gold_mentions,
            text_features=origin.text,  # named, so that a missing item is an error and starts no encoder
            visual_features=origin.visual,
        )
        write(predicted, cell.predictions_file(evaluation), overwrite=True)
