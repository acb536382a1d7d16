"""When two documents are the same: if their video is, or their words are.

Splits, `--exclude`, `check --against` and the records of what a model has seen all go by this one notion.
An id alone says little, since two corpora may both have a document "1". It counts where it names a video, as in a
format that has no place for one, and where the two documents also begin alike, as corrected versions of one do.

Only a cache knows that two ids stand for one video. Whoever has a cache at hand passes that on as `contents`.
"""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType

from storage.digests import digest_json
from storage.document import Document

SEEN_BY = "seen_by"
"""In a predicted document's `source`: a list of those that saw it in training, of "model" and "encoder"."""

WORDS_PREFIX = "words:"
"""Begins the key that is a fingerprint of a document's words."""

VIDEO_PREFIX = "video:"
"""Begins a key that is a digest of a video's content."""

VideoContents = Mapping[str, Sequence[str]]
"""For each video id, the digests by which its content is known."""

UNKNOWN_CONTENTS: VideoContents = MappingProxyType({})

_OPENING_LETTERS = 40


def keys_of(document: Document, contents: VideoContents = UNKNOWN_CONTENTS) -> list[str]:
    """A document's name, the digests of its video, and last the fingerprint of its words.

    Documents that share a key are the same. Saved models and encoders hold these keys, so they must never change.
    """
    of_video = _content_keys(document.group, contents)
    letters = _letters(document)
    if not letters:
        return [document.group, *of_video]
    name = document.video or f"{document.id}#{digest_json(letters[:_OPENING_LETTERS])[:8]}"
    return [name, *of_video, _fingerprint(letters)]


def fingerprint_of(document: Document) -> str:
    """What documents of the same words share. One without letters has only its video or id to go by."""
    letters = _letters(document)
    return _fingerprint(letters) if letters else document.group


def _fingerprint(letters: str) -> str:
    return WORDS_PREFIX + digest_json(letters)[:16]


def _content_keys(video: str, contents: VideoContents) -> list[str]:
    return [VIDEO_PREFIX + digest[:16] for digest in contents.get(video, ())]


def _letters(document: Document) -> str:
    """The letters and digits alone, so that case, accents, punctuation and the cuts between words hide no copy."""
    text = unicodedata.normalize("NFKD", "".join(document.words)).casefold()
    return "".join(filter(str.isalnum, text))


def record_of(documents: Iterable[Document], contents: VideoContents = UNKNOWN_CONTENTS) -> tuple[str, ...]:
    """What a model or an encoder keeps of the documents that it has seen, to know them and their copies again."""
    return tuple(sorted({key for document in documents for key in keys_of(document, contents)}))


class Seen:
    """Answers `document in seen` from a record that `record_of` made, or from a list of videos and ids."""

    def __init__(self, record: Iterable[str], contents: VideoContents = UNKNOWN_CONTENTS) -> None:
        self._contents = contents
        self._keys = set(record)
        # An encoder is tuned without a cache, so its record has only the ids of its videos.
        self._keys |= {key for name in self._keys.intersection(contents) for key in _content_keys(name, contents)}
        self._has_fingerprints = any(key.startswith(WORDS_PREFIX) for key in self._keys)

    def __contains__(self, document: Document) -> bool:
        if not self._keys:
            return False
        # An id may name the video of a document that has none, and is all that a list of names has to go by.
        if document.id in self._keys and not (document.video and self._has_fingerprints):
            return True
        return not self._keys.isdisjoint(keys_of(document, self._contents))


def families(documents: Sequence[Document], contents: VideoContents = UNKNOWN_CONTENTS) -> list[str]:
    """For each document, a name that it shares with all that are the same as it, directly or through others.

    A recipe, its translation and a copy of that translation are one family. Its name is the least of its keys.
    """
    keys = [keys_of(document, contents) for document in documents]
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


def same_as(
    originals: Sequence[Document], *, among: Sequence[Document], contents: VideoContents = UNKNOWN_CONTENTS
) -> Seen:
    """Holds `originals`, and each document `among` the others that is of one family with one of them."""
    if not originals:
        return Seen(())
    documents = [*originals, *among]
    names = families(documents, contents)
    taken = set(names[: len(originals)])
    related = [document for document, family in zip(documents, names, strict=True) if family in taken]
    return Seen(record_of(related, contents), contents)


def without(
    documents: Sequence[Document], others: Sequence[Document], contents: VideoContents = UNKNOWN_CONTENTS
) -> list[Document]:
    """The documents that are not the same as any of `others`."""
    unwanted = same_as(others, among=documents, contents=contents)
    return [document for document in documents if document not in unwanted]


def seen_among(documents: Sequence[Document], record: Iterable[str], contents: VideoContents) -> list[Document]:
    """Those that a record holds, with their copies and translations."""
    seen = Seen(record, contents)
    known = same_as([document for document in documents if document in seen], among=documents, contents=contents)
    return [document for document in documents if document in known]
