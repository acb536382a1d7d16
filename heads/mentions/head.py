"""Scores every candidate span as a mention."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from heads.batches import passages
from heads.layers.feed_forward import after_first_layer
from heads.layers.span import SpanLayer, SpanParts
from heads.layers.words import WordEncoder
from heads.settings import Settings
from heads.spans import Spans, all_spans
from storage.document import Document

NO_MENTION, REFERRING, NON_REFERRING = range(3)
_BLOCK_WORDS = 2000
_BLOCK_SPANS = 65_536


@dataclass(frozen=True)
class ScoredSpans:
    """Spans and their probabilities of each class, [spans, classes]."""

    spans: Spans
    classes: Tensor

    @property
    def probabilities(self) -> Tensor:
        """Of being a mention of any class."""
        return 1 - self.classes[:, NO_MENTION]

    def __getitem__(self, index: Tensor) -> "ScoredSpans":
        return ScoredSpans(self.spans[index], self.classes[index])


class MentionHead(nn.Module):
    """softmax(FFNN(g)). Recipes have null candidates and two classes; coreference adds the non-referring class."""

    def __init__(self, input_width: int, settings: Settings, *, recipes: bool) -> None:
        super().__init__()
        self.recipes = recipes
        self.max_width = settings.max_width
        self.words = WordEncoder(input_width, settings)
        self.parts = SpanParts(settings.mention_parts, self.words.width)
        self.first = SpanLayer(self.parts.widths, settings.hidden)
        self.rest = after_first_layer(
            hidden=settings.hidden, depth=settings.depth, outputs=2 if recipes else 3, dropout=settings.dropout
        )

    def candidates(self, lengths: Tensor) -> Spans:
        return all_spans(lengths, max_width=self.max_width, nulls=self.recipes)

    def forward(self, encoded_words: Tensor, spans: Spans) -> Tensor:
        """Logits, [spans, classes], from the output of `self.words`."""
        logits: Tensor = self.rest(self.first(self.parts(encoded_words, spans)))
        return logits


def scan(heads: Sequence[MentionHead], document: Document, words: Tensor, *, at_least: float) -> ScoredSpans:
    """Score all of a document's candidates in blocks, by the heads' mean, and keep those of probability `at_least`."""
    kept = []
    for passage in passages(document, _BLOCK_WORDS):
        candidates = heads[0].candidates(passage.lengths)
        encoded = [head.words(words[passage.start : passage.end], passage.lengths) for head in heads]
        # A transcript without punctuation can be one sentence of any length.
        for block in torch.arange(len(candidates)).split(_BLOCK_SPANS):
            spans = candidates[block]
            scored = ScoredSpans(spans.shifted(passage.start), mean_classes(heads, encoded, spans))
            kept.append(scored[scored.probabilities >= at_least])
    return ScoredSpans(Spans.join([block.spans for block in kept]), torch.cat([block.classes for block in kept]))


def mean_classes(heads: Sequence[MentionHead], encoded_words: Sequence[Tensor], spans: Spans) -> Tensor:
    classes = [head(words, spans).softmax(1) for head, words in zip(heads, encoded_words, strict=True)]
    return torch.stack(classes).mean(0)
