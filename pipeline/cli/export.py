"""`pipeline export`."""

from pathlib import Path
from typing import Annotated

import typer

import pipeline
from pipeline.cli import options
from pipeline.cli.reading import read_corpus, skipped_json
from pipeline.render.terminal import messages
from pipeline.render.terminal.progress import show_progress


def export(
    corpus: options.CorpusPath,
    cache: options.CachePath,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the tables.", show_default=False)],
    text_features: options.TextFeatures = None,
    visual_features: options.VisualFeatures = None,
    format: options.CorpusFormat = None,
    encoding: options.Encoding = None,
    strict: options.Strict = False,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Write a corpus's cached vectors as words.parquet and segments.parquet, for other tools.

    words.parquet has a row for each word, with the last stored layer. segments.parquet has one for each sentence that
    has a visual vector.
    """
    documents = read_corpus(corpus, format, encoding, strict=strict)
    with show_progress() as progress:
        tables = pipeline.export(
            documents,
            cache=cache,
            out=out,
            text_features=text_features,
            visual_features=visual_features,
            overwrite=overwrite,
            progress=progress,
        )
    if as_json:
        written = {name: {"path": str(table.path), "rows": table.rows} for name, table in tables.items()}
        messages.result_json(written | skipped_json(documents))
    else:
        for name, table in tables.items():
            messages.result(f"{table.path}: {table.rows} {name}")
