"""What a format must provide to be read."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from storage.document import Document
from storage.formats.passage import RawText
from storage.formats.textfile import TextFile


class Reader(ABC):
    """Reads one format. Give a subclass of your own as `--format FILE.py:Class`.

    Folders, zips, encodings and limits of size are dealt with before a reader is called.
    """

    name: str
    """What `--format` and messages call the format."""

    extensions: tuple[str, ...] = ()
    """Those of the format's files, in lower case and with the dot."""

    companions: tuple[str, ...] = ()
    """Files of the same stem with these extensions belong to the file. They are `file.beside`, and not read alone."""

    owns_extension: bool = False
    """Whether the extension is enough to tell the format, whatever `recognises` says."""

    needs_extension: bool = False
    """Whether the format resembles files that are no corpus, so that in a folder a file needs its extension too."""

    one_document: bool = False
    """Whether a file is always one document, so that one with too many words is refused before it is read."""

    def recognises(self, start: str) -> bool:
        """Whether a file that begins with this text, of up to 64 KiB, is in the format."""
        return False

    @abstractmethod
    def read(self, file: TextFile) -> Iterable[Document | RawText]:
        """The file's documents, or else its raw text, which is then cut into words and sentences for you.

        Call `file.fault(line, cause)` for a flaw that reading can work around, and raise `file.error(line, cause)` for
        one that it cannot.
        """
