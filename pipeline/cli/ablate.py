"""`pipeline ablate`."""

from pathlib import Path
from typing import Annotated

import typer

import pipeline
from pipeline.cli import options
from pipeline.cli.event_log import event_log
from pipeline.cli.reading import account_of_reading
from pipeline.render.terminal import messages
from pipeline.render.terminal.progress import show_progress


def ablate(
    grid: Annotated[Path, typer.Argument(metavar="GRID.toml", help="The grid file.", show_default=False)],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder for models and tables, instead of the file's.")
    ] = None,
    cache: Annotated[
        str | None, typer.Option(metavar="DIR|URL", help="The feature cache, instead of the file's.")
    ] = None,
    preset: options.GridPreset = None,
    device: options.Device = "cpu",
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    format: options.CorpusFormat = None,
    encoding: options.Encoding = None,
    overwrite: options.Overwrite = False,
    log: options.Log = None,
    as_json: options.Json = False,
) -> None:
    """Train and score a grid of settings and seeds over one cache. Run again to resume."""
    from pipeline.render.terminal.ablation import show_ablation, show_failed_cells

    with account_of_reading() as account, show_progress() as progress:
        report = pipeline.ablate(
            grid,
            out=out,
            cache=cache,
            preset=preset,
            device=device,
            workers=workers,
            scheduler=scheduler,
            format=format,
            encoding=encoding,
            overwrite=overwrite,
            progress=progress,
            on_event=event_log(log, overwrite=overwrite, inputs=[grid]),
        )
    messages.report(report, show_ablation, as_json=as_json, **account)
    show_failed_cells(report)
    if report.failures:
        raise typer.Exit(options.SOME_ITEMS_FAILED)
