"""Grids and workflows. `workflows.experiments` does their work, and is given the drawing of their tables and plot."""

from pathlib import Path

from pipeline.render.results import markup
from pipeline.render.results.tables import full_tables, summary_tables
from storage.progress import OnEvent, Progress, silent
from workflows.executor.options import Scheduler
from workflows.experiments.ablate import run_grid
from workflows.experiments.grid.jobs import Execution
from workflows.experiments.grid.report import LATEX, MARKDOWN, PLOT, AblationReport
from workflows.experiments.run import Overrides, RunReport, run_workflow, stages_between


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
    overwrite: bool = False,
    progress: Progress = silent,
    on_event: OnEvent | None = None,
) -> AblationReport:
    """Train and score the grid in a TOML file from a cache, and write its tables and plot.

    `out`, `cache` and `preset` stand in for the file's keys of those names. Finished cells are kept, so the same call
    resumes. A cell that fails is listed in the report, and the rest go on. No row learns from its test documents.

    The results of the same file are replaced. Those of another file, or ones that were edited, need `overwrite`.
    The cells run on `device`, in `workers` processes or on the Dask `scheduler`. `format` and `encoding` say what the
    corpora are. `on_event` is given each epoch, cell and score.
    """
    return run_grid(
        grid,
        out=out,
        cache=cache,
        preset=preset,
        format=format,
        encoding=encoding,
        overwrite=overwrite,
        execution=Execution(device=device, workers=workers, scheduler=scheduler, progress=progress, on_event=on_event),
        draw=_draw,
    )


def run(
    workflow: str | Path,
    *,
    from_stage: str = "finetune",
    until_stage: str = "score",
    data: str | Path | None = None,
    out: str | Path | None = None,
    cache: str | Path | None = None,
    videos: str | Path | None = None,
    text_model: str | Path | None = None,
    vision_model: str | Path | None = None,
    text_features: str | None = None,
    visual_features: str | None = None,
    preset: str | None = None,
    device: str = "cpu",
    workers: int | None = None,
    scheduler: Scheduler = None,
    format: str | None = None,
    encoding: str | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
    on_event: OnEvent | None = None,
) -> RunReport:
    """Run a workflow file, or a bundled workflow by name, and skip whatever is current.

    The stages are finetune, extract, train, predict and score. The arguments from `data` to `preset` stand in for the
    file's keys of the same names, and the later ones are those of `ablate`; `device` is that of the heads.
    Missing videos and failed cells do not stop the run, and the report lists them.
    """
    overrides = Overrides(
        data=data,
        out=out,
        cache=cache,
        videos=videos,
        text_model=None if text_model is None else str(text_model),
        vision_model=None if vision_model is None else str(vision_model),
        text_features=text_features,
        visual_features=visual_features,
        preset=preset,
    )
    return run_workflow(
        workflow,
        stages_between(from_stage, until_stage),
        overrides,
        format=format,
        encoding=encoding,
        overwrite=overwrite,
        execution=Execution(device=device, workers=workers, scheduler=scheduler, progress=progress, on_event=on_event),
        draw=_draw,
    )


def _draw(report: AblationReport) -> dict[str, bytes]:
    from pipeline.render.results.plot import png  # matplotlib takes a while to load

    tables = [*summary_tables(report.results, report.differences), *full_tables(report.results)]
    return {
        MARKDOWN: markup.markdown(tables).encode(),
        LATEX: markup.latex(tables).encode(),
        PLOT: png(report.results, report.differences),
    }
