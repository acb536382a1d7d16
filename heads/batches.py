"""How a head gets its input: it asks a `FeatureSource` for the `Vectors` of a batch of `Excerpt`s."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Protocol

import torch
from torch import Tensor

from storage.document import Document, Sentence


@dataclass(frozen=True)
class Excerpt:
    """Consecutive sentences of a document. `Excerpt(document, document.sentences)` is all of it.

    The first and the last may be parts of sentences. Its `len` is the number of its words.
    """

    document: Document
    sentences: tuple[Sentence, ...]

    @property
    def start(self) -> int:
        """The index of its first word in the document."""
        return self.sentences[0].start

    @property
    def end(self) -> int:
        """One past its last word."""
        return self.sentences[-1].end

    @property
    def words(self) -> tuple[str, ...]:
        """Its part of the document's words."""
        return self.document.words[self.start : self.end]

    @property
    def steps(self) -> slice:
        """Its place among the document's sentences."""
        first = self.document.sentence_index(self.start)
        return slice(first, first + len(self.sentences))

    @cached_property
    def lengths(self) -> Tensor:
        """[sentences]: the number of words in each."""
        return torch.tensor([sentence.end - sentence.start for sentence in self.sentences])

    def __len__(self) -> int:
        return self.end - self.start


@dataclass(frozen=True)
class Vectors:
    """The cached vectors of some excerpts, one excerpt after another and without padding."""

    words: Tensor
    """[words, word_width]: the chosen layers side by side."""
    lengths: Tensor
    """[sentences]: the number of words in each. It stays on the CPU."""
    frames: Tensor | None = None
    """[sentences, frame_rows, frame_width], or None for text alone."""
    has_video: Tensor | None = None
    """[sentences]: where `frames` holds real vectors."""

    @classmethod
    def join(cls, pieces: Sequence["Vectors"]) -> "Vectors":
        """Several as one, in their order."""
        if len(pieces) == 1:
            return pieces[0]
        words = torch.cat([piece.words for piece in pieces])
        lengths = torch.cat([piece.lengths for piece in pieces])
        frames = [piece.frames for piece in pieces if piece.frames is not None]
        has_video = [piece.has_video for piece in pieces if piece.has_video is not None]
        if not frames:
            return cls(words, lengths)
        return cls(words, lengths, torch.cat(frames), torch.cat(has_video))

    def part(self, excerpt: Excerpt) -> "Vectors":
        """An excerpt's share of its whole document's vectors."""
        words = self.words[excerpt.start : excerpt.end]
        if self.frames is None or self.has_video is None:
            return Vectors(words, excerpt.lengths)
        return Vectors(words, excerpt.lengths, self.frames[excerpt.steps], self.has_video[excerpt.steps])


class FeatureSource(Protocol):
    """The cache, or an encoder that runs on request. It may be called from several threads."""

    def __call__(self, excerpts: Sequence[Excerpt], /) -> Vectors: ...


class InMemory:
    """A `FeatureSource` that keeps the first of `documents` that fit in `room` bytes, and asks `source` for the rest.

    Evicting would gain nothing, since each epoch reads all.
    """

    def __init__(self, source: FeatureSource, documents: Iterable[Document], room: float = math.inf) -> None:
        self._source = source
        self._kept: dict[int, tuple[Document, Vectors]] = {}
        for document in documents:
            vectors = source([whole(document)])
            room -= vectors.words.nbytes
            if vectors.frames is not None:
                room -= vectors.frames.nbytes
            if room < 0:
                break
            self._kept[id(document)] = document, vectors  # Holding the document keeps its id from being reused.

    @classmethod
    def read_at_once(cls, source: FeatureSource, documents: Sequence[Document]) -> "InMemory":
        """Keeps all the documents, and asks `source` for them in one call."""
        in_memory = cls(source, ())
        if documents:
            wholes = [whole(document) for document in documents]
            for document, vectors in zip(documents, _split(source(wholes), wholes), strict=True):
                in_memory._kept[id(document)] = document, vectors
        return in_memory

    def __call__(self, excerpts: Sequence[Excerpt]) -> Vectors:
        if not any(id(excerpt.document) in self._kept for excerpt in excerpts):
            return self._source(excerpts)
        return Vectors.join([self._read(excerpt) for excerpt in excerpts])

    def _read(self, excerpt: Excerpt) -> Vectors:
        if id(excerpt.document) not in self._kept:
            return self._source([excerpt])
        _, vectors = self._kept[id(excerpt.document)]
        return vectors.part(excerpt)


def _split(vectors: Vectors, excerpts: Sequence[Excerpt]) -> list[Vectors]:
    """The vectors of these excerpts, apart for each."""
    step_counts = [len(excerpt.sentences) for excerpt in excerpts]
    columns = [vectors.words.split([len(excerpt) for excerpt in excerpts]), vectors.lengths.split(step_counts)]
    if vectors.frames is not None and vectors.has_video is not None:
        columns += [vectors.frames.split(step_counts), vectors.has_video.split(step_counts)]
    return list(map(Vectors, *columns))


def whole(document: Document) -> Excerpt:
    return Excerpt(document, document.sentences)


def excerpts(document: Document, words: int) -> list[Excerpt]:
    """Cut a document at sentence ends into excerpts of even size, about `words` at most."""
    count = math.ceil(len(document.words) / words)
    by_excerpt: dict[int, list[Sentence]] = {}
    for sentence in document.sentences:
        number = sentence.start * count // len(document.words)
        by_excerpt.setdefault(number, []).append(sentence)
    return [Excerpt(document, tuple(sentences)) for sentences in by_excerpt.values()]


def batches(sizes: Sequence[int], batch_size: int, order: Iterable[int] | None = None) -> list[list[int]]:
    """The indexes of `sizes`, in `order` if given, grouped so that each group's sizes just reach `batch_size`."""
    if order is None:
        order = range(len(sizes))
    groups: list[list[int]] = []
    filled = 0
    for index in order:
        if not groups or filled >= batch_size:
            groups.append([])
            filled = 0
        groups[-1].append(index)
        filled += sizes[index]
    return groups


def offsets_of(sizes: Iterable[int]) -> list[int]:
    """Where each piece begins when pieces of these sizes are joined: [2, 3, 1] gives [0, 2, 5]."""
    return list(accumulate(sizes, initial=0))[:-1]


def join_indexes(indexes: Sequence[Tensor], table_sizes: Iterable[int]) -> Tensor:
    """Indexes into several tables as indexes into the joined table. They are joined along their last dimension."""
    shifted = [own + offset for own, offset in zip(indexes, offsets_of(table_sizes), strict=True)]
    return torch.cat(shifted, dim=-1)
