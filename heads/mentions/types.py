"""The type head, which says what kind of thing each mention is, such as a food or a tool."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from heads.batches import Excerpt, FeatureSource, excerpts
from heads.crossing import device_of, run_on, to_cpu, to_device
from heads.layers.feed_forward import Dropout
from heads.layers.span import SpanLayer, SpanParts
from heads.scheme import key_of
from heads.settings import SpanSettings
from heads.spans import Spans
from heads.trainer import Stage
from storage.document import ENTITY_TYPE, Document, Mention
from storage.errors import PipelineError

_EXCERPT_WORDS = 200
_PARTS = ("end", "mean")
_RATE_FACTOR = 0.3
"""One linear layer over thousands of inputs overshoots at the rate of the deeper heads."""


class TypeHead(nn.Module):
    """softmax(W·g), where g is a phrase's last word beside the mean of its words."""

    def __init__(self, input_width: int, names: Sequence[str], settings: SpanSettings) -> None:
        super().__init__()
        self.names = tuple(names)
        self.dropout = Dropout(settings.word_dropout)
        self.parts = SpanParts(_PARTS, input_width)
        self.linear = SpanLayer(self.parts.widths, len(names))

    @property
    def is_trained(self) -> bool:
        return bool(self.linear.bias.any())  # It starts as zeros.

    def forward(self, words: Tensor, spans: Spans) -> Tensor:
        """Logits, [spans, types], from [words, input_width]."""
        logits: Tensor = self.linear(self.parts(self.dropout(words), spans))
        return logits

    def typed(
        self, documents: Sequence[Document], mentions: Sequence[Sequence[Mention]], features: FeatureSource
    ) -> list[tuple[Mention, ...]]:
        """The mentions of each document, with the likeliest type of each phrase in its `meta`."""

        def batches() -> Iterator[tuple[tuple[int, list[Mention]], tuple[Tensor, Spans]]]:
            for number, document in enumerate(documents):
                for excerpt, phrases in _phrases_by_excerpt(document, mentions[number]):
                    yield (number, phrases), (features([excerpt]).words, _spans_in(excerpt, phrases))

        found: list[dict[Mention, str]] = [{} for _ in documents]
        for (number, phrases), logits in run_on(device_of(self), lambda batch: self(*batch), batches()):
            for phrase, index in zip(phrases, logits.argmax(1).tolist(), strict=True):
                found[number][phrase] = self.names[index]
        return list(map(_with_types, mentions, found))


def _with_types(mentions: Sequence[Mention], types: dict[Mention, str]) -> tuple[Mention, ...]:
    return tuple(
        replace(mention, meta={**mention.meta, ENTITY_TYPE: types[mention]}) if mention in types else mention
        for mention in mentions
    )


@dataclass(frozen=True)
class _Example:
    """An excerpt's typed phrases, counted from its first word, and the index of each one's type."""

    excerpt: Excerpt
    spans: Spans
    labels: Tensor


def type_stages(
    head: TypeHead, train: Sequence[Document], dev: Sequence[Document], features: FeatureSource, settings: SpanSettings
) -> list[Stage]:
    """One stage, or none if the head was trained before and this data has nothing to teach it."""
    examples = _examples(train, head.names)
    if not examples and head.is_trained:
        return []
    if not examples:
        names = ", ".join(head.names)
        raise PipelineError(f"No training mention has one of the types {names}. Correct --set mention_types.")
    dev_examples = _examples(dev, head.names) or examples

    def logits_and_labels(batch: Sequence[_Example]) -> tuple[Tensor, Tensor]:
        batch_excerpts = [example.excerpt for example in batch]
        spans = Spans.join_texts([example.spans for example in batch], map(len, batch_excerpts))
        logits = head(features(batch_excerpts).words, to_device(spans, device_of(head)))
        return to_cpu(logits), torch.cat([example.labels for example in batch])

    def loss(indexes: Sequence[int]) -> Tensor:
        logits, labels = logits_and_labels([examples[index] for index in indexes])
        return functional.cross_entropy(logits, labels)

    def dev_accuracy() -> float:
        results = (logits_and_labels([example]) for example in dev_examples)
        is_right = torch.cat([logits.argmax(1) == labels for logits, labels in results])
        return float(is_right.float().mean())

    stage = Stage(
        name="type head",
        network=head,
        sizes=[len(example.excerpt) for example in examples],
        loss=loss,
        dev_score=dev_accuracy,
        epochs=settings.mention_epochs,
        rate_factor=_RATE_FACTOR,
        reads={*SpanSettings.model_fields, "mention_types"} - {"epochs"},
    )
    return [stage]


def _examples(documents: Sequence[Document], names: Sequence[str]) -> list[_Example]:
    """A mention that has none of these types teaches nothing."""
    examples = []
    for document in documents:
        for excerpt, phrases in _phrases_by_excerpt(document, document.mentions):
            typed = [phrase for phrase in phrases if phrase.meta.get(ENTITY_TYPE) in names]
            if typed:
                labels = torch.tensor([names.index(phrase.meta[ENTITY_TYPE]) for phrase in typed])
                examples.append(_Example(excerpt, _spans_in(excerpt, typed), labels))
    return examples


def _phrases_by_excerpt(document: Document, mentions: Sequence[Mention]) -> list[tuple[Excerpt, list[Mention]]]:
    """The excerpts that have phrases. A phrase that crosses the end of an excerpt is left out."""
    pieces = excerpts(document, _EXCERPT_WORDS)
    starts = [excerpt.start for excerpt in pieces]
    phrases: list[list[Mention]] = [[] for _ in pieces]
    for mention in mentions:
        index = bisect_right(starts, mention.start) - 1
        if mention.kind == "phrase" and mention.end <= pieces[index].end:
            phrases[index].append(mention)
    return [(excerpt, own) for excerpt, own in zip(pieces, phrases, strict=True) if own]


def _spans_in(excerpt: Excerpt, phrases: Sequence[Mention]) -> Spans:
    return Spans.of(map(key_of, phrases)).shifted(-excerpt.start)
