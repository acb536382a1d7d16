"""`pipeline run`."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

import pipeline
from pipeline.cli import options
from pipeline.cli.event_log import event_log
from pipeline.cli.reading import account_of_reading
from pipeline.render.terminal import messages
from pipeline.render.terminal.progress import show_progress

Stage = Literal["finetune", "extract", "train", "predict", "score"]


def run(
    workflow: Annotated[
        str,
        Argument(
            metavar="WORKFLOW.toml|NAME",
            help="A file, or chop-and-change, dialogue, dialogue-pretrained, encoders or mmar.",
            show_default=False,
        ),
    ],
    from_stage: Annotated[Stage, Option("--from", help="The first stage to run.")] = "finetune",
    until_stage: Annotated[Stage, Option("--until", help="The last stage to run.")] = "score",
    data: Annotated[Path | None, Option(metavar="DIR", help="The folder that holds the corpora.")] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The folder for the encoder, models and tables; by default, runs/NAME.")
    ] = None,
    cache: Annotated[str | None, Option(metavar="DIR|URL", help="The feature cache; by default, inside --out.")] = None,
    videos: options.Videos = None,
    text_model: Annotated[
        str | None, Option(metavar="M", help="Another text encoder, which is fine-tuned if the workflow says so.")
    ] = None,
    vision_model: Annotated[str | None, Option(metavar="M", help="Another vision encoder.")] = None,
    text_features: options.TextFeatures = None,
    visual_features: options.VisualFeatures = None,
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
    """Fine-tune, extract, train, predict and score, skipping what is current."""
    from pipeline.render.terminal.ablation import show_failures, show_run

    with account_of_reading() as account, show_progress() as progress:
        report = pipeline.run(
            workflow,
            from_stage=from_stage,
            until_stage=until_stage,
            data=data,
            out=out,
            cache=cache,
            videos=videos,
            text_model=text_model,
            vision_model=vision_model,
            text_features=text_features,
            visual_features=visual_features,
            preset=preset,
            device=device,
            workers=workers,
            scheduler=scheduler,
            format=format,
            encoding=encoding,
            overwrite=overwrite,
            progress=progress,
            on_event=event_log(log, overwrite=overwrite, inputs=[Path(workflow)]),
        )
    messages.report(report, show_run, as_json=as_json, **account)
    show_failures(report)
    extraction_failed = report.extract and report.extract.failures
    cells_failed = report.ablation and report.ablation.failures
    if extraction_failed or cells_failed:
        raise typer.Exit(options.SOME_ITEMS_FAILED)
