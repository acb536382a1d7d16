"""`pipeline report`."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

import pipeline
from pipeline.cli import options
from pipeline.cli.reading import account_of_reading
from pipeline.render.terminal import messages
from pipeline.render.terminal.progress import show_progress
from storage.errors import plural


def report(
    predicted: Annotated[
        Path, Argument(metavar="PREDICTED", help="Predictions, or any annotated corpus.", show_default=False)
    ],
    out: Annotated[Path, Option(metavar="FILE.html", help="The page to write.", show_default=False)],
    gold: Annotated[
        Path | None, Option(metavar="CORPUS", help="Mark right, wrong and missed links against this, and add scores.")
    ] = None,
    against: Annotated[
        Path | None, Option("--against", metavar="OTHER", help="List the links on which these predictions differ.")
    ] = None,
    match: Annotated[
        Literal["exact", "head", "partial", "step"], Option(help="With --gold: when two mentions are the same.")
    ] = "exact",
    videos: options.Videos = None,
    cache: Annotated[
        str | None, Option(metavar="DIR|URL", help="Show the frames that this cache's visual set was sampled at.")
    ] = None,
    visual_features: options.VisualFeatures = None,
    sampling: Annotated[Literal["exact", "keyframes"], Option(help="Without --cache: as given to extract.")] = "exact",
    sampling_seed: Annotated[int, Option(metavar="N", min=0, help="Without --cache: as given to extract.")] = 0,
    frame_rate: options.FrameRate = None,
    format: options.CorpusFormat = None,
    encoding: options.Encoding = None,
    strict: options.Strict = False,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Write one HTML page that shows links, clusters and frames, and needs no network."""
    from workflows.extract.report import describe_failures

    with account_of_reading() as account, show_progress() as progress:
        page = pipeline.report(
            predicted,
            out,
            gold=gold,
            against=against,
            match=match,
            videos=videos,
            sampling=sampling,
            sampling_seed=sampling_seed,
            frame_rate=frame_rate,
            cache=cache,
            visual_features=visual_features,
            format=format,
            encoding=encoding,
            strict=strict,
            overwrite=overwrite,
            progress=progress,
        )
    if as_json:
        messages.result_json(page.to_json() | account)
    else:
        frames = f", with the frames of {plural(page.segments, 'segment')}" if videos else ""
        messages.result(f"{page.path}: {plural(page.documents, 'document')}{frames}")
    lines = describe_failures(page.failures)
    if lines:
        messages.warn_of_some(lines)
        messages.warning(f"Videos that lack frames: {len(lines)}. The page names them, and shows all the rest.")
        raise typer.Exit(options.SOME_ITEMS_FAILED)
