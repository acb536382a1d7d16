"""`pipeline import`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import pipeline
from pipeline.cli import options
from pipeline.cli.reading import read_corpus, skipped_json
from pipeline.render.terminal import messages
from pipeline.render.terminal.extraction import show_counts, show_failures
from pipeline.render.terminal.progress import show_progress


def import_vectors(
    corpus: options.CorpusPaths,
    vectors: Annotated[
        Path,
        Option(metavar="PATH", help="A folder of <video id>.npy files, or a words.parquet or segments.parquet."),
    ],
    cache: options.CachePath,
    name: Annotated[str, Option(metavar="N", help="The name of the feature set.")],
    frame_rate: Annotated[
        float | None, Option(metavar="FPS", help="The arrays' rows a second. Without it, a row is a sentence.")
    ] = None,
    format: options.CorpusFormat = None,
    encoding: options.Encoding = None,
    strict: options.Strict = False,
    as_json: options.Json = False,
) -> None:
    """Make a feature set of vectors that were computed elsewhere.

    Heads then train on the set as on any other.
    """
    documents = read_corpus(corpus, format, encoding, strict=strict)
    with show_progress() as progress:
        report = pipeline.import_vectors(
            documents, vectors=vectors, cache=cache, name=name, frame_rate=frame_rate, progress=progress
        )
    messages.report(report, show_counts, as_json=as_json, **skipped_json(documents))
    if report.failures:
        show_failures(report)
        raise typer.Exit(options.SOME_ITEMS_FAILED)
