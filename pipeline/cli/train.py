from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

import pipeline
from pipeline.cli import _options as shared
from pipeline.cli._corpus import account_of_reading
from pipeline.cli.event_log import event_log
from pipeline.render.terminal import messages
from pipeline.render.terminal.progress import show_progress
from pipeline.render.terminal.training import show_model, summary


def train(
    corpus: shared.CorpusPaths,
    cache: shared.CachePath,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The folder for the model.", show_default=False)],
    preset: Annotated[
        str | None,
        typer.Option(
            metavar="P",
            help="recipe or dialogue (the defaults), chop-and-change, two-stage, end-to-end, or a head of your own: "
            "FILE.py:Class, module:Class or an entry point.",
        ),
    ] = None,
    dev: Annotated[
        list[Path] | None,
        typer.Option(metavar="CORPUS", help="Choose epochs and thresholds on this; by default, on held-out videos."),
    ] = None,
    pretrain: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="CORPUS", help="Learn from this too, such as model-labelled data, but not in a last phase."
        ),
    ] = None,
    exclude: shared.Exclude = None,
    missing_video: Annotated[
        Literal["refuse", "mask", "drop"],
        typer.Option(help="For steps without video: stop, train on their text alone, or leave their recipes out."),
    ] = "refuse",
    text_features: shared.TextFeatures = None,
    visual_features: shared.VisualFeatures = None,
    seed: shared.Seed = 0,
    changes: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting of the preset. Repeatable.")
    ] = None,
    device: shared.Device = "cpu",
    workers: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Train in this many processes; by default, in threads.")
    ] = None,
    scheduler: shared.Scheduler = None,
    format: shared.CorpusFormat = None,
    encoding: shared.Encoding = None,
    log: shared.Log = None,
    overwrite: shared.Overwrite = False,
    as_json: shared.Json = False,
) -> None:
    """Train heads from the cache alone."""
    settings = dict(map(_key_and_value, changes or []))
    read = partial(pipeline.read, format=format, encoding=encoding)
    with account_of_reading() as account, show_progress() as progress:
        model = pipeline.train(
            read(corpus),
            cache=cache,
            out=out,
            preset=preset,
            settings=settings,
            dev=dev and read(dev),
            pretrain=pretrain and read(pretrain),
            exclude=exclude,
            text_features=text_features,
            visual_features=visual_features,
            missing_video=missing_video,
            seed=seed,
            device=device,
            workers=workers,
            scheduler=scheduler,
            overwrite=overwrite,
            progress=progress,
            on_event=event_log(
                log, overwrite=overwrite, inputs=[*corpus, *(dev or ()), *(pretrain or ()), *(exclude or ())]
            ),
        )
    if as_json:
        messages.result_json(summary(model.record, out) | account)
    else:
        show_model(model.record, out)


def _key_and_value(change: str) -> tuple[str, str]:
    key, equals, value = change.partition("=")
    if not equals:
        raise typer.BadParameter(f"'{change}' is not KEY=VALUE, such as spans=gold.", param_hint="--set")
    return key.strip(), value.strip()
