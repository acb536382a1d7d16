"""From cached word vectors to the ones that a head reads."""

from typing import cast

import torch
from torch import Tensor, nn

from heads.batches import Vectors
from heads.layers.feed_forward import Dropout
from heads.layers.products import narrowed, product
from heads.settings import SpanSettings


class WordLayer(nn.Module):
    """Dropout, then optionally a projection and residual convolutions that stop at sentence ends.

    With neither, the vectors stay constants, and no gradient is computed for them. With several `mixed_layers`, the
    input is that many encoder layers side by side, and their mean comes first.
    """

    mix: Tensor | None
    """[mixed_layers]: the logits of the layers' shares in that mean. They are saved, and start out equal."""

    def __init__(self, input_width: int, settings: SpanSettings, *, mixed_layers: int = 1) -> None:
        super().__init__()
        mixed_width = input_width // mixed_layers
        self.register_buffer("mix", torch.zeros(mixed_layers) if mixed_layers > 1 else None)
        self.width = settings.word_width or mixed_width
        self.input_dropout = Dropout(settings.word_dropout)
        self.dropout = Dropout(settings.dropout)
        self.projection = nn.Linear(mixed_width, self.width) if settings.word_width else None
        self.context = nn.ModuleList(nn.Linear(3 * self.width, self.width) for _ in range(settings.context_layers))

    def forward(self, vectors: Vectors) -> Tensor:
        """[words, width]."""
        words = vectors.words
        if self.mix is not None:
            words = _mean_of_layers(words, self.mix)
        if self.projection is None:
            words = self.input_dropout(words)
        else:
            words = self.dropout(_linear(self.projection, self.input_dropout(narrowed(words))))
        for convolution in self.context:
            assert isinstance(convolution, nn.Linear)
            context = _linear(convolution, _with_neighbours(words, vectors.lengths))
            words = words + self.dropout(context.relu())
        return cast(Tensor, words)


def _mean_of_layers(words: Tensor, logits: Tensor) -> Tensor:
    """[words, layers × width] to [words, width]."""
    layers = words.chunk(len(logits), dim=1)
    shares = logits.softmax(0).unbind()
    mean = layers[0] * shares[0]
    for layer, share in zip(layers[1:], shares[1:], strict=True):
        mean.addcmul_(layer, share)
    return mean


def _with_neighbours(words: Tensor, lengths: Tensor) -> Tensor:
    """[words, 3 × width]: the word before, the word and the word after, with zeros beyond its sentence."""
    last_words = lengths.cumsum(0) - 1
    has_next = lengths.new_ones(len(words), 1).index_fill_(0, last_words, 0).to(words)
    before = (words * has_next).roll(1, 0)
    after = words.roll(-1, 0) * has_next
    return torch.cat([before, words, after], dim=1)


def _linear(layer: nn.Linear, rows: Tensor) -> Tensor:
    return product(rows, layer.weight.T) + layer.bias
