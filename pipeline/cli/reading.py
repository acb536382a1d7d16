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


def skipped_json(corpus: "pipeline.Corpus | None") -> dict[str, Any]:
    """To add to the result of `--json`."""
    if not corpus or not corpus.skipped:
        return {}
    return {"skipped": [asdict(skip) for skip in corpus.skipped]}


@contextmanager
def account_of_reading() -> Iterator[dict[str, Any]]:
    """For a command with several corpora. It shows each one's skips as it is read, and yields them for `--json`."""
    from workflows.corpus.corpus import on_skips

    account: dict[str, Any] = {}
    shown: set[Skip] = set()

    def tell(skipped: Sequence[Skip]) -> None:
        new = [skip for skip in skipped if skip not in shown]
        if new:
            show_skipped(new)
            shown.update(new)
            account.setdefault("skipped", []).extend(asdict(skip) for skip in new)

    with on_skips(tell):
        yield account
