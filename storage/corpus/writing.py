"""Write documents to one file."""

from pathlib import Path

from storage.atomic import write_text
from storage.corpus import jsonl
from storage.corpus.reading import Source, read


def write(documents: Source, path: str | Path, *, format: str | None = None) -> None:
    write_text(Path(path), jsonl.render(read(documents)))
