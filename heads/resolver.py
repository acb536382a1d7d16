"""What a model is: its settings, the stages that train it, and how it resolves a batch of documents."""

import random
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import torch
from torch import Tensor, nn

from heads.batches import Excerpt, FeatureSource, Vectors, batches, excerpts, whole
from heads.crossing import to_device
from heads.layers.standardising import PrincipalComponents, Standardise
from heads.settings import Settings as BaseSettings
from heads.tasks import Task
from heads.thresholds import least_shown_as
from heads.trainer import Stage
from storage.document import Document, Mention
from storage.errors import PipelineError
from storage.model_folder import Scheme

Given = Sequence[Sequence[Mention]] | None
"""For each document the mentions that `--gold-mentions` grants, or None to find them."""

_SAMPLE_WORDS = 6000
"""The principal components are learnt from this many. All of Chop and Change would keep 1% more of the variance."""
_SAMPLE_EXCERPT_WORDS = 100


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """What a `Resolver` is built for: its task, the sizes of the cached vectors, and the labels of its corpus."""

    task: Task
    """Its `name` is `links` or `clusters`."""
    scheme: Scheme
    """What was learnt of the annotation, such as its `labels`, and whether it has `nulls` and links to `steps`."""
    layer_width: int
    """The width of one layer of the text encoder."""
    layer_count: int = 1
    """How many layers are read."""
    frame_rows: int = 0
    """How many vectors a sentence's video has, or 0 for text alone."""
    frame_width: int = 0
    """The width of each of those, or 0 for text alone."""
    reduced_from: int = 0
    """If the heads read principal components, which count as one layer: the width of the cached layers together."""

    @property
    def word_width(self) -> int:
        """The width of a word's vector, which is its layers side by side."""
        return self.layer_width * self.layer_count

    def reduced_to(self, components: int) -> Self:
        """With that many principal components in place of the layers, unless it is 0 or no fewer than their width."""
        if not 0 < components < self.word_width:
            return self
        return replace(self, layer_width=components, layer_count=1, reduced_from=self.word_width)


class Resolver(nn.Module, ABC):
    """A whole model: the networks that find mentions and join them, how they are trained, and how they decode.

    Make the networks in `__init__`, and write `stages` and `resolve`. Then `--preset FILE.py:Class` trains it, and
    saving, devices, workers and grids work as for a built-in model. `Head` is the short form, for a model that only
    scores pairs.

    The `features` that its methods are given is a function from a list of `Excerpt`s to their `Vectors`. These are on
    the model's device, and each dimension has mean 0 and variance 1 over the training data.
    """

    Settings: ClassVar[type[BaseSettings]] = BaseSettings
    """A nested `class Settings(Resolver.Settings)` adds settings or changes defaults, for `--set` and for grids."""
    task: ClassVar[str | None] = None
    """What it predicts: `"links"`, `"clusters"`, or None for whichever the corpus has."""
    threshold_names: tuple[str, ...] = ()
    """The keys of `self.thresholds` that `resolve` reads. A saved model that lacks one is refused."""
    has_new_labels: bool = False
    """Whether it starts from a model that lacks some of its labels. Its links are then good before those are learnt,
    so a dev score that chooses the epoch must count the labels too."""

    def __init__(self, settings: Any, inputs: Inputs) -> None:
        super().__init__()
        self.settings = settings
        self.inputs = inputs
        self.thresholds: dict[str, float] = {}
        self.standard_words = Standardise(inputs.reduced_from or inputs.word_width)
        self.word_components = (
            PrincipalComponents(inputs.reduced_from, inputs.word_width) if inputs.reduced_from else None
        )
        self.standard_frames = Standardise(inputs.frame_width) if inputs.frame_width else None

    @abstractmethod
    def stages(
        self, train: Sequence[Document], dev: Sequence[Document], features: FeatureSource
    ) -> Iterator[Sequence[Stage]]:
        """Yield lists of `Stage`s. Those of a list may train side by side, and end before the next is asked for."""

    @abstractmethod
    def resolve(self, documents: Sequence[Document], features: FeatureSource, given: Given) -> list[Document]:
        """Return the documents with mentions, and with links or clusters. They come with words and without labels.

        With `--gold-mentions`, `given` holds the mentions of each document, and otherwise it is None. A document's
        result must not depend on the others, and the method must not change the model.
        """

    def choose_thresholds(self, dev: Sequence[Document], features: FeatureSource) -> dict[str, float]:
        """Called after training. The result is saved with the model, and becomes `self.thresholds`.

        `--threshold P` replaces the one named `link`.
        """
        return self.thresholds

    def beyond(self, documents: Sequence[Document]) -> Counter[str]:
        """Count, by name, the annotation that no weights could make this model predict. `train` reports it."""
        return Counter()

    @property
    def has_dropped_channel(self) -> bool:
        """Whether training found the visual set of no use, so that prediction need not read or compute it."""
        return False

    def carried_over(self, weights: Mapping[str, Tensor], scheme: Scheme) -> Mapping[str, Tensor]:
        """For `--init`: the weights to start from, out of those of a model that was trained for `scheme`.

        Each that has the name and the shape of one in `state_dict()` is copied, and the others stay new.
        """
        return weights

    def link_thresholds(self, probability: float) -> dict[str, float]:
        """The thresholds under which `resolve` keeps the links of at least this probability."""
        return {"link": probability}

    def with_threshold(self, probability: float) -> Self:
        """The same networks, which keep the links whose probability is shown as this or more."""
        changes = self.link_thresholds(least_shown_as(probability))
        if changes.keys().isdisjoint(self.thresholds):
            raise PipelineError(f"{type(self).__name__} has no threshold named 'link'. Leave out --threshold.")
        changed = copy(self)
        changed.thresholds = self.thresholds | changes
        return changed

    def measure(self, documents: Sequence[Document], raw: FeatureSource) -> None:
        """Learn the scale of the training vectors, and any principal components. This is called before training."""
        self.standard_words.fit(raw([whole(document)]).words for document in documents)
        if self.word_components is not None:
            sample = [self.standard_words(raw([excerpt]).words) for excerpt in _sample_of(documents)]
            self.word_components.fit(torch.cat(sample))
        if self.standard_frames is not None:
            read = (raw([whole(document)]) for document in documents)
            self.standard_frames.fit(
                vectors.frames[vectors.has_video] for vectors in read if vectors.frames is not None
            )

    def standardised(self, raw: FeatureSource) -> FeatureSource:
        """The `features` that the other methods are given."""
        return lambda excerpts: self._standardise(raw(excerpts))

    def _standardise(self, raw: Vectors) -> Vectors:
        words, frames, has_video = to_device((raw.words, raw.frames, raw.has_video), self.standard_words.mean.device)
        words = self.standard_words(words)
        if self.word_components is not None:
            words = self.word_components(words)
        if self.standard_frames is None:
            return Vectors(words, raw.lengths)
        if frames is None or has_video is None:  # A model that reads video is given none.
            steps = len(raw.lengths)
            no_frames = words.new_zeros(steps, self.inputs.frame_rows, self.inputs.frame_width)
            return Vectors(words, raw.lengths, no_frames, words.new_zeros(steps, dtype=torch.bool))
        return Vectors(words, raw.lengths, self.standard_frames(frames), has_video)


def _sample_of(documents: Sequence[Document]) -> list[Excerpt]:
    """About `_SAMPLE_WORDS` words from all over the documents."""
    pieces = [excerpt for document in documents for excerpt in excerpts(document, _SAMPLE_EXCERPT_WORDS)]
    random.Random(0).shuffle(pieces)
    first_batch = batches([len(excerpt) for excerpt in pieces], _SAMPLE_WORDS)[0]
    return [pieces[index] for index in first_batch]


@dataclass(frozen=True)
class PairLoss:
    """An excerpt's summed loss, and for each of its pairs the anaphor, the score and whether it is a true link."""

    loss: Tensor
    anaphors: Tensor
    scores: Tensor
    true: Tensor


class TunesEncoder(Resolver):
    """A model that can pass its whole loss down to a trainable encoder, for `finetune --objective task`."""

    @abstractmethod
    def examples(self, document: Document) -> Sequence[Excerpt]:
        """The excerpts that `joint_loss` takes."""

    @abstractmethod
    def joint_loss(self, excerpt: Excerpt, vectors: Vectors) -> PairLoss:
        """The loss of finding the mentions among all spans, and of linking the gold ones."""
