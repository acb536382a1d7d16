"""What a grid returns, and the folder in which it leaves its results."""

import io
import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import TypeAdapter, ValidationError

from storage.atomic import write_text
from storage.digests import digest_bytes, digest_file
from storage.errors import PipelineError
from storage.invocation import this_invocation
from storage.outputs import OVERWRITE_ADVICE, Output, claim_folder
from workflows.bundled import WORKFLOWS

MARKDOWN, LATEX, PLOT = "results.md", "results.tex", "results.png"
RESULTS, DIFFERENCES, FOLDS = "results.parquet", "differences.parquet", "folds.parquet"
INVOCATION = "invocation.json"

_FILES = (RESULTS, DIFFERENCES, FOLDS, INVOCATION, MARKDOWN, LATEX, PLOT)
_AUTHOR = ".results.json"


@dataclass(frozen=True, kw_only=True)
class CellFailure:
    """A cell that could not be trained or resolved."""

    row: str
    seed: int
    reason: str
    fold: int | None = None


@dataclass(frozen=True, kw_only=True)
class AblationReport:
    """What `ablate` did. Its frames are those of the Parquet files, and empty if a run stopped before scoring."""

    out: Path
    """The folder of the models and results."""
    trained: int
    """How many models this run made."""
    reused: int
    """How many it found finished."""
    failures: Sequence[CellFailure]
    """The cells that failed."""
    results: pl.DataFrame = field(default_factory=pl.DataFrame, repr=False)
    """A line for each row, seed, corpus and metric. `leaked` counts the documents that its encoder or `init` saw."""
    differences: pl.DataFrame = field(default_factory=pl.DataFrame, repr=False)
    """Each row's difference from its baseline, with a 95% interval."""
    folds: pl.DataFrame = field(default_factory=pl.DataFrame, repr=False)
    """As `results`, for each fold by itself."""

    def to_json(self) -> dict[str, Any]:
        """The object that `pipeline ablate --json` prints."""
        failures = [asdict(failure) for failure in self.failures]
        for failure in failures:
            if failure["fold"] is None:
                del failure["fold"]
        return {
            "out": str(self.out),
            "cells": {"trained": self.trained, "reused": self.reused, "failed": len(self.failures)},
            "failures": failures,
            "results": self.results.drop("settings", strict=False).to_dicts(),
            "differences": self.differences.to_dicts(),
        }


Draw = Callable[[AblationReport], Mapping[str, bytes]]
"""Gives the contents of the files `MARKDOWN`, `LATEX` and `PLOT`."""


@dataclass(frozen=True, kw_only=True)
class _Author:
    """Which grid wrote a folder's results. It lies in that folder, so that it still holds after a move or a copy."""

    grid: str
    """The path of the file, or the name of a bundled workflow."""
    relative: str
    """The same, seen from the folder."""
    content: str
    """A digest of the file."""
    files: Mapping[str, str] = field(default_factory=dict)
    """The digests of the results, by file name."""

    def is_same_grid(self, now: "_Author") -> bool:
        was_renamed = self.content == now.content and not Path(self.grid).exists()
        return self.grid == now.grid or self.relative == now.relative or was_renamed


class ResultsFolder:
    """The folder `out` of the file `grid`. Only that grid's own unedited results are replaced without `overwrite`."""

    def __init__(self, out: Path, grid: Path, *, overwrite: bool, draw: Draw) -> None:
        self.out = out
        self._overwrite = overwrite
        self._draw = draw
        self.invocation = this_invocation(grid)
        if grid.parent == WORKFLOWS:
            name = relative = grid.stem
        else:
            name = str(grid.resolve())
            relative = os.path.relpath(name, out.resolve())
        self._author = _Author(grid=name, relative=relative, content=digest_file(grid))

    def claim(self) -> Output:
        """Call it before the work too, so that a refusal comes before the training."""
        earlier = self._earlier_author()
        present = {name: digest_file(self.out / name) for name in _FILES if (self.out / name).is_file()}
        if earlier and present and not self._overwrite and not earlier.is_same_grid(self._author):
            raise PipelineError(
                f"Nothing was written, since {self.out} holds the results of another grid, {earlier.grid}. "
                + OVERWRITE_ADVICE
            )
        unedited = [name for name, digest in present.items() if earlier and earlier.files.get(name) == digest]
        return claim_folder(self.out, "the results of a grid", _FILES, overwrite=self._overwrite, proven=unedited)

    def write(self, report: AblationReport) -> None:
        """All files are replaced together, or none is."""
        files = {RESULTS: _parquet(report.results), DIFFERENCES: _parquet(report.differences)}
        if not report.folds.is_empty():
            files[FOLDS] = _parquet(report.folds)
        files[INVOCATION] = (json.dumps(asdict(self.invocation), indent=1) + "\n").encode()
        files.update(self._draw(report))
        self.claim().write_files(files)
        digests = {name: digest_bytes(content) for name, content in files.items()}
        author = replace(self._author, files=digests)
        write_text(self.out / _AUTHOR, json.dumps(asdict(author), indent=1) + "\n")

    def _earlier_author(self) -> _Author | None:
        try:
            return TypeAdapter(_Author).validate_json((self.out / _AUTHOR).read_bytes())
        except (OSError, ValidationError):
            return None


def _parquet(frame: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    frame.write_parquet(buffer)
    return buffer.getvalue()
