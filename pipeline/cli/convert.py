import warnings
from pathlib import Path
from typing import Annotated

from typer import Option

import pipeline
from pipeline.cli._options import CorpusPath, Json, Strict
from pipeline.render.terminal import messages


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
    strict: Strict = False,
    json: Json = False,
) -> None:
    """Write a corpus in another format. Lists its faults, and says what the target cannot hold."""
    from workflows.corpus.reading import left_out_message
    from workflows.corpus.writing import refuse_overwriting

    refuse_overwriting(corpus, out)
    with warnings.catch_warnings(action="ignore", category=pipeline.PipelineWarning):  # each fault is listed instead
        documents = pipeline.read(corpus)
    for fault in documents.faults:
        messages.warning(str(fault))
    if documents.left_out:
        messages.warning(left_out_message(documents.left_out))
    pipeline.write(pipeline.read(documents, strict=strict), out, format=to)
    if json:
        left_out = {"left_out": documents.left_out} if documents.left_out else {}
        messages.result_json({"documents": len(documents), "faults": len(documents.faults)} | left_out)
    else:
        messages.result(f"Wrote {out} (documents: {len(documents)}, faults in the input: {len(documents.faults)}).")
