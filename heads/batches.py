"""The feature seam: heads ask a `FeatureSource` for the vectors of a batch of excerpts."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import torch
from torch import Tensor

from storage.document import Document, Sentence


@dataclass(frozen=True)
class Excerpt:
    """Consecutive sentences of a document, and the words `start` to `end` that they hold."""

    document: Document
    sentences: tuple[Sentence, ...]

    @property
    def start(self) -> int:
        return self.sentences[0].start

    @property
    def end(self) -> int:
        return self.sentences[-1].end

    @property
    def steps(self) -> slice:
        """Its place among the document's sentences."""
        first = self.document.sentence_index(self.start)
        return slice(first, first + len(self.sentences))

    @cached_property
    def lengths(self) -> Tensor:
        return torch.tensor([sentence.end - sentence.start for sentence in self.sentences])

    def __len__(self) -> int:
        return self.end - self.start


@dataclass(frozen=True)
class Vectors:
    """Excerpts one after another, with no padding, since most of a head's work is per word or span.

    `words` is [words, layers × width] and `lengths` is the words of each sentence, which stays on the CPU.
    `frames` is [sentences, rows, width], and counts where `has_video`.
    """

    words: Tensor
    lengths: Tensor
    frames: Tensor | None = None
    has_video: Tensor | None = None

    @classmethod
    def join(cls, pieces: Sequence["Vectors"]) -> "Vectors":
        if len(pieces) == 1:
            return pieces[0]
        words, lengths = torch.cat([each.words for each in pieces]), torch.cat([each.lengths for each in pieces])
        frames = [piece.frames for piece in pieces if piece.frames is not None]
        masks = [piece.has_video for piece in pieces if piece.has_video is not None]
        return cls(words, lengths, torch.cat(frames), torch.cat(masks)) if frames else cls(words, lengths)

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
    """Keeps the first of `documents` that fit in `room` bytes. Evicting would gain nothing: each epoch reads all."""

    def __init__(self, source: FeatureSource, documents: Iterable[Document], room: float = torch.inf) -> None:
        self._source = source
        self._kept: dict[int, tuple[Document, Vectors]] = {}
        for document in documents:
            vectors = source([whole(document)])
            room -= vectors.words.nbytes + (0 if vectors.frames is None else vectors.frames.nbytes)
            if room < 0:
                break
            self._kept[id(document)] = document, vectors  # Holding the document keeps its id from being reused.

    def __call__(self, excerpts: Sequence[Excerpt]) -> Vectors:
        kept = ((excerpt, self._kept.get(id(excerpt.document))) for excerpt in excerpts)
        return Vectors.join([held[1].part(excerpt) if held else self._source([excerpt]) for excerpt, held in kept])


def whole(document: Document) -> Excerpt:
    return Excerpt(document, document.sentences)


def excerpts(document: Document, words: int) -> Iterator[Excerpt]:
    """Cut a document at sentence ends into excerpts of even size, about `words` at most."""
    count = -(-len(document.words) // words)
    pieces: dict[int, list[Sentence]] = {}
    for sentence in document.sentences:
        pieces.setdefault(sentence.start * count // len(document.words), []).append(sentence)
    for sentences in pieces.values():
        yield Excerpt(document, tuple(sentences))


def batches(sizes: Sequence[int], batch_size: int, order: Iterable[int] | None = None) -> list[list[int]]:
    """The indexes of `sizes`, in `order` if given, grouped so that each group's sizes just reach `batch_size`."""
    groups: list[list[int]] = []
    filled = batch_size
    for index in range(len(sizes)) if order is None else order:
        if filled >= batch_size:
            groups.append([])
            filled = 0
        groups[-1].append(index)
        filled += sizes[index]
    return groups
