from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import pipeline
from pipeline.cli._corpus import read_corpus, skipped_json
from pipeline.cli._options import SOME_ITEMS_FAILED, CachePath, CorpusFormat, CorpusPaths, Encoding, Json, Strict
from pipeline.render.terminal import messages
from pipeline.render.terminal.extraction import show_counts, show_failures
from pipeline.render.terminal.progress import show_progress


def import_vectors(
    corpus: CorpusPaths,
    vectors: Annotated[
        Path,
        Option(metavar="PATH", help="A folder of <video id>.npy files, or a words.parquet or segments.parquet."),
    ],
    cache: CachePath,
    name: Annotated[str, Option(metavar="N", help="The name of the feature set.")],
    frame_rate: Annotated[
        float | None, Option(metavar="FPS", help="The arrays' rows a second. Without it, a row is a sentence.")
    ] = None,
    format: CorpusFormat = None,
    encoding: Encoding = None,
    strict: Strict = False,
    json: Json = False,
) -> None:
    """Make a feature set of vectors that were computed elsewhere."""
    documents = read_corpus(corpus, format, encoding, strict=strict)
    with show_progress() as progress:
        report = pipeline.import_vectors(
            documents, vectors=vectors, cache=cache, name=name, frame_rate=frame_rate, progress=progress
        )
    messages.report(report, show_counts, as_json=json, **skipped_json(documents))
    if report.failures:
        show_failures(report)
        raise typer.Exit(SOME_ITEMS_FAILED)
