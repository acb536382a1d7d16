"""A head of your own: pipeline train CORPUS --cache cache --out model --preset own_head.py:OwnHead"""

import torch
from torch import Tensor, nn

from pipeline import Batch, Head, Sizes


class OwnHead(Head):
    """Reads the two spans of a pair, their product, how far apart they are, and whether they end in the same word."""

    class Settings(Head.Settings):
        width: int = 96  # Now `--set width=32` works, and so does `width` as an axis of a grid.

    def __init__(self, settings: Settings, sizes: Sizes) -> None:
        super().__init__(settings, sizes)
        width = settings.width
        self.words = nn.Sequential(nn.Dropout(settings.dropout), nn.Linear(sizes.word_width, width))
        self.kinds = nn.Embedding(3, width)
        self.sentences_apart = nn.Embedding(10, width)
        self.same_word = nn.Embedding(2, width)
        self.score = nn.Sequential(
            nn.Linear(4 * width, width), nn.ReLU(), nn.Dropout(settings.dropout), nn.Linear(width, sizes.classes)
        )

    def forward(self, batch: Batch) -> Tensor:
        spans = (batch.means(self.words(batch.words)) + self.kinds(batch.kinds)).tanh()
        later, earlier = batch.anaphors, batch.antecedents
        apart = (batch.sentences[later] - batch.sentences[earlier]).clamp(max=9)
        last_words = [text.lower().rpartition(" ")[2] for text in batch.texts]
        numbers = torch.tensor([last_words.index(word) for word in last_words]).to(spans.device)
        features = self.sentences_apart(apart) + self.same_word((numbers[later] == numbers[earlier]).long())
        pairs = torch.cat([spans[later], spans[earlier], spans[later] * spans[earlier], features], dim=1)
        return self.score(pairs)

    def loss(self, scores: Tensor, labels: Tensor, batch: Batch) -> Tensor:
        """Optional: plain cross-entropy is the default."""
        return nn.functional.cross_entropy(scores, labels, label_smoothing=0.01)
