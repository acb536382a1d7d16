"""The class that a user writes, and what it is given. docs/extending.md has an example."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from torch import Tensor, nn
from torch.nn import functional

from heads.layers.span import pooled
from heads.settings import HeadSettings


@dataclass(frozen=True, kw_only=True)
class Sizes:
    """The shapes of a `Batch`. `frame_rows` and `frame_width` are 0 for text alone."""

    word_width: int
    frame_rows: int
    frame_width: int
    labels: tuple[str, ...]
    """What columns 1 and up of the scores stand for. A label that points both back and forward is there twice."""

    @property
    def classes(self) -> int:
        return 1 + len(self.labels)


@dataclass(frozen=True, kw_only=True)
class Batch:
    """Some documents one after another, without padding, on the head's device. No pair joins two documents."""

    words: Tensor
    """[words, word_width]: the chosen layers side by side, each dimension with mean 0 and variance 1 in training."""
    starts: Tensor
    """[spans]: the first word of each mention, and of each sentence as a whole step."""
    ends: Tensor
    """[spans]: one past the last word."""
    kinds: Tensor
    """[spans]: 0 for a phrase, 1 for a step, 2 for a null."""
    sentences: Tensor
    """[spans]: the sentence, counted through the batch."""
    texts: Sequence[str]
    """[spans]: the words, joined by spaces."""
    anaphors: Tensor
    """[pairs]: the later span of each candidate pair."""
    antecedents: Tensor
    """[pairs]: the earlier one."""
    frames: Tensor | None
    """[sentences, frame_rows, frame_width], or None for text alone. A sentence without video has zeros."""
    has_video: Tensor | None
    """[sentences]."""

    def means(self, words: Tensor) -> Tensor:
        """[spans, width]: the mean over each span of any [words, width]."""
        return pooled(words, self.starts.cpu(), self.ends.cpu()).vectors()


class Head(nn.Module, ABC):
    """Scores pairs of mentions. Finding the mentions, batches, dev choice, thresholds and saving are done for it.

    A nested `class Settings(Head.Settings)` adds settings, or changes defaults, for `--set` and the axes of a grid.
    """

    Settings: ClassVar[type[HeadSettings]] = HeadSettings

    def __init__(self, settings: Any, sizes: Sizes) -> None:
        super().__init__()
        self.settings, self.sizes = settings, sizes

    @abstractmethod
    def forward(self, batch: Batch) -> Tensor:
        """Logits, [pairs, sizes.classes]: of no link, then of each label."""

    def loss(self, scores: Tensor, labels: Tensor, batch: Batch) -> Tensor:
        """One number. `labels` is [pairs], the right column of `scores`; `forward` never sees it."""
        return functional.cross_entropy(scores, labels)
