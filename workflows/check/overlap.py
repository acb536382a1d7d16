"""Which documents of one corpus another corpus has too."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from storage.document import Document

Likeness = Literal["video", "id", "words"]


@dataclass(frozen=True, kw_only=True)
class Shared:
    """`others` are ids in the other corpus, and `by` says what they have in common with the document `id`."""

    id: str
    others: tuple[str, ...]
    by: Likeness


def shared_documents(documents: Sequence[Document], others: Sequence[Document]) -> tuple[Shared, ...]:
    known: dict[str, list[str]] = defaultdict(list)
    for other in others:
        for key in {key for _, key in _keys(other)}:
            known[key].append(other.id)
    shared = []
    for document in documents:
        if match := next(((by, key) for by, key in _keys(document) if key in known), None):
            shared.append(Shared(id=document.id, others=tuple(dict.fromkeys(known[match[1]])), by=match[0]))
    return tuple(shared)


def _keys(document: Document) -> Iterator[tuple[Likeness, str]]:
    """A video and an id are one kind of name, as in `--exclude`. Words match whatever their case and punctuation."""
    if document.video:
        yield "video", f"name {document.video}"
    yield "id", f"name {document.id}"
    if letters := "".join(filter(str.isalnum, "".join(document.words).casefold())):
        yield "words", f"words {letters}"
