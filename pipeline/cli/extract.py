"""`pipeline extract`."""

from typing import Annotated, Any, Literal

import typer
from typer import Option

import pipeline
from pipeline.cli import options
from pipeline.cli.reading import read_corpus, skipped_json
from pipeline.render.terminal import messages
from pipeline.render.terminal.extraction import show_extraction, show_failures
from pipeline.render.terminal.progress import show_progress


def extract(
    corpus: options.CorpusPaths,
    cache: options.CachePath,
    videos: options.Videos = None,
    text_model: Annotated[
        str | None,
        Option(
            metavar="M|none",
            help="A transformers encoder, by name or folder, or your FILE.py:Class. By default BERT-base.",
        ),
    ] = None,
    vision_model: Annotated[
        list[str] | None,
        Option(
            metavar="M",
            help="A transformers or timm model, by name or folder, or your FILE.py:Class. By default ViT-B/16. "
            "Repeat it to run several on one decoding of the videos.",
        ),
    ] = None,
    layers: Annotated[
        str | None, Option(metavar="L,L", help="Text layers to store, from 1. By default the last and two inner ones.")
    ] = None,
    name: Annotated[
        str | None, Option(metavar="N", help="A name for this run's text set, and for its first vision model's set.")
    ] = None,
    precision: Annotated[
        Literal["auto", "fp32", "bf16"],
        Option(
            help="auto is fp32, except for the default vision model on CPUs with bf16, where that is as good. "
            "bf16 is up to twice as fast, but ruins the vectors of a few words."
        ),
    ] = "auto",
    decoder: Annotated[Literal["pyav", "decord"], Option(help="The video decoder.")] = "pyav",
    sampling: Annotated[
        Literal["exact", "keyframes"],
        Option(help="The frame at a drawn time in each clip, or the one that is quickest to decode."),
    ] = "exact",
    sampling_seed: Annotated[int, Option(metavar="N", min=0, help="The seed that draws the frames' times.")] = 0,
    frame_rate: options.FrameRate = None,
    device: Annotated[Literal["auto", "cpu", "cuda"], Option(help="Where the encoders run.")] = "auto",
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    format: options.CorpusFormat = None,
    encoding: options.Encoding = None,
    strict: options.Strict = False,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Let a video replace another that the cache holds under its id, in every set.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Compute the word and video vectors that the cache lacks.

    Run it again to resume, or to add documents. An item that fails is listed, and the others are kept.
    """
    chosen: dict[str, Any] = {"text_model": text_model, "vision_model": vision_model, "layers": _parse_layers(layers)}
    documents = read_corpus(corpus, format, encoding, strict=strict)
    if videos is None and text_model != "none":
        messages.note("No --videos folder was given, so this run is text only.")
    with show_progress() as progress:
        report = pipeline.extract(
            documents,
            cache=cache,
            videos=videos,
            name=name,
            precision=precision,
            decoder=decoder,
            sampling=sampling,
            sampling_seed=sampling_seed,
            frame_rate=frame_rate,
            device=device,
            workers=workers,
            scheduler=scheduler,
            overwrite=overwrite,
            progress=progress,
            **{option: value for option, value in chosen.items() if value is not None},
        )
    messages.report(report, show_extraction, as_json=as_json, **skipped_json(documents))
    if report.failures:
        show_failures(report)
    if report.failures or documents.unread:
        raise typer.Exit(options.SOME_ITEMS_FAILED)


def _parse_layers(layers: str | None) -> list[int] | None:
    try:
        return None if layers is None else [int(layer) for layer in layers.split(",")]
    except ValueError:
        raise typer.BadParameter("give numbers with commas, such as 7,10,12", param_hint="--layers") from None
