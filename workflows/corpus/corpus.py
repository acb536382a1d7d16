"""The documents that were read, with an account of all else that their files held."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import overload

from features.video.finding import VIDEO_SUFFIXES
from storage.document import Document
from storage.errors import PipelineError, counted, name_some, warn
from storage.formats.textfile import Fault, Skip

_ON_SKIPS: ContextVar[Callable[[Sequence[Skip]], None] | None] = ContextVar("on_skips", default=None)


@dataclass(frozen=True, repr=False, eq=False)
class Corpus(Sequence[Document]):
    """A sequence of documents, with an account of all else that their files held.

    It equals any sequence of the same documents.
    """

    documents: tuple[Document, ...]

    faults: tuple[Fault, ...] = ()
    """The flaws of annotation that reading worked around, each with its `file`, `line` and `message`."""

    left_out: Mapping[str, int] = field(default_factory=dict)
    """Counts, by name, of what the files hold and a document cannot, such as brat's events."""

    skipped: tuple[Skip, ...] = ()
    """Each `file` and `line` that was not used, with the `reason`."""

    guessed_encodings: Mapping[str, str] = field(default_factory=dict)
    """The code page that was taken for each file that is not Unicode."""

    @property
    def unread(self) -> list[Skip]:
        """The skipped files that may be documents."""
        return [skip for skip in self.skipped if skip.may_be_document]

    @overload
    def __getitem__(self, index: int) -> Document: ...
    @overload
    def __getitem__(self, index: slice) -> "Corpus": ...
    def __getitem__(self, index: int | slice) -> "Document | Corpus":
        return Corpus(self.documents[index]) if isinstance(index, slice) else self.documents[index]

    def __len__(self) -> int:
        return len(self.documents)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and self.documents == tuple(other)

    def __repr__(self) -> str:
        return f"<Corpus of {len(self)} documents, {len(self.faults)} faults>"


def join(parts: Iterable[Corpus]) -> Corpus:
    documents: list[Document] = []
    faults: list[Fault] = []
    left_out = Counter[str]()
    skipped: list[Skip] = []
    guessed_encodings: dict[str, str] = {}
    for part in parts:
        documents += part.documents
        faults += part.faults
        left_out.update(part.left_out)
        skipped += part.skipped
        guessed_encodings.update(part.guessed_encodings)
    return Corpus(tuple(documents), tuple(faults), dict(left_out), tuple(skipped), guessed_encodings)


def checked(corpus: Corpus, *, strict: bool = False) -> Corpus:
    """Warn of a corpus's faults, or refuse them, and of what it lacks."""
    if corpus.faults:
        first = corpus.faults[0]
        count = "1 annotation fault" if len(corpus.faults) == 1 else f"{len(corpus.faults)} annotation faults"
        listing = "`pipeline check` lists every fault."
        if strict:
            raise PipelineError(f"{first}.\nStrict reading found {count}; {listing}")
        warn(f"{count}{_what_remains(corpus)}. The first is {first}. {listing}")
    for doubt in doubts(corpus):
        warn(doubt)
    if tell := _ON_SKIPS.get():
        tell(corpus.skipped)
    return corpus


def _what_remains(corpus: Corpus) -> str:
    if any(document.links or document.clusters for document in corpus):
        return "; the other annotation was kept"
    is_raw_text = all(document.text and "format" not in document.meta for document in corpus)
    return "" if is_raw_text else ", and not one link or cluster was read"


@contextmanager
def on_skips(tell: Callable[[Sequence[Skip]], None]) -> Iterator[None]:
    """Tell what each corpus that is read meanwhile skips, to a caller that does not see those corpora."""
    token = _ON_SKIPS.set(tell)
    try:
        yield
    finally:
        _ON_SKIPS.reset(token)


def doubts(corpus: Corpus) -> list[str]:
    """What the user should know beside the faults."""
    messages = []
    if corpus.left_out:
        messages.append(f"Left out, since a document cannot hold them: {counted(corpus.left_out)}.")
    videos = [skip for skip in corpus.unread if skip.file.lower().endswith(VIDEO_SUFFIXES)]
    if videos:
        files = name_some([f"{skip.file} ({skip.reason})" for skip in videos])
        messages.append(f"Skipped videos that gave no words: {len(videos)}. {files}.")
    others = [skip for skip in corpus.unread if not skip.file.lower().endswith(VIDEO_SUFFIXES)]
    if others:
        files = name_some([f"{skip.file} ({skip.reason})" for skip in others])
        advice = "Say what they are with --format, or move them away. `pipeline check` lists each."
        messages.append(f"Skipped files that may be documents: {len(others)}. {files}. {advice}")
    if corpus.guessed_encodings:
        files = name_some([f"{file} as {encoding}" for file, encoding in corpus.guessed_encodings.items()])
        messages.append(f"Not valid Unicode, and read by a guess: {files}. If it is wrong, give --encoding.")
    return messages
