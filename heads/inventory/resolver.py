"""Train the `recipe` heads, and turn their scores into mentions and links."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from heads.batches import FeatureSource, Vectors, whole
from heads.chop_and_change.graph import gold_links
from heads.inventory.examples import Example
from heads.inventory.network import ChoiceNetwork
from heads.inventory.readings import link_probabilities
from heads.inventory.windows import Window, windows
from heads.layers.visual import sometimes_without_video
from heads.mentions.head import MentionHead, scan
from heads.mentions.selection import select
from heads.mentions.stage import gold_classes, mention_stage
from heads.resolver import Given, Inputs, Resolver
from heads.settings import InventorySettings
from heads.spans import SpanKey
from heads.thresholds import LOWEST_THRESHOLD, calibrated_threshold
from heads.trainer import Stage
from storage.document import KINDS, RELATIONS, Document, Link, Mention, Relation

_MENTION_THRESHOLD = 0.35

Mentions = Mapping[SpanKey, float | None]
"""Each one's probability, or None for one that is given."""


class InventoryResolver(Resolver):
    """Finds the mentions, then links them. A link's probability includes those of its two mentions."""

    settings: InventorySettings

    threshold_names = (*Resolver.threshold_names, "link_of_gold_mentions")

    def __init__(self, settings: InventorySettings, inputs: Inputs) -> None:
        super().__init__(settings, inputs)
        self.layer_width = inputs.layer_width
        self.finders = [
            MentionHead(inputs.word_width, settings, recipes=True) for _ in range(settings.mention_ensemble)
        ]
        self.networks = [ChoiceNetwork(settings, inputs) for _ in range(settings.ensemble)]
        self.mentions, self.links = nn.ModuleList(self.finders), nn.ModuleList(self.networks)
        self.thresholds = {"mention": _MENTION_THRESHOLD}

    def stages(
        self, train: Sequence[Document], dev: Sequence[Document], features: FeatureSource
    ) -> Iterator[Sequence[Stage]]:
        for number, head in enumerate(self.finders, 1):
            yield [replace(mention_stage(head, train, dev, features, self.settings), name=f"mention head {number}")]
        examples, held_out = self._examples(train, features), self._examples(dev, features)

        def scored(network: ChoiceNetwork, batch: Sequence[tuple[Window, Example]]) -> tuple[Example, Tensor]:
            inputs = [features([window.passage]) for window, _ in batch]
            inputs = [sometimes_without_video(each) if network.training else each for each in inputs]
            joined = Example.join([example for _, example in batch])
            return joined, network(network.encode(Vectors.join(inputs), joined.layout), joined.choices)

        def loss(network: ChoiceNetwork, indexes: Sequence[int]) -> Tensor:
            batch, scores = scored(network, [examples[index] for index in indexes])
            return batch.loss(scores) / self.settings.batch_words

        def dev_score(network: ChoiceNetwork) -> float:
            right, total = np.sum([Example.counts(*scored(network, [each])) for each in held_out], axis=0)
            return 2 * int(right) / max(int(total), 1)

        for number, network in enumerate(self.networks, 1):
            yield [
                Stage(
                    name=f"link head {number}",
                    network=network,
                    sizes=[len(window.passage) for window, _ in examples],
                    loss=partial(loss, network),
                    dev_score=partial(dev_score, network),
                    epochs=self.settings.epochs,
                )
            ]

    def choose_thresholds(self, dev: Sequence[Document], features: FeatureSource) -> dict[str, float]:
        thresholds = dict(self.thresholds)
        for name in ("link", "link_of_gold_mentions"):
            probabilities, correct, gold_count = [], [], 0
            for document in dev:
                gold, inputs = gold_links(document), features([whole(document)])
                mentions = self._find(document, features) if name == "link" else dict.fromkeys(gold_classes(document))
                for anaphor, antecedent, _, probability in self._links(document, inputs, mentions, LOWEST_THRESHOLD):
                    probabilities.append(probability)
                    correct.append((anaphor, antecedent) in gold)
                gold_count += len(gold)
            hits = torch.tensor(correct, dtype=torch.bool)
            thresholds[name] = calibrated_threshold(torch.tensor(probabilities), hits, gold_count)
        return thresholds

    def resolve(self, documents: Sequence[Document], features: FeatureSource, given: Given) -> list[Document]:
        return [self._resolve(document, features, given and given[index]) for index, document in enumerate(documents)]

    def _resolve(self, document: Document, features: FeatureSource, given: Sequence[Mention] | None) -> Document:
        vectors = features([whole(document)])
        if given is None:
            mentions, threshold = self._find(document, features), self.thresholds["link"]
        else:
            mentions = dict.fromkeys((mention.start, mention.end, mention.kind) for mention in given)
            threshold = self.thresholds["link_of_gold_mentions"]
        steps: list[SpanKey] = [(sentence.start, sentence.end, "step") for sentence in document.sentences]
        keys = sorted([*mentions, *steps], key=lambda key: (key[0], -key[1], KINDS.index(key[2])))
        index = {key: number for number, key in enumerate(keys)}
        links = sorted(
            (index[anaphor], index[antecedent], relation, probability)
            for anaphor, antecedent, relation, probability in self._links(document, vectors, mentions, threshold)
        )
        return replace(
            document,
            mentions=tuple(Mention(*key, probability=mentions.get(key)) for key in keys),
            links=tuple(Link(i, j, relation, probability=round(chance, 4)) for i, j, relation, chance in links),
        )

    def _find(self, document: Document, features: FeatureSource) -> Mentions:
        found = scan(self.finders, [document], features, at_least=self.thresholds["mention"])[0]
        found = found[select(found.spans, found.probabilities, nested=False)]
        return {key: round(p, 4) for key, p in zip(found.spans.as_keys(), found.probabilities.tolist(), strict=True)}

    def _links(
        self, document: Document, vectors: Vectors, mentions: Mentions, at_least: float
    ) -> Iterator[tuple[SpanKey, SpanKey, Relation, float]]:
        for window in windows(document, mentions, vectors, layer_width=self.layer_width):
            keys = window.nodes.keys
            by_relation = link_probabilities(self.networks, window.nodes, vectors.part(window.passage), self.settings)
            certainty = np.array([mentions.get(key) or 1.0 for key in keys])
            # Summed over a few readings, the rounds of one link can pass 1.
            chances = by_relation.sum(2).clip(max=1) * certainty * certainty[:, None]
            for i, j in np.argwhere(chances >= at_least):
                if keys[i][0] >= window.own_start:
                    yield keys[i], keys[j], RELATIONS[by_relation[i, j].argmax()], float(chances[i, j])

    def _examples(self, documents: Sequence[Document], features: FeatureSource) -> list[tuple[Window, Example]]:
        examples = []
        for document in documents:
            gold = gold_links(document)
            for window in windows(
                document, gold_classes(document), features([whole(document)]), layer_width=self.layer_width
            ):
                examples.append((window, Example.of(window.nodes, gold, self.settings)))
        return examples
