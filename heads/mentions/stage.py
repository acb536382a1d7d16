"""Train the mention head."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate

import torch
from torch import Tensor
from torch.nn import functional

from heads.batches import Excerpt, FeatureSource, excerpts
from heads.mentions.head import NO_MENTION, NON_REFERRING, REFERRING, MentionHead, scan
from heads.mentions.selection import select
from heads.negatives import NegativeSampler
from heads.scheme import SpanKey
from heads.settings import Settings
from heads.spans import Spans
from heads.thresholds import LOWEST_THRESHOLD, Choice, best_threshold
from heads.trainer import Stage
from storage.document import Document

_PASSAGE_WORDS = 100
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
        return cls(excerpt, spans, labels if head.non_referring else labels.clamp(max=REFERRING))


def mention_loss(head: MentionHead, excerpt: Excerpt, encoded_words: Tensor) -> Tensor:
    example = MentionExample.of(head, excerpt, gold_classes(excerpt.document))
    return functional.cross_entropy(head(encoded_words, example.spans).cpu(), example.labels, reduction="sum")


def gold_classes(document: Document) -> dict[SpanKey, int]:
    return {
        (mention.start, mention.end, mention.kind): REFERRING if mention.referring else NON_REFERRING
        for mention in document.mentions
        if mention.kind != "step" and not mention.parts
    }


def mention_examples(head: MentionHead, documents: Sequence[Document], words: int) -> Iterator[MentionExample]:
    for document in documents:
        gold = gold_classes(document)
        for excerpt in excerpts(document, words):
            yield MentionExample.of(head, excerpt, gold)


def mention_stages(
    heads: Sequence[MentionHead],
    train: Sequence[Document],
    dev: Sequence[Document],
    features: FeatureSource,
    settings: Settings,
) -> list[Stage]:
    examples = list(mention_examples(heads[0], train, _PASSAGE_WORDS))
    needed = [example.labels != NO_MENTION for example in examples]

    def loss(head: MentionHead, sampler: NegativeSampler, indexes: Sequence[int]) -> Tensor:
        batch = [examples[index] for index in indexes]
        rows, weights = sampler.draw(indexes)
        offsets = accumulate((len(example.excerpt) for example in batch), initial=0)
        spans = Spans.join([example.spans.shifted(offset) for example, offset in zip(batch, offsets, strict=False)])
        logits = head(head.words(features([example.excerpt for example in batch])), spans[rows]).cpu()
        labels = torch.cat([example.labels for example in batch])[rows]
        sampler.observe(1 - logits.detach().softmax(1)[:, NO_MENTION])
        return functional.cross_entropy(logits, labels, reduction="none") @ weights / settings.batch_words

    def dev_score(head: MentionHead) -> float:
        return mention_threshold(head, dev, features).f1

    return [
        Stage(
            name="mention head",
            network=head,
            sizes=[len(example.excerpt) for example in examples],
            loss=partial(loss, head, NegativeSampler(needed, _EASY_SPANS_PER_WORD / head.max_width)),
            dev_score=partial(dev_score, head),
            epochs=settings.mention_epochs,
            reads=Settings.model_fields.keys() - {"epochs"},
        )
        for head in heads
    ]


def mention_threshold(head: MentionHead, dev: Sequence[Document], features: FeatureSource) -> Choice:
    probabilities, correct, gold_count = [], [], 0
    for document, scored in zip(dev, scan([head], dev, features, at_least=LOWEST_THRESHOLD), strict=True):
        gold = gold_classes(document)
        scored = scored[select(scored.spans, scored.probabilities, nested=head.nested)]
        probabilities.append(scored.probabilities)
        correct += [key in gold for key in scored.spans.as_keys()]
        gold_count += len(gold)
    return best_threshold(torch.cat(probabilities), torch.tensor(correct, dtype=torch.bool), gold_count)
