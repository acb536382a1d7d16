"""When two documents are the same: if their video is, or their words are.

Splits, `--exclude`, `check --against` and the records of what a model has seen all go by this one notion.
An id alone says little, since two corpora may both have a document "1". It counts where it names a video, as in a
format that has no place for one, and where the two documents also begin alike, as corrected versions of one do.
"""

import unicodedata
from collections.abc import Iterable, Sequence

from storage.digests import digest_json
from storage.document import Document

SEEN_BY = "seen_by"
"""In a predicted document's `source`: a list of those that saw it in training, of "model" and "encoder"."""

WORDS_PREFIX = "words:"
"""Begins the key that is a fingerprint of a document's words."""

_OPENING_LETTERS = 40


def keys_of(document: Document) -> list[str]:
    """A document's name, and then the fingerprint of its words. Documents that share a key are the same.

    Saved models and encoders hold these keys, so they must never change.
    """
    letters = _letters(document)
    if not letters:
        return [document.group]
    name = document.video or f"{document.id}#{digest_json(letters[:_OPENING_LETTERS])[:8]}"
    return [name, WORDS_PREFIX + digest_json(letters)[:16]]


def _letters(document: Document) -> str:
    """The letters and digits alone, so that case, accents, punctuation and the cuts between words hide no copy."""
    text = unicodedata.normalize("NFKD", "".join(document.words)).casefold()
    return "".join(filter(str.isalnum, text))


def record_of(documents: Iterable[Document]) -> tuple[str, ...]:
    """What a model or an encoder keeps of the documents that it has seen, to know them and their copies again."""
    return tuple(sorted({key for document in documents for key in keys_of(document)}))


class Seen:
    """Answers `document in seen` from a record that `record_of` made, or from a list of videos and ids."""

    def __init__(self, record: Iterable[str]) -> None:
        self._keys = frozenset(record)
        self._has_fingerprints = any(key.startswith(WORDS_PREFIX) for key in self._keys)

    def __contains__(self, document: Document) -> bool:
        if not self._keys:
            return False
        # An id may name the video of a document that has none, and is all that a list of names has to go by.
        if document.id in self._keys and not (document.video and self._has_fingerprints):
            return True
        return not self._keys.isdisjoint(keys_of(document))


def families(documents: Sequence[Document]) -> list[str]:
    """For each document, a name that it shares with all that are the same as it, directly or through others.

    A recipe, its translation and a copy of that translation are one family. Its name is the least of its keys.
    """
    keys = [keys_of(document) for document in documents]
    parents = {key: key for own in keys for key in own}

    def root(key: str) -> str:
        while parents[key] != key:
            parents[key] = parents[parents[key]]
            key = parents[key]
        return key

    for document, own in zip(documents, keys, strict=True):
        id_names_a_video = not document.video and document.id in parents
        roots = {root(key) for key in ([*own, document.id] if id_names_a_video else own)}
        least = min(roots)
        for key in roots:
            parents[key] = least
    return [root(own[0]) for own in keys]


def same_as(originals: Sequence[Document], *, among: Sequence[Document]) -> Seen:
    """Holds `originals`, and each document `among` the others that is of one family with one of them."""
    if not originals:
        return Seen(())
    documents = [*originals, *among]
    names = families(documents)
    taken = set(names[: len(originals)])
    return Seen(record_of(document for document, family in zip(documents, names, strict=True) if family in taken))


def without(documents: Sequence[Document], others: Sequence[Document]) -> list[Document]:
    """The documents that are not the same as any of `others`."""
    unwanted = same_as(others, among=documents)
    return [document for document in documents if document not in unwanted]


def seen_among(documents: Sequence[Document], record: Iterable[str]) -> list[Document]:
    """Those that a record holds, with their copies and translations."""
    seen = Seen(record)
    known = same_as([document for document in documents if document in seen], among=documents)
    return [document for document in documents if document in known]
