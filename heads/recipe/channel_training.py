"""Train the second channel on top of finished link heads, and judge whether dev gains by it."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from heads.batches import Excerpt, FeatureSource
from heads.crossing import device_of, to_cpu, to_device
from heads.layers.span import rows_of
from heads.recipe.channel import FrameAttention
from heads.recipe.examples import Example
from heads.recipe.network import LinkHead
from heads.recipe.settings import RecipeSettings
from heads.trainer import Stage

_LEAST_STANDARD_ERRORS = 2
"""The best of many epochs gains a little on dev even from noise, so a smaller gain is taken for luck."""


@dataclass(frozen=True)
class TextReading:
    """The choices of some windows, with the link heads' mean `scores` from text alone: [choices, 1 + classes]."""

    excerpts: Sequence[Excerpt]
    example: Example
    scores: Tensor

    @classmethod
    @torch.no_grad()
    def of(
        cls, heads: Sequence[LinkHead], excerpts: Sequence[Excerpt], example: Example, features: FeatureSource
    ) -> "TextReading":
        vectors = features(excerpts)
        by_head = [head.eval().score(vectors, example.layout, example.choices) for head in heads]
        return cls(excerpts, example, torch.stack(by_head).mean(0).float())

    @classmethod
    def join(cls, readings: Sequence["TextReading"]) -> "TextReading":
        return cls(
            excerpts=[excerpt for reading in readings for excerpt in reading.excerpts],
            example=Example.join([reading.example for reading in readings]),
            scores=torch.cat([reading.scores for reading in readings]),
        )

    def scores_with(self, channel: FrameAttention, features: FeatureSource) -> Tensor:
        vectors, layout = to_device((features(self.excerpts), self.example.layout), device_of(channel))
        added = to_cpu(channel(vectors, layout))  # [pairs, 1 + classes]
        return self.scores + rows_of(added, self.example.choices.pairs)


def channel_stage(
    channel: FrameAttention,
    train: Sequence[TextReading],
    dev: Sequence[TextReading],
    features: FeatureSource,
    settings: RecipeSettings,
) -> Stage:
    """The link heads stay as they are, so their scores are computed once, and the channel learns what they miss."""

    def loss(indexes: Sequence[int]) -> Tensor:
        batch = TextReading.join([train[index] for index in indexes])
        return batch.example.loss(batch.scores_with(channel, features)) / settings.batch_words

    def f1_after_gold_links() -> float:
        counts = torch.tensor([reading.example.count_links(reading.scores_with(channel, features)) for reading in dev])
        right, chosen, gold = counts.sum(0).tolist()
        return float(2 * right / max(chosen + gold, 1))

    return Stage(
        name="second channel",
        network=channel,
        sizes=[sum(map(len, reading.excerpts)) for reading in train],
        loss=loss,
        dev_score=f1_after_gold_links,
        epochs=settings.epochs,
        is_trained=True,  # With its gates shut it is the text model, which an epoch has to match.
    )


def gains_on_dev(channel: FrameAttention, dev: Sequence[TextReading], features: FeatureSource) -> bool:
    """A paired test of the squared error of each gold choice's probability, which varies less than F1 does."""
    by_reading = []
    for reading in dev:
        error_without = 1 - reading.example.gold_probabilities(reading.scores)
        error_with = 1 - reading.example.gold_probabilities(reading.scores_with(channel, features))
        by_reading.append(error_without.square() - error_with.square())
    gains = torch.cat(by_reading)  # [rounds]
    if len(gains) < 2:
        return False
    standard_error = gains.std() / len(gains) ** 0.5
    return bool(gains.mean() > _LEAST_STANDARD_ERRORS * standard_error)
