"""Train, resolve and score the cells that are not finished yet, and tell a tracker of each."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from storage.atomic import require_writable
from storage.cache.reader import Cache
from storage.errors import PipelineError, warn
from storage.progress import Event, epoch_events
from workflows.experiments.grid.cells import CELLS, Cell
from workflows.experiments.grid.differences import differences_frame
from workflows.experiments.grid.jobs import Execution, Job, jobs_of, run_jobs
from workflows.experiments.grid.report import AblationReport, CellFailure, ResultsFolder
from workflows.experiments.grid.results import CellOutcome, pool_folds, read_outcomes, results_frame

CELL_STAGES = ("train", "predict", "score")


def run_cells(
    cells: Sequence[Cell], cache: Cache, folder: ResultsFolder, stages: Collection[str], execution: Execution
) -> AblationReport:
    """`stages` are those of `CELL_STAGES` that may run."""
    require_writable(folder.out / CELLS)
    jobs = jobs_of(cells, cache.path, predict="predict" in stages or "score" in stages)
    _require_earlier_stages(jobs.values(), stages)
    errors = _finish(cells, jobs, execution)

    to_train = [job.cell for job in jobs.values() if job.train]
    records = [record for record in map(Cell.saved_model, to_train) if record]
    for beyond in dict.fromkeys(record.describe_beyond() for record in records):
        if beyond:
            warn(beyond)
    report = AblationReport(
        out=folder.out,
        trained=len(records),
        reused=len({cell.folder for cell in cells}) - len(to_train),
        failures=[CellFailure(**cell.key, reason=errors[cell.folder]) for cell in cells if cell.folder in errors],
    )
    if "score" not in stages:
        return report

    outcomes = read_outcomes(cells, errors, execution.progress)
    pooled = pool_folds(outcomes)
    folds = [outcome for outcome in outcomes if outcome.fold is not None]
    report = replace(report, results=results_frame(pooled).drop("fold"), differences=differences_frame(pooled))
    if folds:
        report = replace(report, folds=results_frame(folds))
    folder.write(report)
    if execution.on_event:
        for outcome in (*folds, *pooled):
            execution.on_event(_score_event(outcome))
    return report


def _require_earlier_stages(jobs: Iterable[Job], stages: Collection[str]) -> None:
    for job in jobs:
        stage, lacking = ("train", "model") if job.train else ("predict", "predictions")
        if stage not in stages:
            cell = job.cell
            raise PipelineError(
                f"Row '{cell.row.name}' with seed {cell.plan.origin.seed} has no current {lacking} in "
                f"{cell.folder.parent}. Run with --from {stage}."
            )


def _finish(cells: Sequence[Cell], jobs: Mapping[Path, Job], execution: Execution) -> dict[Path, str]:
    """Do the jobs. Returns the reason for each cell folder that failed."""

    def tell(cell: Cell, *, trained: bool, error: str | None) -> None:
        if execution.on_event:
            for event in _cell_events(cell, trained=trained, error=error):
                execution.on_event(event)

    def on_done(job: Job, error: str | None) -> None:
        for cell in cells:
            if cell.folder == job.cell.folder:
                tell(cell, trained=job.train, error=error)

    for cell in cells:
        if cell.folder not in jobs:
            tell(cell, trained=False, error=None)
    return run_jobs(list(jobs.values()), execution, on_done) if jobs else {}


def _cell_events(cell: Cell, *, trained: bool, error: str | None) -> Iterator[Event]:
    """A cell trains on a worker, so its epochs are told when it ends."""
    record = cell.saved_model()
    stages = record.stages if record else ()
    if trained:
        for stage in stages:
            for epoch in epoch_events(stage):
                yield epoch | cell.key

    status = "trained" if trained else "reused"
    event = {"event": "cell", **cell.key, "status": "failed" if error else status, "error": error}
    if stages:
        last = stages[-1]
        if last["best_epoch"] > 0:
            kept = last["best_epoch"] - 1
            event |= {"loss": last["loss"][kept], "dev_f1": last["dev_f1"][kept]}
        else:  # No epoch was better than the weights that the stage began with.
            event["dev_f1"] = last["start_f1"]
        event["seconds"] = sum(sum(stage["seconds"]) for stage in stages)
        event["model"] = str(cell.model_folder)
    if cell.plan.leaked_dev:
        event["leaked_dev"] = cell.plan.leaked_dev
    yield event


def _score_event(outcome: CellOutcome) -> Event:
    figures = outcome.scores.figures() if outcome.scores else {}
    event = {"event": "score", **outcome.cell.key, "fold": outcome.fold, "corpus": outcome.evaluation.name}
    event["f1"] = {metric: figures[metric]["f1"] for metric in outcome.task.headlines if metric in figures}
    if outcome.evaluation.leaked:
        event["leaked"] = len(outcome.evaluation.leaked)
    return event
