"""`pipeline train`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

import pipeline
from pipeline.cli import options
from pipeline.cli.event_log import event_log
from pipeline.cli.reading import account_of_reading
from pipeline.render.terminal import messages
from pipeline.render.terminal.progress import show_progress
from pipeline.render.terminal.training import show_model, summary


def train(
    corpus: options.CorpusPaths,
    cache: options.CachePath,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The folder for the model.", show_default=False)],
    preset: Annotated[
        str | None,
        typer.Option(
            metavar="P",
            help="recipe or dialogue (the defaults), chop-and-change, two-stage, end-to-end, or a head of your own: "
            "FILE.py:Class, module:Class or an entry point.",
        ),
    ] = None,
    init: Annotated[
        str | None,
        typer.Option(
            metavar="MODEL",
            help="Start from this model's weights and settings: a folder, the hub's ORG/NAME, or a bundled one's name.",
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
    exclude: options.Exclude = None,
    missing_video: Annotated[
        Literal["refuse", "mask", "drop"],
        typer.Option(help="For steps without video: stop, train on their text alone, or leave their recipes out."),
    ] = "refuse",
    text_features: options.TextFeatures = None,
    visual_features: options.VisualFeatures = None,
    seed: options.Seed = 0,
    changes: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting of the preset. Repeatable.")
    ] = None,
    device: options.Device = "cpu",
    workers: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Train in this many processes; by default, in threads.")
    ] = None,
    scheduler: options.Scheduler = None,
    format: options.CorpusFormat = None,
    encoding: options.Encoding = None,
    log: options.Log = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Train heads from the cache alone.

    Run `pipeline extract` on the corpus first. Whether the corpus has links or clusters decides the default preset.
    """
    from workflows.corpus.reading import read_excluded

    settings = dict(_key_and_value(change) for change in changes or ())
    inputs = [*corpus, *(dev or ()), *(pretrain or ()), *(exclude or ())]
    read = partial(pipeline.read, format=format, encoding=encoding)
    with account_of_reading() as account, show_progress() as progress:
        model = pipeline.train(
            read(corpus),
            cache=cache,
            out=out,
            preset=preset,
            init=init,
            settings=settings,
            dev=read(dev) if dev else None,
            pretrain=read(pretrain) if pretrain else None,
            exclude=read_excluded(exclude or (), format=format, encoding=encoding),
            text_features=text_features,
            visual_features=visual_features,
            missing_video=missing_video,
            seed=seed,
            device=device,
            workers=workers,
            scheduler=scheduler,
            overwrite=overwrite,
            progress=progress,
            on_event=event_log(log, overwrite=overwrite, inputs=inputs),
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
