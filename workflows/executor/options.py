"""Check the cluster options without importing Dask, which a run with nothing to do never needs."""

from storage.errors import PipelineError


def check_cluster(workers: int | None, scheduler: object) -> None:
    if workers is not None and workers < 1:
        raise PipelineError(f"{workers} workers cannot do the work. Ask for 1 or more.")
    if workers is not None and scheduler is not None:
        raise PipelineError("--workers sizes the embedded cluster, but --scheduler has its own workers. Give only one.")
