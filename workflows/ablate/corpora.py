"""The corpora that a file names, each read once however many rows use it."""

from collections.abc import Iterable
from pathlib import Path

from storage.document import Document
from workflows.ablate.settings_file import locate
from workflows.corpus.corpus import Corpus
from workflows.corpus.reading import read


class Corpora:
    def __init__(self, folder: Path, format: str | None = None, encoding: str | None = None) -> None:
        self.folder, self._format, self._encoding = folder, format, encoding
        self._read: dict[str, Corpus] = {}

    def documents(self, paths: Iterable[str]) -> list[Document]:
        documents: list[Document] = []
        for path in dict.fromkeys(paths):
            if path not in self._read:
                self._read[path] = read(locate(path, self.folder), format=self._format, encoding=self._encoding)
            documents += self._read[path]
        return documents
