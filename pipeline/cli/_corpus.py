"""A command's corpus: read as its flags say, with an account of what was skipped."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pipeline
from pipeline.render.terminal.skipped import show_skipped


def read_corpus(
    source: Path | Sequence[Path], format: str | None, encoding: str | None, *, strict: bool = False
) -> "pipeline.Corpus":
    corpus = pipeline.read(source, strict=strict, format=format, encoding=encoding)
    show_skipped(corpus.skipped)
    return corpus


def skipped_json(corpus: "pipeline.Corpus | None") -> dict[str, Any]:
    """To add to the result of `--json`."""
    return {"skipped": list(map(asdict, corpus.skipped))} if corpus and corpus.skipped else {}
