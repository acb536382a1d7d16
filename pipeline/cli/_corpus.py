"""A command's corpus: read as its flags say, with an account of what was skipped."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pipeline
from pipeline.render.terminal.skipped import show_skipped
from storage.formats.textfile import Skip


def read_corpus(
    source: Path | Sequence[Path], format: str | None, encoding: str | None, *, strict: bool = False
) -> "pipeline.Corpus":
    corpus = pipeline.read(source, strict=strict, format=format, encoding=encoding)
    show_skipped(corpus.skipped)
    return corpus


def skipped_json(*corpora: "pipeline.Corpus | None") -> dict[str, Any]:
    """To add to the result of `--json`."""
    return _as_json([skip for corpus in corpora if corpus for skip in corpus.skipped])


@contextmanager
def account_of_reading() -> Iterator[dict[str, Any]]:
    """For corpora that a workflow reads itself. Afterwards their skips are shown, and are in what this yields."""
    from workflows.corpus.corpus import gathering_skips

    account: dict[str, Any] = {}
    with gathering_skips() as skipped:
        yield account
    show_skipped(list(dict.fromkeys(skipped)))
    account.update(_as_json(skipped))


def _as_json(skipped: Sequence[Skip]) -> dict[str, Any]:
    return {"skipped": list(map(asdict, dict.fromkeys(skipped)))} if skipped else {}
