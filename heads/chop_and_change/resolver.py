"""Train the three recipe heads, and turn their scores into mentions and links."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import torch
from torch import Tensor

from heads.batches import Vectors, VectorSource, whole
from heads.chop_and_change.graph import NO_RELATION, Graph, gold_links
from heads.chop_and_change.loss import LinkExample, link_loss, sometimes_without_video
from heads.chop_and_change.network import LinkNetwork
from heads.mentions.head import MentionHead, scan
from heads.mentions.selection import select
from heads.mentions.stage import mention_stage, mention_threshold
from heads.resolver import Resolver, granted_mentions
from heads.settings import RecipeSettings
from heads.spans import STEP, Spans
from heads.thresholds import LOWEST_THRESHOLD, Choice, best_threshold
from heads.trainer import Stage
from storage.document import RELATIONS, Document, Link, Mention


class RecipeResolver(Resolver):
    """P(link) = P(anaphor is a mention) × P(antecedent is one) × sigmoid(pair); given mentions and steps count 1."""

    settings: RecipeSettings

    threshold_names = (*Resolver.threshold_names, "link_of_gold_mentions", "relation")

    def __init__(self, settings: RecipeSettings, *, word_width: int, frame_width: int) -> None:
        super().__init__(settings, word_width=word_width, frame_width=frame_width)
        self.mentions = MentionHead(word_width, settings, recipes=True)
        self.links = LinkNetwork(settings, word_width=word_width, frame_width=frame_width)

    def stages(self, train: Sequence[Document], dev: Sequence[Document], vectors: VectorSource) -> Iterator[Stage]:
        yield mention_stage(self.mentions, train, dev, vectors, self.settings)
        gold_spans = self.settings.spans == "gold"
        with torch.no_grad():
            candidates = (None if gold_spans else scan([self.mentions], d, vectors(d).words, at_least=0) for d in train)
            examples = [
                LinkExample.of(document, scored, self.settings.negative_spans)
                for document, scored in zip(train, candidates, strict=True)
            ]
            dev_graphs = self._graphs(dev, vectors, gold_spans=gold_spans)

        def loss(indexes: Sequence[int]) -> Tensor:
            batch = LinkExample.join([examples[index] for index in indexes])
            inputs = Vectors.join([sometimes_without_video(vectors(train[index])) for index in indexes])
            return link_loss(self.links, batch, inputs, self.settings)

        yield Stage(
            name="pair and relation heads",
            network=self.links,
            sizes=[len(document.words) for document in train],
            loss=loss,
            dev_score=lambda: self._threshold(dev, dev_graphs, vectors, relations=False).f1,
            epochs=self.settings.epochs,
        )

    def choose_thresholds(self, dev: Sequence[Document], vectors: VectorSource) -> dict[str, float]:
        given, found = (self._graphs(dev, vectors, gold_spans=gold_spans) for gold_spans in (True, False))
        return {
            "mention": mention_threshold(self.mentions, dev, vectors).threshold,
            "link": self._threshold(dev, found, vectors, relations=False).threshold,
            "link_of_gold_mentions": self._threshold(dev, given, vectors, relations=False).threshold,
            "relation": self._threshold(dev, given, vectors, relations=True).threshold,
        }

    def resolve(self, document: Document, vectors: Vectors, given: Sequence[Mention] | None) -> Document:
        threshold = self.thresholds["link" if given is None else "link_of_gold_mentions"]
        graph = self.graph(document, vectors, given, at_least=min(threshold, self.thresholds["mention"]))
        pairs, probabilities = self.likely_links(graph, vectors, at_least=threshold)

        kept = graph.spans.kinds == STEP
        kept[pairs.flatten()] = True
        likely = torch.nonzero(graph.probabilities >= self.thresholds["mention"]).flatten()
        if given is None:
            likely = likely[select(graph.spans[likely], graph.probabilities[likely], nested=False)]
        kept[likely] = True
        graph = Graph(graph.lengths, graph.spans[kept], graph.probabilities[kept])
        pairs = (kept.cumsum(0) - 1)[pairs]

        keys = graph.spans.as_keys()
        mentions = tuple(
            Mention(*key, probability=None if given is not None or key[2] == "step" else round(probability, 4))
            for key, probability in zip(keys, graph.probabilities.tolist(), strict=True)
        )
        linked = dict(zip(map(tuple, pairs.T.tolist()), probabilities.tolist(), strict=True))
        links, alone = [], []
        for block, related, relations in self._relations(graph, vectors):
            for (i, j), chance, relation in zip(block.T.tolist(), related.tolist(), relations.tolist(), strict=True):
                if (i, j) in linked:
                    links.append(Link(i, j, RELATIONS[relation], probability=round(linked[i, j], 4)))
                if chance >= self.thresholds["relation"]:
                    alone.append([*keys[i], *keys[j], RELATIONS[relation]])
        return replace(
            document, mentions=mentions, links=tuple(links), meta={**document.meta, "relations_alone": alone}
        )

    def graph(self, document: Document, vectors: Vectors, given: Sequence[Mention] | None, *, at_least: float) -> Graph:
        """The given mentions, or else every candidate span that can be part of a link of probability `at_least`.

        A link is never likelier than either of its ends, so leaving the others out changes no result.
        """
        lengths = whole(document).lengths
        if given is not None:
            return Graph.of(lengths, Spans.of(dict.fromkeys((m.start, m.end, m.kind) for m in given)))
        scored = scan([self.mentions], document, vectors.words, at_least=at_least)
        return Graph.of(lengths, scored.spans, scored.probabilities)

    def likely_links(self, graph: Graph, vectors: Vectors, *, at_least: float) -> tuple[Tensor, Tensor]:
        """The [2, links] indexes and the probabilities of the pairs that reach `at_least`, scored in blocks."""
        encoded = self.links.encode(vectors, graph)
        spans = self.links.pair.first.prepare(encoded.parts, encoded.factors)
        pairs, probabilities = [], []
        for block in graph.pair_blocks():
            chance = self.links.pair(spans, encoded.pairs(block)).sigmoid() * graph.probabilities[block].prod(0)
            pairs.append(block[:, chance >= at_least])
            probabilities.append(chance[chance >= at_least])
        return torch.cat(pairs, dim=1), torch.cat(probabilities)

    def _relations(self, graph: Graph, vectors: Vectors) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """For each block of pairs: its indexes, the probability of any relation, and the likeliest of the three."""
        encoded = self.links.encode(vectors, graph)
        spans = self.links.relation.first.prepare(encoded.parts, encoded.factors)
        for block in graph.pair_blocks():
            classes = self.links.relation(spans, encoded.pairs(block)).softmax(1)
            yield block, 1 - classes[:, NO_RELATION], classes[:, :NO_RELATION].argmax(1)

    def _graphs(self, dev: Sequence[Document], vectors: VectorSource, *, gold_spans: bool) -> list[Graph]:
        return [
            self.graph(d, vectors(d), granted_mentions(d) if gold_spans else None, at_least=LOWEST_THRESHOLD)
            for d in dev
        ]

    def _threshold(
        self, dev: Sequence[Document], graphs: Sequence[Graph], vectors: VectorSource, *, relations: bool
    ) -> Choice:
        """The best threshold of the pair head, or of the relation head on its own."""
        probabilities, correct, gold_count = [], [], 0
        for document, graph in zip(dev, graphs, strict=True):
            gold = gold_links(document)
            gold_count += len(gold)
            if relations:
                for pairs, related, labels in self._relations(graph, vectors(document)):
                    probabilities.append(related)
                    correct.append(graph.relations(pairs, gold) == labels)
            else:
                pairs, chances = self.likely_links(graph, vectors(document), at_least=LOWEST_THRESHOLD)
                probabilities.append(chances)
                correct.append(graph.relations(pairs, gold) != NO_RELATION)
        return best_threshold(torch.cat(probabilities), torch.cat(correct), gold_count)
