"""The documents that were read, with an account of all else that their files held."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import overload

from storage.document import Document
from storage.errors import PipelineError, counted, name_some, warn
from storage.formats.textfile import Fault, Skip

_ON_SKIPS: ContextVar[Callable[[Sequence[Skip]], None] | None] = ContextVar("on_skips", default=None)


@dataclass(frozen=True, repr=False, eq=False)
class Corpus(Sequence[Document]):
    """Documents, with the faults that were found in their files. It equals any sequence of the same documents.

    `left_out` counts, by name, what the files hold and a document cannot, such as brat's events. `skipped` has each
    file and line that was not used. `guessed_encodings` gives the code page of each file that is not Unicode.
    """

    documents: tuple[Document, ...]
    faults: tuple[Fault, ...] = ()
    left_out: Mapping[str, int] = field(default_factory=dict)
    skipped: tuple[Skip, ...] = ()
    guessed_encodings: Mapping[str, str] = field(default_factory=dict)

    @property
    def unread(self) -> list[Skip]:
        """The skipped files that may be documents."""
        return [each for each in self.skipped if each.may_be_document]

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
    parts = list(parts)
    return Corpus(
        tuple(document for part in parts for document in part.documents),
        tuple(fault for part in parts for fault in part.faults),
        dict(sum((Counter(part.left_out) for part in parts), Counter())),
        tuple(skip for part in parts for skip in part.skipped),
        {file: encoding for part in parts for file, encoding in part.guessed_encodings.items()},
    )


def checked(corpus: Corpus, *, strict: bool = False) -> Corpus:
    """Warn of a corpus's faults, or refuse them, and of what it lacks."""
    if faults := corpus.faults:
        count = f"{len(faults)} annotation fault{'s' * (len(faults) > 1)}"
        listing = "`pipeline check` lists every fault."
        if strict:
            raise PipelineError(f"{faults[0]}.\nStrict reading found {count}; {listing}")
        warn(f"{count}{_what_remains(corpus)}. The first is {faults[0]}. {listing}")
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
    messages = [f"Left out, since a document cannot hold them: {counted(corpus.left_out)}."] * bool(corpus.left_out)
    if unread := corpus.unread:
        files = name_some([f"{each.file} ({each.reason})" for each in unread])
        advice = "Say what they are with --format, or move them away. `pipeline check` lists each."
        messages.append(f"Skipped files that may be documents: {len(unread)}. {files}. {advice}")
    if guessed := [f"{file} as {encoding}" for file, encoding in corpus.guessed_encodings.items()]:
        messages.append(
            f"Not valid Unicode, and read by a guess: {name_some(guessed)}. If it is wrong, give --encoding."
        )
    return messages
