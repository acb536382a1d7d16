"""The class that a user writes to score pairs of mentions, and what it is given."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from heads.layers.span import pooled
from heads.recipe.settings import LinkSettings


@dataclass(frozen=True, kw_only=True)
class Sizes:
    """The shapes of a `Batch`, from which a `Head` makes its layers."""

    word_width: int
    """The width of a word's vector."""
    frame_rows: int
    """How many vectors a sentence's video has, or 0 for text alone."""
    frame_width: int
    """The width of each of those, or 0 for text alone."""
    labels: tuple[str, ...]
    """What columns 1 and up of the scores stand for. A label that points both back and forward is there twice."""

    @property
    def classes(self) -> int:
        """The number of columns of the scores: no link, and each label."""
        return 1 + len(self.labels)


@dataclass(frozen=True, kw_only=True)
class Batch:
    """Some documents one after another, without padding, on the head's device. No pair joins two documents.

    A long document comes as several windows, each of which counts as a document.
    """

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
    documents: Tensor
    """[spans]: the index of its document in the batch."""
    texts: Sequence[str]
    """[spans]: the words, joined by spaces."""
    anaphors: Tensor
    """[pairs]: the later span of each candidate pair."""
    antecedents: Tensor
    """[pairs]: the earlier one."""
    frames: Tensor | None
    """[sentences, frame_rows, frame_width], or None for text alone. A sentence without video has zeros."""
    has_video: Tensor | None
    """[sentences]: where `frames` holds real vectors, or None for text alone."""

    def means(self, words: Tensor) -> Tensor:
        """[spans, width]: the mean over each span of any [words, width]."""
        if words.is_cpu:
            return pooled(words, self.starts, self.ends).vectors()
        # To list the spans' words, a GPU would have to be asked for their number, and waited for.
        positions = torch.arange(len(words), device=words.device)
        is_inside = (self.starts[:, None] <= positions) & (positions < self.ends[:, None])  # [spans, words]
        return is_inside.to(words.dtype) @ words / (self.ends - self.starts).clamp(min=1)[:, None]


class HeadSettings(LinkSettings):
    """Of a user's `Head`."""

    speaker_rules: bool = True
    """On a corpus with clusters, whether decoding keeps to who speaks, as it does for the preset `dialogue`."""


class Head(nn.Module, ABC):
    """Scores pairs of mentions. Finding the mentions, batches, dev choice, thresholds and saving are done for it.

    It is the short form of a `Resolver`. Documents never influence each other: dev scoring and prediction give it one
    at a time. Training gives it several, unless its scores for one depend on the others, as they do with attention
    over all spans. Then it is trained on one at a time too, which is slower; `Batch.documents` lets it keep them apart.
    """

    Settings: ClassVar[type[HeadSettings]] = HeadSettings
    """A nested `class Settings(Head.Settings)` adds settings or changes defaults, for `--set` and for grids."""
    task: ClassVar[str | None] = None
    """What it predicts: `"links"`, `"clusters"`, or None for whichever the corpus has."""

    def __init__(self, settings: Any, sizes: Sizes) -> None:
        super().__init__()
        self.settings = settings
        self.sizes = sizes

    @abstractmethod
    def forward(self, batch: Batch) -> Tensor:
        """Logits, [pairs, sizes.classes]: of no link, then of each label."""

    def loss(self, scores: Tensor, labels: Tensor, batch: Batch) -> Tensor:
        """One number. `labels` is [pairs], the right column of `scores`; `forward` never sees it."""
        return functional.cross_entropy(scores, labels)
