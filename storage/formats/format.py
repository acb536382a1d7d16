"""The format seam. A module that exports a `FORMAT` is found, and all that differs between formats is stated here."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from storage.document import Document
from storage.formats.textfile import Expected, TextFile


@dataclass(frozen=True, kw_only=True)
class Format:
    name: str
    extensions: tuple[str, ...]
    parse: Callable[[TextFile], Iterable[Document]] = lambda file: ()
    recognises: Callable[[str], bool] | None = None
    """Is shown the start of a file. Without it, the extension decides."""
    owns_extension: bool = False
    """Its extension is enough, whatever `recognises` says."""
    rank: int = 0
    """Formats are asked in this order, and the first that says yes reads the file."""
    companions: tuple[str, ...] = ()
    """Files of the same stem with these extensions belong to the file: they are `file.beside`, and not read alone."""
    single: bool = False
    """A file is one document."""
    vague: bool = False
    """It resembles files that are no corpus, so within a folder it needs its extension too."""
    guesses: Callable[[str, str, Expected | None], bool] | None = None
    """Whether to read text that was given by name and that no format recognises, by its start and its file's stem."""

    render: Callable[[Sequence[Document], Counter[str]], str] | None = None
    """The text of a file. It counts by name what it had to drop."""
    appends: bool = False
    """Whether a file is the texts of its documents one after another, and loses nothing of them."""
    render_one: Callable[[Document, str, Counter[str]], Mapping[str, str]] | None = None
    """In place of `render`, to write a folder: the texts of a document's files under a stem, by extension."""
    holds: Collection[str] | None = ()
    """What is written, of `losses.PARTS` and of other formats' keys in `meta`; the rest is warned of. None is all."""
    is_view: bool = False
    """It is written for people and never read, so nothing that it leaves out is a loss."""
    default_for: Callable[[Sequence[Document]], bool] = lambda documents: False
    """Whether a folder of these predictions is written in this format, where the user names none."""
