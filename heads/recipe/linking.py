"""Find the mentions, have a network give each candidate pair its probabilities, and turn those into links."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import nn

from heads.batches import FeatureSource
from heads.links import Found, annotated
from heads.mentions.head import MentionHead, scan
from heads.mentions.selection import select
from heads.mentions.stage import mention_stages
from heads.recipe.windows import SENTENCE_MENTIONS, Array, Window, windows
from heads.resolver import Given, Inputs, Resolver
from heads.scheme import NO_RELATION, SpanKey, gold_links, key_of, unfindable, unlinkable
from heads.settings import LinkSettings
from heads.threads import side_by_side
from heads.thresholds import LOWEST_THRESHOLD, calibrated_threshold
from heads.trainer import Stage, numbered
from storage.document import Document

_MENTION_THRESHOLD = 0.35

Mentions = Mapping[SpanKey, float | None]
"""Each one's probability, or None for one that is given."""
Labelled = tuple[Window, Array]
"""A window of gold mentions, with its `classes`."""


class LinkResolver(Resolver):
    """A link's probability is the credit that it can expect, which includes the probabilities of its two mentions.

    A link with the wrong relation loses `relation_weight` of its credit.
    """

    settings: LinkSettings

    threshold_names = (*Resolver.threshold_names, "link_of_gold_mentions")

    def __init__(self, settings: LinkSettings, inputs: Inputs) -> None:
        super().__init__(settings, inputs)
        self.scheme = replace(inputs.scheme, reach=settings.reach or inputs.scheme.reach)
        self.finders = [
            MentionHead(inputs.word_width, settings, nulls=self.scheme.nulls, nested=self.scheme.nested)
            for _ in range(settings.mention_ensemble)
        ]
        self.mentions = nn.ModuleList(self.finders)
        self.thresholds = {"mention": _MENTION_THRESHOLD}

    @abstractmethod
    def link_stages(
        self, train: Sequence[Labelled], dev: Sequence[Labelled], features: FeatureSource
    ) -> list[Stage]: ...

    @abstractmethod
    def link_probabilities(self, windows: Sequence[Window], features: FeatureSource) -> list[Array]:
        """For each window, [its candidate pairs row by row, classes]."""

    def beyond(self, documents: Sequence[Document]) -> Counter[str]:
        counts = unfindable(documents, max_width=self.settings.max_width, nested=self.scheme.nested)
        counts["split antecedents"] = sum(len(document.split_antecedents) for document in documents)
        far = f"links beyond the reach of {self.scheme.reach}, or past {SENTENCE_MENTIONS} mentions in a sentence"
        for document in map(self.inputs.task.as_links, documents):
            reasons = list(unlinkable(document, self.scheme))
            held = sum(int((classes[w.own] != NO_RELATION).sum()) for w, classes in self._labelled([document]))
            counts.update([*reasons, *[far] * (len(document.links) - len(reasons) - held)])
        return +counts

    def stages(
        self, train: Sequence[Document], dev: Sequence[Document], features: FeatureSource
    ) -> Iterator[Sequence[Stage]]:
        linked = (self._labelled(list(map(self.inputs.task.as_links, part))) for part in (train, dev))
        yield [
            *numbered(mention_stages(self.finders, train, dev, features, self.settings), always=True),
            *self.link_stages(next(linked), next(linked), features),
        ]

    def choose_thresholds(self, dev: Sequence[Document], features: FeatureSource) -> dict[str, float]:
        task = self.inputs.task
        gold = [gold_links(task.as_links(document), self.scheme) for document in dev]

        def credit(link: Found, true: Mapping[tuple[SpanKey, SpanKey], int]) -> float:
            label = true.get((link.later, link.earlier))
            return 0.0 if label is None else 1 - self.settings.relation_weight * (label != link.label)

        def threshold(given: Given) -> float:
            found = self._links(dev, self._mentions(dev, features, given), features, LOWEST_THRESHOLD)
            probabilities = torch.tensor([link.probability for links in found for link in links])
            hits = [credit(link, true) for links, true in zip(found, gold, strict=True) for link in links]
            return calibrated_threshold(probabilities, torch.tensor(hits), sum(map(len, gold)))

        of_found, of_given = side_by_side(threshold, [None, list(map(task.granted, dev))])
        return self.thresholds | {"link": of_found, "link_of_gold_mentions": of_given}

    def resolve(self, documents: Sequence[Document], features: FeatureSource, given: Given) -> list[Document]:
        mentions = self._mentions(documents, features, given)
        threshold = self.thresholds["link" if given is None else "link_of_gold_mentions"]
        links = self._links(documents, mentions, features, threshold)
        return [
            self.inputs.task.from_links(
                annotated(document, self.scheme, mentions[at], links[at], given[at] if given else None)
            )
            for at, document in enumerate(documents)
        ]

    def _labelled(self, documents: Sequence[Document]) -> list[Labelled]:
        return [
            (window, window.classes(gold))
            for document in documents
            for gold in [gold_links(document, self.scheme)]
            for window in windows(document, map(key_of, self.inputs.task.granted(document)), self.scheme)
        ]

    def _mentions(self, documents: Sequence[Document], features: FeatureSource, given: Given) -> list[Mentions]:
        if given is not None:
            return [dict.fromkeys(map(key_of, mentions)) for mentions in given]
        mentions: list[Mentions] = []
        for scored in scan(self.finders, documents, features, at_least=self.thresholds["mention"]):
            kept = scored[select(scored.spans, scored.probabilities, nested=self.scheme.nested)]
            mentions.append(
                {key: round(p, 4) for key, p in zip(kept.spans.as_keys(), kept.probabilities.tolist(), strict=True)}
            )
        return mentions

    def _links(
        self, documents: Sequence[Document], mentions: Sequence[Mentions], features: FeatureSource, at_least: float
    ) -> list[list[Found]]:
        cut = [
            (at, each) for at, document in enumerate(documents) for each in windows(document, mentions[at], self.scheme)
        ]
        found: list[list[Found]] = [[] for _ in documents]
        for (at, window), by_class in zip(
            cut, self.link_probabilities([each for _, each in cut], features), strict=True
        ):
            keys, (later, earlier) = window.keys, np.nonzero(window.candidates)
            certainty = np.array([mentions[at].get(key) or 1.0 for key in keys])
            linked = by_class.sum(1)
            expected = linked - self.settings.relation_weight * (linked - by_class.max(1))
            # Summed over a few samples, the rounds of one link can pass 1.
            chances = expected / linked.clip(min=1) * certainty[later] * certainty[earlier]
            for pair in np.flatnonzero((chances >= at_least) & window.own[later]):
                label = int(by_class[pair].argmax())
                found[at].append(Found(keys[later[pair]], keys[earlier[pair]], label, float(chances[pair])))
        return found
