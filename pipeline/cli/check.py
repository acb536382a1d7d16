from pathlib import Path
from typing import Annotated

from typer import Option

import pipeline
from pipeline.cli._options import CorpusFormat, CorpusPaths, Encoding, FrameRate, Json, Videos
from pipeline.render.terminal import messages
from pipeline.render.terminal.progress import show_progress


def check(
    corpus: CorpusPaths,
    videos: Videos = None,
    against: Annotated[
        list[Path] | None,
        Option("--against", metavar="CORPUS", help="List the documents that this corpus has too. Repeatable."),
    ] = None,
    frame_rate: FrameRate = None,
    format: CorpusFormat = None,
    encoding: Encoding = None,
    strict: Annotated[bool, Option("--strict", help="Exit with status 1 if any problem is found.")] = False,
    json: Json = False,
) -> None:
    """Show a corpus's statistics, annotation faults, video coverage and overlap with another."""
    from pipeline.render.terminal.check import show_check

    with show_progress() as progress:
        report = pipeline.check(
            corpus,
            videos=videos,
            against=against,
            frame_rate=frame_rate,
            format=format,
            encoding=encoding,
            progress=progress,
        )
    messages.report(report, show_check, as_json=json)
    if strict and report.problems:
        raise pipeline.PipelineError(f"Problems found: {report.problems}. Mend them, or leave out --strict.")
