"""`pipeline convert`."""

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
    from workflows.corpus.writing import convert as convert_corpus

    documents = convert_corpus(
        corpus,
        out,
        to=to,
        formats=OUTPUT_FORMATS,
        format=format,
        encoding=encoding,
        strict=strict,
        overwrite=overwrite,
        on_read=_show_problems,
    )
    if as_json:
        result: dict[str, object] = {"documents": len(documents), "faults": len(documents.faults)}
        if documents.left_out:
            result["left_out"] = documents.left_out
        messages.result_json(result | skipped_json(documents))
    else:
        messages.result(f"Wrote {out} (documents: {len(documents)}, faults in the input: {len(documents.faults)}).")


def _show_problems(corpus: "pipeline.Corpus") -> None:
    from workflows.corpus.corpus import doubts

    for problem in (*corpus.faults, *doubts(corpus)):
        messages.warning(str(problem))
    show_skipped(corpus.skipped)
