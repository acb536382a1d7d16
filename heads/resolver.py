"""The head seam: a model's settings, the stages that train it, and how it resolves a batch of documents."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import Self

import torch
from torch import Tensor, nn

from heads.batches import Excerpt, FeatureSource, Vectors, whole
from heads.layers.standardise import Standardise
from heads.settings import Settings
from heads.tasks import Task
from heads.trainer import Stage
from storage.document import Document, Mention
from storage.model_folder import Scheme

Given = Sequence[Sequence[Mention]] | None
"""For each document the mentions that `--gold-mentions` grants, or None to find them."""


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """What a model is built for. A word is `layer_count` vectors side by side; `frame_width` is 0 for text alone."""

    task: Task
    layer_width: int
    layer_count: int = 1
    frame_rows: int = 0
    frame_width: int = 0
    scheme: Scheme = field(default_factory=Scheme)

    @property
    def word_width(self) -> int:
        return self.layer_width * self.layer_count


@dataclass(frozen=True)
class PairLoss:
    """An excerpt's summed loss, and for each of its pairs the anaphor, the score and whether it is a true link."""

    loss: Tensor
    anaphors: Tensor
    scores: Tensor
    true: Tensor


class Resolver(nn.Module, ABC):
    """All the networks of one model. Each `features` that its methods take is a result of `standardised`."""

    threshold_names: tuple[str, ...] = ("mention", "link")
    """The thresholds that `resolve` reads."""

    def __init__(self, settings: Settings, inputs: Inputs) -> None:
        super().__init__()
        self.settings, self.inputs = settings, inputs
        self.thresholds: dict[str, float] = {}
        self.standard_words = Standardise(inputs.word_width)
        self.standard_frames = Standardise(inputs.frame_width) if inputs.frame_width else None

    def with_threshold(self, probability: float) -> Self:
        """The same networks, which keep the links of at least this probability."""
        changed = copy(self)
        changed.thresholds = self.thresholds | self.link_thresholds(probability)
        return changed

    def link_thresholds(self, probability: float) -> dict[str, float]:
        return {"link": probability, "link_of_gold_mentions": probability}

    def measure(self, documents: Sequence[Document], raw: FeatureSource) -> None:
        """Learn the scale of the training vectors."""
        self.standard_words.fit(raw([whole(document)]).words for document in documents)
        if self.standard_frames is not None:
            read = (raw([whole(document)]) for document in documents)
            self.standard_frames.fit(each.frames[each.has_video] for each in read if each.frames is not None)

    def standardised(self, raw: FeatureSource) -> FeatureSource:
        """The vectors at the scale of the training data, on the model's device. Absent video is all masked."""

        def features(excerpts: Sequence[Excerpt]) -> Vectors:
            vectors, device = raw(excerpts), self.standard_words.mean.device
            words, steps = self.standard_words(vectors.words.to(device)), len(vectors.lengths)
            if self.standard_frames is None:
                return Vectors(words, vectors.lengths)
            if vectors.frames is None or vectors.has_video is None:
                frames = words.new_zeros(steps, self.inputs.frame_rows, self.inputs.frame_width)
                return Vectors(words, vectors.lengths, frames, words.new_zeros(steps, dtype=torch.bool))
            frames = self.standard_frames(vectors.frames.to(device))
            return Vectors(words, vectors.lengths, frames, vectors.has_video.to(device))

        return features

    @abstractmethod
    def beyond(self, documents: Sequence[Document]) -> Counter[str]:
        """Count, by name, the annotation that no weights could make this model predict."""

    @abstractmethod
    def stages(
        self, train: Sequence[Document], dev: Sequence[Document], features: FeatureSource
    ) -> Iterator[Sequence[Stage]]:
        """Groups of networks that do not depend on each other. Each group is trained before the next is asked for."""

    @abstractmethod
    def choose_thresholds(self, dev: Sequence[Document], features: FeatureSource) -> dict[str, float]: ...

    @abstractmethod
    def resolve(self, documents: Sequence[Document], features: FeatureSource, given: Given) -> list[Document]:
        """Annotate documents that have words and carry no labels."""


class TunesEncoder(Resolver):
    """A model that can pass its whole loss down to a trainable encoder."""

    @abstractmethod
    def examples(self, document: Document) -> Sequence[Excerpt]: ...

    @abstractmethod
    def joint_loss(self, excerpt: Excerpt, vectors: Vectors) -> PairLoss:
        """The loss of finding the mentions among all spans, and of linking the gold ones."""
