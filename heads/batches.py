"""What the heads read: a document's cached vectors, a passage at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from storage.document import Document, Sentence


@dataclass(frozen=True)
class Vectors:
    """`words` is [words, layers × width]; `frames` is [sentences, 5, width], and counts where `has_video`."""

    words: Tensor
    frames: Tensor | None = None
    has_video: Tensor | None = None

    @classmethod
    def join(cls, pieces: Sequence["Vectors"]) -> "Vectors":
        frames = [piece.frames for piece in pieces if piece.frames is not None]
        masks = [piece.has_video for piece in pieces if piece.has_video is not None]
        words = torch.cat([piece.words for piece in pieces])
        return cls(words, torch.cat(frames), torch.cat(masks)) if frames else cls(words)


VectorSource = Callable[[Document], Vectors]


@dataclass(frozen=True)
class Passage:
    """Consecutive sentences of a document, and the words `start` to `end` that they hold."""

    document: Document
    sentences: tuple[Sentence, ...]

    @property
    def start(self) -> int:
        return self.sentences[0].start

    @property
    def end(self) -> int:
        return self.sentences[-1].end

    @cached_property
    def lengths(self) -> Tensor:
        return torch.tensor([sentence.end - sentence.start for sentence in self.sentences])

    def words(self, vectors: VectorSource) -> Tensor:
        return vectors(self.document).words[self.start : self.end]

    def __len__(self) -> int:
        return self.end - self.start


def whole(document: Document) -> Passage:
    return Passage(document, document.sentences)


def passages(document: Document, words: int) -> Iterator[Passage]:
    """Cut a document at sentence ends into passages of even size, about `words` at most."""
    count = -(-len(document.words) // words)
    pieces: dict[int, list[Sentence]] = {}
    for sentence in document.sentences:
        pieces.setdefault(sentence.start * count // len(document.words), []).append(sentence)
    for sentences in pieces.values():
        yield Passage(document, tuple(sentences))


def shuffled_batches(sizes: Sequence[int], batch_size: int) -> list[list[int]]:
    """The indexes of `sizes` in a random order, grouped so that each group's sizes just reach `batch_size`."""
    batches: list[list[int]] = []
    filled = batch_size
    for index in torch.randperm(len(sizes)).tolist():
        if filled >= batch_size:
            batches.append([])
            filled = 0
        batches[-1].append(index)
        filled += sizes[index]
    return batches
