from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

import pipeline
from pipeline.cli._corpus import account_of_reading
from pipeline.cli._options import (
    SOME_ITEMS_FAILED,
    CorpusFormat,
    Encoding,
    FrameRate,
    Json,
    Overwrite,
    Strict,
    Videos,
    VisualFeatures,
)
from pipeline.render.terminal import messages
from pipeline.render.terminal.progress import show_progress

_FAILURES_SHOWN = 20


def report(
    predicted: Annotated[
        Path, Argument(metavar="PREDICTED", help="Predictions, or any annotated corpus.", show_default=False)
    ],
    out: Annotated[Path, Option(metavar="FILE.html", help="The page to write.", show_default=False)],
    gold: Annotated[
        Path | None, Option(metavar="CORPUS", help="Mark right, wrong and missed links against this, and add scores.")
    ] = None,
    videos: Videos = None,
    cache: Annotated[
        str | None, Option(metavar="DIR|URL", help="Show the frames that this cache's visual set was sampled at.")
    ] = None,
    visual_features: VisualFeatures = None,
    sampling: Annotated[Literal["exact", "keyframes"], Option(help="Without --cache: as given to extract.")] = "exact",
    sampling_seed: Annotated[int, Option(metavar="N", min=0, help="Without --cache: as given to extract.")] = 0,
    frame_rate: FrameRate = None,
    format: CorpusFormat = None,
    encoding: Encoding = None,
    strict: Strict = False,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Write one HTML page that shows links, clusters and frames, and needs no network."""
    from workflows.extract.report import describe_failures

    with account_of_reading() as account, show_progress() as progress:
        page = pipeline.report(
            predicted,
            out,
            gold=gold,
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
    if json:
        messages.result_json(page.to_json() | account)
    else:
        frames = f", with the frames of {page.segments} segment{'s' * (page.segments != 1)}" if videos else ""
        messages.result(f"{page.path}: {page.documents} document{'s' * (page.documents != 1)}{frames}")
    if lines := describe_failures(page.failures):
        for line in lines[:_FAILURES_SHOWN]:
            messages.warning(line)
        messages.warning(f"Videos that lack frames: {len(lines)}. The page names them, and shows all the rest.")
        raise typer.Exit(SOME_ITEMS_FAILED)
