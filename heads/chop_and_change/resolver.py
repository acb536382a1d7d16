"""Train the three recipe heads, and turn their scores into mentions and links."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import torch
from torch import Tensor

from heads.batches import Excerpt, FeatureSource, Vectors, whole
from heads.chop_and_change.graph import Graph
from heads.chop_and_change.loss import LinkExample, link_loss, pair_sampler
from heads.chop_and_change.network import LinkNetwork
from heads.layers.visual import sometimes_without_video
from heads.links import Found, annotated
from heads.mentions.head import MentionHead, scan
from heads.mentions.selection import select
from heads.mentions.stage import mention_loss, mention_stages, mention_threshold
from heads.resolver import Given, Inputs, PairLoss, TunesEncoder
from heads.scheme import NO_RELATION, gold_links, unfindable, unlinkable
from heads.settings import ChopAndChangeSettings
from heads.spans import STEP, Spans
from heads.thresholds import LOWEST_THRESHOLD, Choice, best_threshold
from heads.trainer import Stage
from storage.document import Document, Mention

_LOWEST_IN_TRAINING = 0.15
"""The dev score of an epoch leaves out less likely mentions, whose links fall short of any useful threshold."""


class ChopAndChange(TunesEncoder):
    """P(link) = P(anaphor is a mention) × P(antecedent is one) × sigmoid(pair); given mentions and steps count 1."""

    settings: ChopAndChangeSettings

    threshold_names = (*TunesEncoder.threshold_names, "link_of_gold_mentions", "relation")

    def __init__(self, settings: ChopAndChangeSettings, inputs: Inputs) -> None:
        super().__init__(settings, inputs)
        self.scheme = inputs.scheme
        self.mentions = MentionHead(inputs.word_width, settings, nulls=self.scheme.nulls, nested=self.scheme.nested)
        self.links = LinkNetwork(settings, inputs)

    def beyond(self, documents: Sequence[Document]) -> Counter[str]:
        counts = unfindable(documents, max_width=self.settings.max_width, nested=self.scheme.nested)
        return counts + Counter(reason for document in documents for reason in unlinkable(document, self.scheme))

    def stages(
        self, train: Sequence[Document], dev: Sequence[Document], features: FeatureSource
    ) -> Iterator[Sequence[Stage]]:
        yield mention_stages([self.mentions], train, dev, features, self.settings)
        gold_spans, wholes = self.settings.spans == "gold", list(map(whole, train))
        with torch.no_grad():
            candidates = (None if gold_spans else scan([self.mentions], [d], features, at_least=0)[0] for d in train)
            examples = [
                LinkExample.of(document, self.scheme, scored, self.settings.negative_spans)
                for document, scored in zip(train, candidates, strict=True)
            ]
            dev_graphs = self._dev_graphs(dev, features, gold_spans=gold_spans, at_least=_LOWEST_IN_TRAINING)
        sampler = pair_sampler(examples, self.settings)

        def loss(indexes: Sequence[int]) -> Tensor:
            vectors = Vectors.join([sometimes_without_video(features([wholes[index]])) for index in indexes])
            return link_loss(self.links, examples, indexes, sampler, vectors, self.settings) / self.settings.batch_words

        stage = Stage(
            name="pair and relation heads",
            network=self.links,
            sizes=list(map(len, wholes)),
            loss=loss,
            dev_score=lambda: self._threshold(dev, dev_graphs, features, relations=False).f1,
            epochs=self.settings.epochs,
        )
        yield [stage]

    def examples(self, document: Document) -> Sequence[Excerpt]:
        return [whole(document)]

    def joint_loss(self, excerpt: Excerpt, vectors: Vectors) -> PairLoss:
        example = LinkExample.of(excerpt.document, self.scheme, None, 0)
        loss = mention_loss(self.mentions, excerpt, self.mentions.words(vectors))
        loss = loss + link_loss(
            self.links, [example], [0], pair_sampler([example], self.settings), vectors, self.settings
        )
        with torch.no_grad():
            graph = self.links.encode(vectors, example.graph)
            scores = self.links.pair.score(graph, graph.pairs(example.pairs))
        return PairLoss(loss, example.pairs[0], scores, example.relations != NO_RELATION)

    def choose_thresholds(self, dev: Sequence[Document], features: FeatureSource) -> dict[str, float]:
        given, found = (self._dev_graphs(dev, features, gold_spans=gold_spans) for gold_spans in (True, False))
        return {
            "mention": mention_threshold(self.mentions, dev, features).threshold,
            "link": self._threshold(dev, found, features, relations=False).threshold,
            "link_of_gold_mentions": self._threshold(dev, given, features, relations=False).threshold,
            "relation": self._threshold(dev, given, features, relations=True).threshold,
        }

    def resolve(self, documents: Sequence[Document], features: FeatureSource, given: Given) -> list[Document]:
        threshold = self.thresholds["link" if given is None else "link_of_gold_mentions"]
        graphs = self.graphs(documents, features, given, at_least=min(threshold, self.thresholds["mention"]))
        return [
            self._annotate(document, graph, features([whole(document)]), threshold, given[index] if given else None)
            for index, (document, graph) in enumerate(zip(documents, graphs, strict=True))
        ]

    def _annotate(
        self, document: Document, graph: Graph, vectors: Vectors, threshold: float, given: Sequence[Mention] | None
    ) -> Document:
        pairs, probabilities = self.likely_links(graph, vectors, at_least=threshold)

        kept = graph.spans.kinds == STEP
        kept[pairs.flatten()] = True
        likely = torch.nonzero(graph.probabilities >= self.thresholds["mention"]).flatten()
        if given is None:
            likely = likely[select(graph.spans[likely], graph.probabilities[likely], nested=self.scheme.nested)]
        kept[likely] = True
        graph = Graph(graph.lengths, graph.spans[kept], graph.probabilities[kept])
        pairs = (kept.cumsum(0) - 1)[pairs]

        keys, chances = graph.spans.as_keys(), graph.probabilities.tolist()
        linked = dict(zip(map(tuple, pairs.T.tolist()), probabilities.tolist(), strict=True))
        links, alone = [], []
        for block, related, relations in self._relations(graph, vectors):
            for (i, j), chance, relation in zip(block.T.tolist(), related.tolist(), relations.tolist(), strict=True):
                if (i, j) in linked:
                    links.append(Found(keys[i], keys[j], relation, linked[i, j]))
                if chance >= self.thresholds["relation"]:
                    anaphor, antecedent, label = Found(keys[i], keys[j], relation, chance).directed(self.scheme)
                    alone.append([*anaphor, *antecedent, label])
        spans = {key: round(chance, 4) for key, chance in zip(keys, chances, strict=True) if key[2] != "step"}
        document = replace(document, meta={**document.meta, "relations_alone": alone})
        return annotated(document, self.scheme, spans, links, given)

    def graphs(
        self, documents: Sequence[Document], features: FeatureSource, given: Given, *, at_least: float
    ) -> list[Graph]:
        """The given mentions, or else every candidate span that can be part of a link of probability `at_least`.

        A link is never likelier than either of its ends, so leaving the others out changes no result.
        """
        lengths = [whole(document).lengths for document in documents]
        if given is not None:
            spans = (Spans.of(dict.fromkeys((m.start, m.end, m.kind) for m in mentions)) for mentions in given)
            return list(map(Graph.of, lengths, spans))
        found = scan([self.mentions], documents, features, at_least=at_least)
        return [Graph.of(each, one.spans, one.probabilities) for each, one in zip(lengths, found, strict=True)]

    def likely_links(self, graph: Graph, vectors: Vectors, *, at_least: float) -> tuple[Tensor, Tensor]:
        """The [2, links] indexes and the probabilities of the pairs that reach `at_least`, scored in blocks."""
        encoded = self.links.encode(vectors, graph)
        spans = self.links.pair.first.prepare(encoded.parts, encoded.factors)
        pairs, probabilities = [], []
        for offered in graph.pair_blocks(self.scheme):
            block = offered[:, graph.probabilities[offered].prod(0) >= at_least]
            chance = self.links.pair(spans, encoded.pairs(block)).sigmoid() * graph.probabilities[block].prod(0)
            pairs.append(block[:, chance >= at_least])
            probabilities.append(chance[chance >= at_least])
        return torch.cat(pairs, dim=1), torch.cat(probabilities)

    def _relations(self, graph: Graph, vectors: Vectors) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """For each block of pairs: its indexes, the probability of any relation, and the likeliest one."""
        encoded = self.links.encode(vectors, graph)
        spans = self.links.relation.first.prepare(encoded.parts, encoded.factors)
        for block in graph.pair_blocks(self.scheme):
            classes = self.links.relation(spans, encoded.pairs(block)).softmax(1)
            yield block, 1 - classes[:, -1], classes[:, :-1].argmax(1)

    def _dev_graphs(
        self, dev: Sequence[Document], features: FeatureSource, *, gold_spans: bool, at_least: float = LOWEST_THRESHOLD
    ) -> list[Graph]:
        given = list(map(self.inputs.task.granted, dev)) if gold_spans else None
        return self.graphs(dev, features, given, at_least=at_least)

    def _threshold(
        self, dev: Sequence[Document], graphs: Sequence[Graph], features: FeatureSource, *, relations: bool
    ) -> Choice:
        """The best threshold of the pair head, or of the relation head on its own."""
        probabilities, correct, gold_count = [], [], 0
        for document, graph in zip(dev, graphs, strict=True):
            gold, vectors = gold_links(document, self.scheme), features([whole(document)])
            gold_count += len(gold)
            if relations:
                for pairs, related, labels in self._relations(graph, vectors):
                    probabilities.append(related)
                    correct.append(graph.relations(pairs, gold) == labels)
            else:
                pairs, chances = self.likely_links(graph, vectors, at_least=LOWEST_THRESHOLD)
                probabilities.append(chances)
                correct.append(graph.relations(pairs, gold) != NO_RELATION)
        return best_threshold(torch.cat(probabilities), torch.cat(correct), gold_count)
