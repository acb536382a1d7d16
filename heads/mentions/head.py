"""The mention head, which scores every candidate span, and its use on whole documents."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from heads.batches import Excerpt, FeatureSource, Vectors, batches, excerpts, offsets_of
from heads.crossing import device_of, to_cpu, to_device, words_at_a_time
from heads.layers.feed_forward import after_first_layer
from heads.layers.span import SpanLayer, SpanParts
from heads.layers.words import WordLayer
from heads.scheme import SpanKey
from heads.settings import SpanSettings
from heads.spans import Spans, all_spans, select
from heads.threads import side_by_side
from heads.trainer import require_finite
from storage.document import Document

NO_MENTION, REFERRING, NON_REFERRING = range(3)
"""The classes of a span. Only a head for dialogues has the last."""
_BLOCK_WORDS = 2000
_BLOCK_SPANS = 65_536


@dataclass(frozen=True)
class ScoredSpans:
    """Spans and their probabilities of each class, [spans, classes]."""

    spans: Spans
    classes: Tensor

    @classmethod
    def join(cls, pieces: Sequence["ScoredSpans"]) -> "ScoredSpans":
        return cls(Spans.join([piece.spans for piece in pieces]), torch.cat([piece.classes for piece in pieces]))

    @property
    def probabilities(self) -> Tensor:
        """[spans]: of being a mention of any class."""
        return 1 - self.classes[:, NO_MENTION]

    def without_clashes(self, *, nested: bool) -> "ScoredSpans":
        """In reading order, without the phrases that clash with a likelier one."""
        return self[select(self.spans, self.probabilities, nested=nested)]

    def without_opening_marks(self, words: Sequence[str]) -> "ScoredSpans":
        """Each phrase from its first word that is no punctuation. Of two that are then the same, the likelier stays."""
        keys = self.spans.as_keys()
        rows: dict[SpanKey, int] = {}
        for row in self.probabilities.argsort(descending=True, stable=True).tolist():
            start, end, kind = keys[row]
            if kind == "phrase":
                start = _after_opening_marks(words, start, end)
            if start < end:
                rows.setdefault((start, end, kind), row)
        return ScoredSpans(Spans.of(rows), self.classes[list(rows.values())])

    def __getitem__(self, index: Tensor) -> "ScoredSpans":
        return ScoredSpans(self.spans[index], self.classes[index])


def _after_opening_marks(words: Sequence[str], start: int, end: int) -> int:
    """A remark in brackets goes with its bracket: of `( optional ) chili` there stays `chili`."""
    if words[start] == "(" and ")" in words[start : end - 1]:
        start = words.index(")", start)
    while start < end and not any(map(str.isalnum, words[start])):
        start += 1
    return start


class MentionHead(nn.Module):
    """softmax(FFNN(g)). `nested` lets a mention lie inside another, and `non_referring` adds that class."""

    def __init__(
        self, input_width: int, settings: SpanSettings, *, nulls: bool, nested: bool, non_referring: bool = False
    ) -> None:
        super().__init__()
        self.nulls = nulls
        self.nested = nested
        self.non_referring = non_referring
        self.max_width = settings.max_width
        self.words = WordLayer(input_width, settings)
        self.parts = SpanParts(settings.mention_parts, self.words.width)
        self.first = SpanLayer(self.parts.widths, settings.hidden)
        self.rest = after_first_layer(
            hidden=settings.hidden, depth=settings.depth, outputs=3 if non_referring else 2, dropout=settings.dropout
        )

    def candidates(self, lengths: Tensor) -> Spans:
        """All the spans that it scores, in sentences of these lengths."""
        return all_spans(lengths, max_width=self.max_width, nulls=self.nulls)

    def forward(self, encoded_words: Tensor, spans: Spans) -> Tensor:
        """Logits, [spans, classes], from the output of `self.words`."""
        logits: Tensor = self.rest(self.first(self.parts(encoded_words, spans)))
        return logits

    def score(self, vectors: Vectors, spans: Spans) -> Tensor:
        """The same logits on the CPU, from the cached vectors."""
        vectors, spans = to_device((vectors, spans), vectors.words.device)
        logits: Tensor = self(self.words(vectors), spans)
        return to_cpu(logits)


def scan(
    heads: Sequence[MentionHead], documents: Sequence[Document], features: FeatureSource, *, at_least: float
) -> list[ScoredSpans]:
    """For each document, the candidates to which the heads give a mean probability of `at_least`. They may clash."""
    by_document = [excerpts(document, _BLOCK_WORDS) for document in documents]
    all_excerpts = [excerpt for own in by_document for excerpt in own]

    def scan_batch(indexes: Sequence[int]) -> list[ScoredSpans]:
        return _scan_excerpts(heads, [all_excerpts[index] for index in indexes], features, at_least)

    batch_words = words_at_a_time(device_of(heads[0]), on_cpu=_BLOCK_WORDS)
    grouped = batches([len(excerpt) for excerpt in all_excerpts], batch_words)
    results = (scored for batch in side_by_side(scan_batch, grouped) for scored in batch)
    return [ScoredSpans.join([next(results) for _ in own]) for own in by_document]


def _scan_excerpts(
    heads: Sequence[MentionHead], batch: Sequence[Excerpt], features: FeatureSource, at_least: float
) -> list[ScoredSpans]:
    """For each excerpt its likely spans, counted from the first word of its document."""
    vectors = features(batch)
    spans = heads[0].candidates(vectors.lengths)
    # A transcript without punctuation can be one sentence of any length.
    blocks = [spans[rows] for rows in torch.arange(len(spans)).split(_BLOCK_SPANS)]
    vectors, blocks = to_device((vectors, blocks), vectors.words.device)
    encoded_words = [head.words(vectors) for head in heads]
    classes = torch.cat([mean_classes(heads, encoded_words, block) for block in blocks])
    scored = ScoredSpans(spans, require_finite(to_cpu(classes)))
    likely = scored[scored.probabilities >= at_least]

    by_excerpt = []
    for excerpt, offset in zip(batch, offsets_of(map(len, batch)), strict=True):
        own = likely[(likely.spans.starts >= offset) & (likely.spans.starts < offset + len(excerpt))]
        by_excerpt.append(ScoredSpans(own.spans.shifted(excerpt.start - offset), own.classes))
    return by_excerpt


def mean_classes(heads: Sequence[MentionHead], encoded_words: Sequence[Tensor], spans: Spans) -> Tensor:
    """[spans, classes]: the heads' mean probabilities. Each head has its own `encoded_words`."""
    classes = [head(words, spans).float().softmax(1) for head, words in zip(heads, encoded_words, strict=True)]
    return torch.stack(classes).mean(0)


def referring_log_odds(logits: Tensor) -> Tensor:
    """[spans]: the mention score of a joint model, from [spans, classes] of logits or log probabilities."""
    of_other_classes = logits.index_fill(1, torch.tensor([REFERRING]), -torch.inf)
    return logits[:, REFERRING] - of_other_classes.logsumexp(1)
