"""Find the mentions, have a network give each candidate pair its probabilities, and turn those into links."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import ClassVar, cast

import numpy as np
import torch
from torch import nn

from heads.batches import FeatureSource
from heads.links import FoundLink, FoundMentions, with_links
from heads.mentions.head import MentionHead, scan
from heads.mentions.training import mention_stages
from heads.mentions.types import TypeHead, type_stages
from heads.recipe.settings import LinkSettings
from heads.recipe.talk import TalkHead, step_threshold, talk_stages
from heads.recipe.windows import Array, GoldWindow, StepWindow, windows, windows_to_resolve, with_gold
from heads.resolver import Given, Inputs, Resolver
from heads.scheme import NO_RELATION, GoldLinks, gold_links, key_of, unfindable, unlinkable
from heads.threads import side_by_side
from heads.thresholds import LOWEST_THRESHOLD, calibrated_threshold, shown
from heads.trainer import Stage, numbered
from storage.document import Document, Transfer

_MENTION_THRESHOLD = 0.35


class LinkResolver(Resolver):
    """Our mention heads, followed by the link head of a subclass.

    A link's probability is the credit that it can expect, which includes the probabilities of its two mentions. A link
    with the wrong relation loses `relation_weight` of its credit.
    """

    Settings: ClassVar[type[LinkSettings]] = LinkSettings
    settings: LinkSettings
    threshold_names: tuple[str, ...] = ("mention", "link", "link_of_gold_mentions")

    def __init__(self, settings: LinkSettings, inputs: Inputs) -> None:
        super().__init__(settings, inputs)
        self.scheme = replace(inputs.scheme, reach=settings.reach or inputs.scheme.reach)
        self.mentions = nn.ModuleList(
            MentionHead(inputs.word_width, settings, nulls=self.scheme.nulls, nested=self.scheme.nested)
            for _ in range(settings.mention_ensemble)
        )
        self.types = TypeHead(inputs.word_width, settings.mention_types, settings) if settings.mention_types else None
        self.talk = TalkHead(inputs.word_width) if self.scheme.talk else None
        self.thresholds = {"mention": _MENTION_THRESHOLD}
        if self.talk is not None:
            self.threshold_names = (*self.threshold_names, "step")

    @property
    def mention_heads(self) -> list[MentionHead]:
        return cast(list[MentionHead], list(self.mentions))

    @abstractmethod
    def link_stages(
        self, train: Sequence[GoldWindow], dev: Sequence[GoldWindow], features: FeatureSource
    ) -> list[Stage]:
        """The link heads learn from gold mentions, so they train side by side with the mention heads."""

    @abstractmethod
    def link_probabilities(self, windows: Sequence[StepWindow], features: FeatureSource) -> list[Array]:
        """For each window, [its candidate pairs row by row, classes]: the probability of a link of each class."""

    def stages(
        self, train: Sequence[Document], dev: Sequence[Document], features: FeatureSource
    ) -> Iterator[Sequence[Stage]]:
        of_mentions = numbered(mention_stages(self.mention_heads, train, dev, features, self.settings))
        of_links = self.link_stages(self._gold_windows(train), self._gold_windows(dev), features)
        of_types = [] if self.types is None else type_stages(self.types, train, dev, features, self.settings)
        of_talk = [] if self.talk is None else talk_stages(self.talk, train, dev, features, self.settings)
        yield [*of_mentions, *of_links, *of_types, *of_talk]

    def choose_thresholds(self, dev: Sequence[Document], features: FeatureSource) -> dict[str, float]:
        gold_mentions = [self.inputs.task.granted(document) for document in dev]
        of_found, of_given = side_by_side(lambda given: self._threshold(dev, features, given), [None, gold_mentions])
        of_steps = {} if self.talk is None else {"step": step_threshold(self.talk, dev, features)}
        return self.thresholds | {"link": of_found, "link_of_gold_mentions": of_given} | of_steps

    def link_thresholds(self, probability: float) -> dict[str, float]:
        return {"link": probability, "link_of_gold_mentions": probability}

    def resolve(self, documents: Sequence[Document], features: FeatureSource, given: Given) -> list[Document]:
        threshold = self.thresholds["link" if given is None else "link_of_gold_mentions"]
        mentions = self._mentions(documents, features, given)
        links = self._links(documents, mentions, features, at_least=min(threshold, LOWEST_THRESHOLD))
        if self.talk is not None:
            documents = self.talk.mark_talk(documents, features, self.thresholds["step"])
        flows = self.flows_of(documents, mentions, links, features)
        linked = []
        for index, document in enumerate(documents):
            own_given = None if given is None else given[index]
            kept = [link for link in links[index] if link.probability >= threshold]
            linked.append(
                replace(with_links(document, self.scheme, mentions[index], kept, own_given), flow=flows[index])
            )
        if self.types is not None:
            typed = self.types.typed(documents, [document.mentions for document in linked], features)
            linked = [replace(document, mentions=own) for document, own in zip(linked, typed, strict=True)]
        return [self.from_links(document) for document in linked]

    def flows_of(
        self,
        documents: Sequence[Document],
        mentions: Sequence[FoundMentions],
        links: Sequence[Sequence[FoundLink]],
        features: FeatureSource,
    ) -> list[tuple[Transfer, ...]]:
        """Where the result of each step goes, if the model predicts that. `links` includes the unlikely ones."""
        return [() for _ in documents]

    def from_links(self, linked: Document) -> Document:
        """The annotation that the links stand for in the model's task."""
        return self.inputs.task.from_links(linked)

    def beyond(self, documents: Sequence[Document]) -> Counter[str]:
        counts = unfindable(documents, max_width=self.settings.max_width, nested=self.scheme.nested)
        too_far = f"links beyond the reach of {self.scheme.reach} whose ends have other words"
        for document in documents:
            linked = self.inputs.task.as_links(document)
            reasons = list(unlinkable(linked, self.scheme))
            in_windows = sum(map(_count_own_links, self._gold_windows([document])))
            counts.update(reasons)
            counts[too_far] += max(len(linked.links) - len(reasons) - in_windows, 0)
            counts["split antecedents"] += len(document.split_antecedents)
        return +counts  # without the zeros

    def _gold_links(self, document: Document) -> GoldLinks:
        return gold_links(self.inputs.task.as_links(document), self.scheme)

    def _gold_windows(self, documents: Sequence[Document]) -> list[GoldWindow]:
        gold_windows = []
        for document in documents:
            mentions = map(key_of, self.inputs.task.granted(document))
            gold_windows += with_gold(windows(document, mentions, self.scheme), self._gold_links(document))
        return gold_windows

    def _threshold(self, dev: Sequence[Document], features: FeatureSource, given: Given) -> float:
        found = self._links(dev, self._mentions(dev, features, given), features, at_least=LOWEST_THRESHOLD)
        probabilities = []
        credits = []
        gold_count = 0
        for document, links in zip(dev, found, strict=True):
            gold = self._gold_links(document)
            probabilities += [link.probability for link in links]
            credits += [self._credit(link, gold) for link in links]
            gold_count += len(gold)
        return calibrated_threshold(torch.tensor(probabilities), torch.tensor(credits), gold_count)

    def _credit(self, link: FoundLink, gold: GoldLinks) -> float:
        gold_label = gold.get((link.later, link.earlier))
        if gold_label is None:
            return 0.0
        return 1.0 if gold_label == link.label else 1.0 - self.settings.relation_weight

    def _mentions(self, documents: Sequence[Document], features: FeatureSource, given: Given) -> list[FoundMentions]:
        if given is not None:
            return [dict.fromkeys(map(key_of, mentions)) for mentions in given]
        by_document: list[FoundMentions] = []
        scanned = scan(self.mention_heads, documents, features, at_least=self.thresholds["mention"])
        for document, candidates in zip(documents, scanned, strict=True):
            if self.settings.trim_mentions:
                candidates = candidates.without_opening_marks(document.words)
            found = candidates.without_clashes(nested=self.scheme.nested)
            probabilities = map(shown, found.probabilities.tolist())
            by_document.append(dict(zip(found.spans.as_keys(), probabilities, strict=True)))
        return by_document

    def _links(
        self, documents: Sequence[Document], mentions: Sequence[FoundMentions], features: FeatureSource, at_least: float
    ) -> list[list[FoundLink]]:
        owners = []
        all_windows = []
        for index, document in enumerate(documents):
            for window in windows_to_resolve(document, mentions[index], self.scheme):
                owners.append(index)
                all_windows.append(window)

        links: list[list[FoundLink]] = [[] for _ in documents]
        probabilities = self.link_probabilities(all_windows, features)
        for owner, window, by_class in zip(owners, all_windows, probabilities, strict=True):
            links[owner] += self._own_links(window, by_class, mentions[owner], at_least)
        return links

    def _own_links(
        self, window: StepWindow, by_class: Array, mentions: FoundMentions, at_least: float
    ) -> list[FoundLink]:
        """`by_class` is [pairs, classes]."""
        of_any_class = by_class.sum(1)
        classes = self.scheme.predicted_classes
        of_predicted = by_class[:, classes]  # [pairs, predicted classes]
        of_wrong_class = of_any_class - of_predicted.max(1)
        expected_credit = of_any_class - self.settings.relation_weight * of_wrong_class
        expected_credit /= of_any_class.clip(min=1)  # Summed over a few samples, the rounds of one link can pass 1.

        later, earlier = np.nonzero(window.candidates)  # [pairs]
        is_mention = np.array([mentions.get(key) or 1.0 for key in window.keys])  # Steps and given mentions are sure.
        probabilities = expected_credit * is_mention[later] * is_mention[earlier]
        return [
            FoundLink(
                later=window.keys[later[pair]],
                earlier=window.keys[earlier[pair]],
                label=classes[of_predicted[pair].argmax()],
                probability=float(probabilities[pair]),
            )
            for pair in np.flatnonzero((probabilities >= at_least) & window.is_own[later])
        ]


def _count_own_links(gold: GoldWindow) -> int:
    return int(np.count_nonzero(gold.classes[gold.window.is_own] != NO_RELATION))
