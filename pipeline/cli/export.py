from pathlib import Path
from typing import Annotated

import typer

import pipeline
from pipeline.cli._corpus import read_corpus, skipped_json
from pipeline.cli._options import (
    CachePath,
    CorpusFormat,
    CorpusPath,
    Encoding,
    Json,
    Overwrite,
    Strict,
    TextFeatures,
    VisualFeatures,
)
from pipeline.render.terminal import messages
from pipeline.render.terminal.progress import show_progress


def export(
    corpus: CorpusPath,
    cache: CachePath,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the tables.", show_default=False)],
    text_features: TextFeatures = None,
    visual_features: VisualFeatures = None,
    format: CorpusFormat = None,
    encoding: Encoding = None,
    strict: Strict = False,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Write a corpus's cached vectors as words.parquet and segments.parquet, for other tools."""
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
    if json:
        written = {name: {"path": str(table.path), "rows": table.rows} for name, table in tables.items()}
        messages.result_json(written | skipped_json(documents))
    else:
        for name, table in tables.items():
            messages.result(f"{table.path}: {table.rows} {name}")
