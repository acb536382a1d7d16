"""Corpora differ in wording and in annotation habits, so training can end on the documents most like the dev data."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from heads.batches import FeatureSource, whole
from heads.trainer import Stage
from storage.document import Document

_TIMES_CHANCE = 3
_RATE_FACTOR = 0.4


def like_dev(train: Sequence[Document], dev: Sequence[Document], features: FeatureSource) -> list[Document]:
    """The training documents whose mean word vector is nearer to dev's than to that of the other training documents.

    There are none if dev could be a random sample of the training data, or if all of that is equally like it.
    """
    if len(train) < 2:
        return []
    means = _mean_word_vectors(train, features)
    dev_centre = _mean_word_vectors(dev, features).mean(0)

    squared_gap = (dev_centre - means.mean(0)).square().sum()
    squared_gap_by_chance = means.var(0).sum() * (1 / len(train) + 1 / len(dev))
    if squared_gap <= _TIMES_CHANCE * squared_gap_by_chance:
        return []

    centres_of_others = (means.sum(0) - means) / (len(train) - 1)
    is_nearer = (means - dev_centre).norm(dim=1) < (means - centres_of_others).norm(dim=1)
    if is_nearer.all():
        return []
    return [document for document, nearer in zip(train, is_nearer.tolist(), strict=True) if nearer]


def as_adaptation(stage: Stage, epochs: int) -> Stage:
    """The stage for a network that is already trained. It is kept only if dev does not lose by it."""
    name = f"{stage.name}, adapted"
    return replace(stage, name=name, epochs=epochs, rate_factor=_RATE_FACTOR, reads=None, is_trained=True)


def _mean_word_vectors(documents: Sequence[Document], features: FeatureSource) -> Tensor:
    """[documents, word_width]."""
    return torch.stack([features([whole(document)]).words.float().mean(0).cpu() for document in documents])
