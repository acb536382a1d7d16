"""Corpora differ in wording and in annotation habits, so training can end on the documents most like the dev data."""

from collections.abc import Sequence
from dataclasses import replace

import torch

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
    means, dev_means = (
        torch.stack([features([whole(d)]).words.float().mean(0).cpu() for d in part]) for part in (train, dev)
    )
    centre = dev_means.mean(0)
    squared_gap_by_chance = means.var(0).sum() * (1 / len(train) + 1 / len(dev))
    if (centre - means.mean(0)).square().sum() <= _TIMES_CHANCE * squared_gap_by_chance:
        return []
    others = (means.sum(0) - means) / (len(train) - 1)
    nearer = (means - centre).norm(dim=1) < (means - others).norm(dim=1)
    return [] if nearer.all() else [document for document, near in zip(train, nearer.tolist(), strict=True) if near]


def as_adaptation(stage: Stage, epochs: int) -> Stage:
    """The stage for a network that is already trained."""
    name = f"{stage.name}, adapted"
    return replace(stage, name=name, epochs=epochs, rate_factor=_RATE_FACTOR, reads=None, is_trained=True)
