"""`pipeline check`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import pipeline
from pipeline.cli import options
from pipeline.render.terminal import messages
from pipeline.render.terminal.progress import show_progress


def check(
    corpus: options.CorpusPaths,
    videos: options.Videos = None,
    against: Annotated[
        list[Path] | None,
        Option("--against", metavar="CORPUS", help="List the documents that this corpus has too. Repeatable."),
    ] = None,
    frame_rate: options.FrameRate = None,
    format: options.CorpusFormat = None,
    encoding: options.Encoding = None,
    strict: Annotated[bool, Option("--strict", help="Exit with status 1 if any problem is found.")] = False,
    as_json: options.Json = False,
) -> None:
    """Show a corpus's statistics, annotation faults, video coverage and overlap with another.

    It decodes no frame and loads no encoder, so run it before a long job.
    """
    from pipeline.render.terminal.check import show_check
    from workflows.check.check import check as check_corpus

    with show_progress() as progress:
        report = check_corpus(
            corpus,
            videos=videos,
            against=against,
            frame_rate=frame_rate,
            format=format,
            encoding=encoding,
            progress=progress,
        )
    messages.report(report, show_check, as_json=as_json)
    if strict and report.problems:
        raise pipeline.PipelineError(f"Problems found: {report.problems}. Mend them, or leave out --strict.")
