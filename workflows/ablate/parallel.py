"""Run the cells' jobs on Dask."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from storage.errors import PipelineError
from storage.progress import Progress
from workflows.ablate.jobs import Job, do
from workflows.executor.connect import Scheduler
from workflows.executor.executor import Workload
from workflows.executor.options import on_dask


def run_jobs(
    jobs: Sequence[Job], *, workers: int | None, scheduler: Scheduler | None, device: str, progress: Progress
) -> dict[Path, str]:
    """Returns the reason for each cell folder that failed."""
    errors = {}
    progress("cells", 0, len(jobs))
    with on_dask(Workload(jobs=len(jobs)), workers=workers, scheduler=scheduler, device=device) as executor:
        for done, result in enumerate(executor.run((job, partial(do, job)) for job in jobs), 1):
            folder, error = result.key.cell.folder, result.error
            if isinstance(error, PipelineError):
                errors[folder] = str(error)
            elif error:
                errors[folder] = f"{type(error).__name__}: " + str(error).partition("\n")[0]
            elif not result.key.is_done():
                errors[folder] = f"What {result.worker} wrote to {folder} is not here. Use a shared file system."
            progress("cells", done, len(jobs))
    return errors
