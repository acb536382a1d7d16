"""Train the mention head."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from heads.batches import Excerpt, FeatureSource, excerpts
from heads.crossing import to_cpu, to_device
from heads.mentions.head import NO_MENTION, NON_REFERRING, REFERRING, MentionHead, scan
from heads.negatives import NegativeSampler
from heads.scheme import SpanKey, key_of
from heads.settings import SpanSettings
from heads.spans import Spans
from heads.thresholds import LOWEST_THRESHOLD, BestThreshold, best_threshold
from heads.trainer import Stage
from storage.document import Document

_EXCERPT_WORDS = 100
"""Short, so that every batch mixes documents; the head never looks beyond a sentence."""
_EASY_SPANS_PER_WORD = 4


@dataclass(frozen=True)
class MentionExample:
    """An excerpt's candidates, counted from its first word, and the class of each."""

    excerpt: Excerpt
    spans: Spans
    labels: Tensor

    @classmethod
    def of(cls, head: MentionHead, excerpt: Excerpt, gold: dict[SpanKey, int]) -> "MentionExample":
        spans = head.candidates(excerpt.lengths)
        labels = torch.tensor([gold.get(key, NO_MENTION) for key in spans.shifted(excerpt.start).as_keys()])
        if not head.non_referring:
            labels[labels == NON_REFERRING] = REFERRING
        return cls(excerpt, spans, labels)


def gold_classes(document: Document) -> dict[SpanKey, int]:
    """The class of each gold mention that is one range of words, and no whole step."""
    return {
        key_of(mention): REFERRING if mention.referring else NON_REFERRING
        for mention in document.mentions
        if mention.kind != "step" and not mention.parts
    }


def mention_examples(head: MentionHead, documents: Sequence[Document], words: int) -> list[MentionExample]:
    """The documents as examples of about this many words."""
    examples = []
    for document in documents:
        gold = gold_classes(document)
        examples += [MentionExample.of(head, excerpt, gold) for excerpt in excerpts(document, words)]
    return examples


def mention_loss(head: MentionHead, excerpt: Excerpt, encoded_words: Tensor) -> Tensor:
    """The summed cross-entropy of all the candidates of one excerpt."""
    example = MentionExample.of(head, excerpt, gold_classes(excerpt.document))
    logits = to_cpu(head(encoded_words, to_device(example.spans, encoded_words.device)))
    return functional.cross_entropy(logits, example.labels, reduction="sum")


def mention_stages(
    heads: Sequence[MentionHead],
    train: Sequence[Document],
    dev: Sequence[Document],
    features: FeatureSource,
    settings: SpanSettings,
) -> list[Stage]:
    """A stage for each head. They share the examples."""
    examples = mention_examples(heads[0], train, _EXCERPT_WORDS)
    return [_mention_stage(head, examples, dev, features, settings) for head in heads]


def _mention_stage(
    head: MentionHead,
    examples: Sequence[MentionExample],
    dev: Sequence[Document],
    features: FeatureSource,
    settings: SpanSettings,
) -> Stage:
    is_mention = [example.labels != NO_MENTION for example in examples]
    sampler = NegativeSampler(is_mention, easy_share=_EASY_SPANS_PER_WORD / head.max_width)

    def loss(indexes: Sequence[int]) -> Tensor:
        batch = [examples[index] for index in indexes]
        batch_excerpts = [example.excerpt for example in batch]
        spans = Spans.join_texts([example.spans for example in batch], map(len, batch_excerpts))
        labels = torch.cat([example.labels for example in batch])

        rows, weights = sampler.draw(indexes)
        logits = head.score(features(batch_excerpts), spans[rows])  # [rows, classes]
        sampler.observe(1 - logits.detach().softmax(1)[:, NO_MENTION])
        losses = functional.cross_entropy(logits, labels[rows], reduction="none")
        return losses @ weights / settings.batch_words

    return Stage(
        name="mention head",
        network=head,
        sizes=[len(example.excerpt) for example in examples],
        loss=loss,
        dev_score=lambda: mention_threshold(head, dev, features).f1,
        epochs=settings.mention_epochs,
        reads=SpanSettings.model_fields.keys() - {"epochs"},
    )


def mention_threshold(head: MentionHead, dev: Sequence[Document], features: FeatureSource) -> BestThreshold:
    """The threshold that gives the best mention F1 on dev, and that F1."""
    probabilities = []
    correct = []
    gold_count = 0
    for document, candidates in zip(dev, scan([head], dev, features, at_least=LOWEST_THRESHOLD), strict=True):
        gold = gold_classes(document)
        found = candidates.without_clashes(nested=head.nested)
        probabilities.append(found.probabilities)
        correct += [key in gold for key in found.spans.as_keys()]
        gold_count += len(gold)
    return best_threshold(torch.cat(probabilities), torch.tensor(correct, dtype=torch.bool), gold_count)
