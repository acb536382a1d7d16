"""Hand the jobs to Dask workers, one each at a time, so that a worker's death is blamed on the right cell."""

from collections import Counter, deque
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from storage.errors import PipelineError
from storage.progress import Progress
from workflows.ablate.jobs import Job, do
from workflows.executor.budget import default_workers
from workflows.executor.connect import Scheduler, connect
from workflows.executor.crew import Answer, Crew
from workflows.executor.stalls import StallWatch

_ATTEMPTS = 2
"""A worker may die of something other than its job, but hardly twice."""


def run_jobs(
    jobs: Sequence[Job], *, workers: int | None, scheduler: Scheduler | None, progress: Progress
) -> dict[Path, str]:
    """Returns the reason for each cell folder that failed."""
    waiting, left = deque(jobs), len(jobs)
    deaths: Counter[Path] = Counter()
    errors = {}
    progress("cells", 0, len(jobs))
    embedded = None if scheduler is not None else min(workers or default_workers(), len(jobs))
    with connect(scheduler=scheduler, workers=embedded) as client:
        crew = Crew(client)
        watch = StallWatch(crew.address)
        while left:
            for answer in crew.listen():
                folder = answer.tag.cell.folder
                deaths[folder] += answer.status == "lost"
                if answer.status == "lost" and deaths[folder] < _ATTEMPTS:
                    waiting.append(answer.tag)
                    continue
                if reason := _failure(answer):
                    errors[folder] = reason
                left -= 1
                progress("cells", len(jobs) - left, len(jobs))
            for member in crew.members.values():
                if waiting and not member.calls and member.paused_since is None:
                    job = waiting.popleft()
                    crew.call(member, partial(do, job), job)
            watch.check(crew.members.values(), answered=True)  # a cell may take hours, so silence is no sign
    return errors


def _failure(answer: Answer) -> str | None:
    if answer.status == "lost":
        return "Its worker died twice, probably for lack of memory. Use fewer workers, or smaller settings."
    if answer.status == "raised":
        error = answer.value
        first_line = str(error).partition("\n")[0]
        return str(error) if isinstance(error, PipelineError) else f"{type(error).__name__}: {first_line}"
    if not answer.tag.is_done():
        return f"What {answer.member} wrote to {answer.tag.cell.folder} is not here. Use a shared file system."
    return None
