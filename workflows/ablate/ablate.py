"""Train and score every cell of a grid that is not finished yet, and write the tables."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from features.hardware import check_device
from storage.cache.reader import Cache
from storage.errors import PipelineError, warn
from storage.progress import OnEvent, Progress, silent
from workflows.ablate.cells import Cell, plan_cells, warn_of_languages
from workflows.ablate.corpora import Corpora
from workflows.ablate.differences import differences_frame
from workflows.ablate.encoders import with_sets
from workflows.ablate.events import cell_events, score_event
from workflows.ablate.grid import Grid
from workflows.ablate.jobs import Job, jobs_of, run_jobs
from workflows.ablate.report import AblationReport, Failure, claim_folder, write_report
from workflows.ablate.results import pool_folds, read_outcomes, results_frame
from workflows.ablate.rows import rows_of, with_present_tests
from workflows.ablate.settings_file import blaming, locate, locate_cache, read_settings
from workflows.executor.options import Scheduler, check_cluster

CELL_STAGES = ("train", "predict", "score")


def ablate(
    grid: str | Path,
    *,
    out: str | Path | None = None,
    cache: str | Path | None = None,
    preset: str | None = None,
    device: str = "cpu",
    workers: int | None = None,
    scheduler: Scheduler = None,
    format: str | None = None,
    encoding: str | None = None,
    progress: Progress = silent,
    on_event: OnEvent | None = None,
) -> AblationReport:
    """Run the grid in a TOML file. `out`, `cache` and `preset` stand in for the file's keys of those names.

    Finished cells are kept, so the same call resumes. A cell that fails is listed in the report, and the rest go on.
    """
    check_cluster(workers, scheduler)
    check_device(device)
    path = Path(grid).expanduser().absolute()
    file = read_settings(path, Grid)
    with blaming(path):
        rows = with_present_tests(rows_of(file, path.parent, preset), path.parent)
        if cache is None and file.cache is None:
            raise PipelineError('There is no cache. Add `cache = "DIR"` at the top of the file, or give --cache.')
    opened = Cache(cache if cache is not None else locate_cache(file.cache or "", path.parent))
    folder = locate(str(out), Path.cwd()) if out is not None else locate(file.out or f"runs/{path.stem}", path.parent)
    corpora = Corpora(path.parent, format, encoding)
    cells = plan_cells([with_sets(row, corpora, opened) for row in rows], file.seeds, corpora, opened, folder)
    warn_of_languages(cells)
    return run_cells(
        cells,
        opened,
        folder,
        CELL_STAGES,
        workers=workers,
        scheduler=scheduler,
        device=device,
        progress=progress,
        on_event=on_event,
    )


def run_cells(
    cells: Sequence[Cell],
    cache: Cache,
    out: Path,
    stages: Collection[str],
    *,
    workers: int | None,
    scheduler: Scheduler,
    device: str,
    progress: Progress,
    on_event: OnEvent | None,
) -> AblationReport:
    claim_folder(out)
    jobs = jobs_of(cells, cache.path, predict="predict" in stages or "score" in stages)
    _require_earlier_stages(jobs, stages)

    def tell(folder: Path, error: str | None) -> None:
        for cell in cells:
            if on_event and cell.folder == folder:
                for event in cell_events(cell, trained=folder in jobs and jobs[folder].train, error=error):
                    on_event(event)

    for folder in dict.fromkeys(cell.folder for cell in cells if cell.folder not in jobs):
        tell(folder, None)
    errors: Mapping[Path, str] = {}
    if jobs:
        errors = run_jobs(
            list(jobs.values()), workers=workers, scheduler=scheduler, device=device, progress=progress, on_done=tell
        )
    to_train = [job for job in jobs.values() if job.train]
    trained = (job.cell.saved_model() for job in to_train)
    for beyond in dict.fromkeys(filter(None, (record.describe_beyond() for record in trained if record))):
        warn(beyond)
    report = AblationReport(
        out=out,
        trained=sum(job.cell.model_folder.exists() for job in to_train),
        reused=len({cell.folder for cell in cells}) - len(to_train),
        failures=[Failure(**cell.key, reason=errors[cell.folder]) for cell in cells if cell.folder in errors],
    )
    if "score" in stages:
        outcomes = read_outcomes(cells, errors, progress)
        pooled, folds = pool_folds(outcomes, out), [each for each in outcomes if each.fold is not None]
        report = replace(report, results=results_frame(pooled, out).drop("fold"), differences=differences_frame(pooled))
        report = replace(report, folds=results_frame(folds, out)) if folds else report
        write_report(report)
        if on_event:
            for outcome in (*folds, *pooled):
                on_event(score_event(outcome))
    return report


def _require_earlier_stages(jobs: Mapping[Path, Job], stages: Collection[str]) -> None:
    for job in jobs.values():
        stage, lacking = ("train", "model") if job.train else ("predict", "predictions")
        if stage not in stages:
            cell = job.cell
            raise PipelineError(
                f"Row '{cell.row.name}' with seed {cell.plan.origin.seed} has no current {lacking} in "
                f"{cell.folder.parent}. Run with --from {stage}."
            )
