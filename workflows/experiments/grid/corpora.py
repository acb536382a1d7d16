"""Find what a file names by a path, and read each corpus once however many rows use it."""

import os
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from storage.document import Document
from storage.errors import PipelineError
from storage.urls import is_url
from workflows.corpus.corpus import Corpus
from workflows.corpus.reading import read


class Corpora:
    """The corpora under a `folder`, by their paths as the file writes them."""

    def __init__(self, folder: Path, format: str | None = None, encoding: str | None = None) -> None:
        self.folder = folder
        self._format = format
        self._encoding = encoding
        self._read: dict[str, Corpus] = {}

    def documents(self, paths: Iterable[str]) -> list[Document]:
        documents: list[Document] = []
        for path in dict.fromkeys(paths):
            if path not in self._read:
                self._read[path] = read(locate(path, self.folder), format=self._format, encoding=self._encoding)
            documents += self._read[path]
        return documents

    def has(self, path: str) -> bool:
        return locate(path, self.folder).exists()


def locate(path: str, folder: Path) -> Path:
    """A path in a file is relative to the file's folder. Its accents were composed, which a Mac's names may not be."""
    if is_url(path):
        raise PipelineError(f"Only the cache can be at an address such as {path.partition(':')[0]}://. Give a path.")
    place = folder
    for part in Path(os.path.expanduser(path)).parts:  # noqa: PTH111 - Path's raises for a `~` that names no user
        spellings = (place / part, place / unicodedata.normalize("NFD", part))
        place = next(filter(os.path.exists, spellings), spellings[0])
    return place


def locate_cache(place: str, folder: Path) -> str | Path:
    return place if is_url(place) else locate(place, folder)


def locate_model(model: str, folder: Path) -> str:
    """A folder if there is one, or `FILE.py:Class`, and else a name."""
    if model.startswith(".") or ".py:" in model or locate(model, folder).is_dir():
        return str(locate(model, folder))
    return model
