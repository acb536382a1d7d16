"""`pipeline convert`."""

import warnings
from pathlib import Path
from typing import Annotated

from typer import Option

import pipeline
from pipeline.cli import options
from pipeline.cli.reading import skipped_json
from pipeline.render.terminal import messages
from pipeline.render.terminal.skipped import show_skipped


def convert(
    corpus: options.CorpusPath,
    out: Annotated[
        Path,
        Option(
            "--out", metavar="PATH", help="The file to write, or a folder for a file a document.", show_default=False
        ),
    ],
    to: Annotated[
        str | None,
        Option(
            "--to",
            metavar="FORMAT",
            help="The format to write, such as jsonl, brat or FILE.py:Class; by default, that of --out's extension.",
        ),
    ] = None,
    format: options.CorpusFormat = None,
    encoding: options.Encoding = None,
    strict: options.Strict = False,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Write a corpus in another format.

    It lists the corpus's faults, and says what the new format cannot hold. Only jsonl holds everything.
    """
    from pipeline.render.views.formats import OUTPUT_FORMATS
    from workflows.corpus.corpus import doubts
    from workflows.corpus.writing import write

    with warnings.catch_warnings(action="ignore", category=pipeline.PipelineWarning):  # Each fault is listed instead.
        documents = pipeline.read(corpus, format=format, encoding=encoding)
    for problem in (*documents.faults, *doubts(documents)):
        messages.warning(str(problem))
    show_skipped(documents.skipped)
    if strict:
        pipeline.read(documents, strict=True)
    write(documents, out, format=to, overwrite=overwrite, formats=OUTPUT_FORMATS, inputs=[corpus])

    if as_json:
        result: dict[str, object] = {"documents": len(documents), "faults": len(documents.faults)}
        if documents.left_out:
            result["left_out"] = documents.left_out
        messages.result_json(result | skipped_json(documents))
    else:
        messages.result(f"Wrote {out} (documents: {len(documents)}, faults in the input: {len(documents.faults)}).")
