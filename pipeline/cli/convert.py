import warnings
from pathlib import Path
from typing import Annotated

from typer import Option

import pipeline
from pipeline.cli._corpus import skipped_json
from pipeline.cli._options import CorpusFormat, CorpusPath, Encoding, Json, Overwrite, Strict
from pipeline.render.terminal import messages
from pipeline.render.terminal.skipped import show_skipped


def convert(
    corpus: CorpusPath,
    out: Annotated[
        Path,
        Option(
            "--out", metavar="PATH", help="The file to write, or a folder for a file a document.", show_default=False
        ),
    ],
    to: Annotated[
        str | None,
        Option("--to", metavar="FORMAT", help="Such as jsonl, links, brat or conllua; by default, as --out ends."),
    ] = None,
    format: CorpusFormat = None,
    encoding: Encoding = None,
    strict: Strict = False,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Write a corpus in another format. Lists its faults, and says what the target cannot hold."""
    from pipeline.render.views.formats import OUTPUT_FORMATS
    from workflows.corpus.corpus import doubts
    from workflows.corpus.writing import are_predictions, choose_destination, target_format

    target = target_format(out.expanduser(), to, OUTPUT_FORMATS)
    with warnings.catch_warnings(action="ignore", category=pipeline.PipelineWarning):  # each fault is listed instead
        documents = pipeline.read(corpus, format=format, encoding=encoding)
    for doubt in (*map(str, documents.faults), *doubts(documents)):
        messages.warning(doubt)
    show_skipped(documents.skipped)
    destination = choose_destination(
        out,
        target.name,
        predictions=are_predictions(documents),
        overwrite=overwrite,
        inputs=[corpus],
        formats=OUTPUT_FORMATS,
    )
    destination.write(pipeline.read(documents, strict=strict))
    if json:
        left_out = {"left_out": documents.left_out} if documents.left_out else {}
        messages.result_json(
            {"documents": len(documents), "faults": len(documents.faults)} | left_out | skipped_json(documents)
        )
    else:
        messages.result(f"Wrote {out} (documents: {len(documents)}, faults in the input: {len(documents.faults)}).")
