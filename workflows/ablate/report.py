"""What an ablation returns, and the files that it leaves."""

import io
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from storage.atomic import atomic_file, refuse_url, write_text
from storage.errors import PipelineError
from workflows.ablate import markup
from workflows.ablate.cells import CELLS
from workflows.ablate.tables import ResultTable, full_tables, summary_tables

FILES = ("results.parquet", "differences.parquet", "results.md", "results.tex", "results.png", "folds.parquet")


@dataclass(frozen=True, kw_only=True)
class Failure:
    row: str
    seed: int
    reason: str
    fold: int | None = None


@dataclass(frozen=True, kw_only=True)
class AblationReport:
    """`results`, `differences` and `folds` are the Parquet files' frames, and empty if the run stopped before scoring.

    `trained` counts the models that this run made, and `reused` those that it found finished.
    """

    out: Path
    trained: int
    reused: int
    failures: Sequence[Failure]
    results: pl.DataFrame = field(default_factory=pl.DataFrame, repr=False)
    differences: pl.DataFrame = field(default_factory=pl.DataFrame, repr=False)
    folds: pl.DataFrame = field(default_factory=pl.DataFrame, repr=False)

    def tables(self) -> list[ResultTable]:
        """The summary and the differences for each corpus, and then its F1 by relation."""
        return [] if self.results.is_empty() else summary_tables(self.results, self.differences)

    def to_json(self) -> dict[str, Any]:
        return {
            "out": str(self.out),
            "cells": {"trained": self.trained, "reused": self.reused, "failed": len(self.failures)},
            "failures": [{key: value for key, value in asdict(x).items() if value is not None} for x in self.failures],
            "results": self.results.drop("settings", strict=False).to_dicts(),
            "differences": self.differences.to_dicts(),
        }


def claim_folder(out: Path) -> None:
    """Refuse to write over files that no ablation wrote; and find out now, not after training, if writing fails."""
    refuse_url(out)
    if out.exists() and not out.is_dir():
        raise PipelineError(f"{out} is a file. Choose a folder for the results.")
    if not (out / CELLS).is_dir() and (taken := [name for name in FILES if (out / name).exists()]):
        raise PipelineError(f"{out} holds a {taken[0]} that no ablation wrote. Choose another folder for the results.")
    (out / CELLS).mkdir(parents=True, exist_ok=True)


def write_report(report: AblationReport) -> None:
    from workflows.ablate.plot import write_plot  # matplotlib takes a while to load

    results, differences, markdown, latex, plot, folds = (report.out / name for name in FILES)
    frames = {results: report.results, differences: report.differences, folds: report.folds}
    if report.folds.is_empty():
        del frames[folds]
        folds.unlink(missing_ok=True)
    for path, frame in frames.items():
        with atomic_file(path) as temporary:
            frame.write_parquet(buffer := io.BytesIO())  # polars would hide why the disk refuses it.
            temporary.write_bytes(buffer.getbuffer())
    tables = [*report.tables(), *full_tables(report.results)]
    write_text(markdown, markup.markdown(tables))
    write_text(latex, markup.latex(tables))
    write_plot(report.results, report.differences, plot)
