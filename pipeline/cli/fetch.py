"""`pipeline fetch`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import pipeline
from pipeline.cli import options
from pipeline.render.terminal import messages
from pipeline.render.terminal.progress import show_progress


def fetch(
    name: Annotated[str, Argument(metavar="NAME", help="chop-and-change, mmar or codi-crac-2022.", show_default=False)],
    out: Annotated[Path, Option(metavar="DIR", help="The corpus goes into DIR/NAME.", show_default=False)],
    mirror: Annotated[
        str | None, Option(metavar="URL", help="A server to ask in place of raw.githubusercontent.com.")
    ] = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Download a public corpus from its publisher, pinned by commit and checksum.

    It prints the corpus's licence, and what to cite.
    """
    with show_progress() as progress:
        report = pipeline.fetch(name, out=out, mirror=mirror, overwrite=overwrite, progress=progress)
    if as_json:
        messages.result_json(report.to_json())
        return
    when = "already" if report.reused else "now"
    messages.result(f"{report.folder} {when} holds {', '.join(report.contents)}.")
    messages.result(f"Source: {report.source}\nLicence: {report.licence}\nCite: {report.citation}")
    for note in report.notes:
        messages.result(note)
