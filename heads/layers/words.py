"""From cached word vectors to the ones that a head reads."""

import torch
from torch import Tensor, nn

from heads.batches import Vectors
from heads.layers.feed_forward import Dropout
from heads.precision import narrowed, product
from heads.settings import Settings


class WordEncoder(nn.Module):
    """Dropout, then optionally a projection and residual convolutions that stop at sentence ends.

    With neither, the vectors stay constants, and no gradient is computed for them. With several `mixed_layers`, the
    input is that many layers side by side, and their mean comes first. Only models of format 1 weight that mean.
    """

    mix: Tensor | None

    def __init__(self, input_width: int, settings: Settings, *, mixed_layers: int = 1) -> None:
        super().__init__()
        input_width //= mixed_layers
        self.register_buffer("mix", torch.zeros(mixed_layers) if mixed_layers > 1 else None)
        self.width = settings.word_width or input_width
        self.input_dropout = Dropout(settings.word_dropout)
        self.dropout = Dropout(settings.dropout)
        self.projection = nn.Linear(input_width, self.width) if settings.word_width else None
        self.context = nn.ModuleList(nn.Linear(3 * self.width, self.width) for _ in range(settings.context_layers))

    def forward(self, vectors: Vectors) -> Tensor:
        """[words, width]."""
        words, lengths = vectors.words, vectors.lengths
        if self.mix is not None:
            (first, share), *others = zip(words.chunk(len(self.mix), dim=1), self.mix.softmax(0).tolist(), strict=True)
            words = first * share
            for layer, share in others:
                words.add_(layer, alpha=share)
        encoded: Tensor = self.input_dropout(words if self.projection is None else narrowed(words))
        if self.projection is not None:
            encoded = self.dropout(product(encoded, self.projection.weight.T) + self.projection.bias)
        for convolution in self.context:
            assert isinstance(convolution, nn.Linear)
            has_next = torch.ones(len(words), 1).index_fill_(0, lengths.cumsum(0) - 1, 0).to(encoded)
            window = torch.cat([(encoded * has_next).roll(1, 0), encoded, encoded.roll(-1, 0) * has_next], dim=1)
            encoded = encoded + self.dropout((product(window, convolution.weight.T) + convolution.bias).relu())
        return encoded
