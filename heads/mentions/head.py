"""Scores every candidate span as a mention."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from heads.batches import FeatureSource, batches, excerpts
from heads.layers.feed_forward import after_first_layer
from heads.layers.span import SpanLayer, SpanParts
from heads.layers.words import WordEncoder
from heads.settings import Settings
from heads.spans import Spans, all_spans
from heads.threads import side_by_side
from heads.trainer import require_finite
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
    """softmax(FFNN(g)). `nested` lets a mention lie inside another, and `non_referring` adds that class."""

    def __init__(
        self, input_width: int, settings: Settings, *, nulls: bool, nested: bool, non_referring: bool = False
    ) -> None:
        super().__init__()
        self.nulls, self.nested, self.non_referring = nulls, nested, non_referring
        self.max_width = settings.max_width
        self.words = WordEncoder(input_width, settings)
        self.parts = SpanParts(settings.mention_parts, self.words.width)
        self.first = SpanLayer(self.parts.widths, settings.hidden)
        self.rest = after_first_layer(
            hidden=settings.hidden, depth=settings.depth, outputs=2 + non_referring, dropout=settings.dropout
        )

    def candidates(self, lengths: Tensor) -> Spans:
        return all_spans(lengths, max_width=self.max_width, nulls=self.nulls)

    def forward(self, encoded_words: Tensor, spans: Spans) -> Tensor:
        """Logits, [spans, classes], from the output of `self.words`."""
        logits: Tensor = self.rest(self.first(self.parts(encoded_words, spans)))
        return logits


def scan(
    heads: Sequence[MentionHead], documents: Sequence[Document], features: FeatureSource, *, at_least: float
) -> list[ScoredSpans]:
    """Score all candidates in blocks, by the heads' mean. For each document, those of probability `at_least`."""
    cut = [(owner, each) for owner, document in enumerate(documents) for each in excerpts(document, _BLOCK_WORDS)]
    groups = batches([len(excerpt) for _, excerpt in cut], _BLOCK_WORDS)

    def likely(batch: Sequence[int]) -> ScoredSpans:
        vectors = features([cut[index][1] for index in batch])
        encoded, spans = [head.words(vectors) for head in heads], heads[0].candidates(vectors.lengths)
        # A transcript without punctuation can be one sentence of any length.
        blocks = torch.arange(len(spans)).split(_BLOCK_SPANS)
        scored = ScoredSpans(spans, torch.cat([mean_classes(heads, encoded, spans[block]) for block in blocks]))
        return scored[scored.probabilities >= at_least]

    kept: list[list[ScoredSpans]] = [[] for _ in documents]
    for batch, scored in zip(groups, side_by_side(likely, groups), strict=True):
        first = 0
        for owner, excerpt in (cut[index] for index in batch):
            own = scored[(scored.spans.starts >= first) & (scored.spans.starts < first + len(excerpt))]
            kept[owner].append(ScoredSpans(own.spans.shifted(excerpt.start - first), own.classes))
            first += len(excerpt)
    return [ScoredSpans(Spans.join([x.spans for x in own]), torch.cat([x.classes for x in own])) for own in kept]


def mean_classes(heads: Sequence[MentionHead], encoded_words: Sequence[Tensor], spans: Spans) -> Tensor:
    classes = [head(words, spans).float().softmax(1) for head, words in zip(heads, encoded_words, strict=True)]
    return require_finite(torch.stack(classes).mean(0).cpu())


def referring_log_odds(logits: Tensor) -> Tensor:
    """The mention score of a joint model, from logits or log probabilities."""
    return logits[:, REFERRING] - logits.index_fill(1, torch.tensor([REFERRING]), -torch.inf).logsumexp(1)
