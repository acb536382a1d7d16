"""The corpora that a file names, each read once however many rows use it."""

from collections.abc import Iterable
from pathlib import Path

from storage.document import Document
from workflows.ablate.settings_file import locate
from workflows.corpus.reading import Corpus, read


class Corpora:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._read: dict[str, Corpus] = {}

    def documents(self, paths: Iterable[str]) -> list[Document]:
        documents: list[Document] = []
        for path in dict.fromkeys(paths):
            if path not in self._read:
                self._read[path] = read(locate(path, self.folder))
            documents += self._read[path]
        return documents
