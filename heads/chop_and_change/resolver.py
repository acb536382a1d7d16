"""The `chop-and-change` preset: train its three heads, and turn their scores into mentions and links."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor

from heads.batches import Excerpt, FeatureSource, Vectors, whole
from heads.chop_and_change.graph import Graph
from heads.chop_and_change.loss import LinkExample, LinkLoss
from heads.chop_and_change.network import EncodedGraph, LinkNetwork, OverPairs
from heads.chop_and_change.settings import ChopAndChangeSettings
from heads.crossing import device_of, run_on, to_cpu, to_device
from heads.layers.pair import PreparedSpans
from heads.layers.visual import sometimes_without_video
from heads.links import FoundLink, with_links
from heads.mentions.head import MentionHead, scan
from heads.mentions.training import mention_loss, mention_stages, mention_threshold
from heads.resolver import Given, Inputs, PairLoss, TunesEncoder
from heads.scheme import NO_RELATION, SpanKey, gold_links, key_of, unfindable, unlinkable
from heads.spans import STEP, Spans, select
from heads.thresholds import LOWEST_THRESHOLD, BestThreshold, best_threshold, shown
from heads.trainer import Stage
from storage.document import Document, Mention
from storage.unlabelled import RELATIONS_ALONE

_LOWEST_IN_TRAINING = 0.15
"""The dev score of an epoch leaves out less likely mentions, whose links fall short of any useful threshold."""


class _Block(NamedTuple):
    """Some pairs of one document, as they stay on the CPU."""

    document_index: int
    pairs: Tensor
    """[2, pairs]."""


@dataclass(frozen=True)
class _HeadInput:
    """What a head reads to score a block. It crosses to the head's device."""

    encoded: EncodedGraph
    prepared: PreparedSpans
    pairs: Tensor


class _ScoredBlock(NamedTuple):
    document_index: int
    pairs: Tensor
    logits: Tensor


class ChopAndChange(TunesEncoder):
    """The `chop-and-change` preset. `self.mentions` is its mention head, and `self.links` has the other two.

    P(link) = P(anaphor is a mention) × P(antecedent is one) × sigmoid(pair), where given mentions and steps count 1.
    As in the paper, every pair of a document is scored, so its time grows with the square of the document.
    """

    Settings: ClassVar[type[ChopAndChangeSettings]] = ChopAndChangeSettings
    settings: ChopAndChangeSettings
    task = "links"
    threshold_names = ("mention", "link", "link_of_gold_mentions", "relation")

    def __init__(self, settings: ChopAndChangeSettings, inputs: Inputs) -> None:
        super().__init__(settings, inputs)
        self.scheme = inputs.scheme
        self.mentions = MentionHead(inputs.word_width, settings, nulls=self.scheme.nulls, nested=self.scheme.nested)
        self.links = LinkNetwork(settings, inputs)

    def stages(
        self, train: Sequence[Document], dev: Sequence[Document], features: FeatureSource
    ) -> Iterator[Sequence[Stage]]:
        yield mention_stages([self.mentions], train, dev, features, self.settings)
        yield [self._link_stage(train, dev, features)]

    def choose_thresholds(self, dev: Sequence[Document], features: FeatureSource) -> dict[str, float]:
        of_given = self.graphs(dev, features, self._gold_mentions(dev), at_least=LOWEST_THRESHOLD)
        of_found = self.graphs(dev, features, None, at_least=LOWEST_THRESHOLD)
        return {
            "mention": mention_threshold(self.mentions, dev, features).threshold,
            "link": self._link_threshold(dev, of_found, features).threshold,
            "link_of_gold_mentions": self._link_threshold(dev, of_given, features).threshold,
            "relation": self._relation_threshold(dev, of_given, features).threshold,
        }

    def link_thresholds(self, probability: float) -> dict[str, float]:
        return {"link": probability, "link_of_gold_mentions": probability}

    def resolve(self, documents: Sequence[Document], features: FeatureSource, given: Given) -> list[Document]:
        threshold = self.thresholds["link" if given is None else "link_of_gold_mentions"]
        graphs = self.graphs(documents, features, given, at_least=min(threshold, self.thresholds["mention"]))
        likely = list(self.likely_links(documents, graphs, features, at_least=threshold))
        probabilities = [_by_keys(graph, *links) for graph, links in zip(graphs, likely, strict=True)]
        kept = [
            self._without_unlikely_spans(graph, pairs, were_found=given is None)
            for graph, (pairs, _) in zip(graphs, likely, strict=True)
        ]
        resolved = []
        for index, blocks in enumerate(self._scored_blocks(self.links.relation, documents, kept, features)):
            own_given = None if given is None else given[index]
            resolved.append(self._annotate(documents[index], kept[index], probabilities[index], blocks, own_given))
        return resolved

    def beyond(self, documents: Sequence[Document]) -> Counter[str]:
        counts = unfindable(documents, max_width=self.settings.max_width, nested=self.scheme.nested)
        for document in documents:
            counts.update(unlinkable(document, self.scheme))
        return counts

    def examples(self, document: Document) -> Sequence[Excerpt]:
        return [whole(document)]

    def joint_loss(self, excerpt: Excerpt, vectors: Vectors) -> PairLoss:
        example = LinkExample.of(excerpt.document, self.scheme)
        of_mentions = mention_loss(self.mentions, excerpt, self.mentions.words(vectors))
        of_links = LinkLoss(self.links, [example], self.settings)([0], vectors)
        with torch.no_grad():
            graph, pairs = to_device((example.graph, example.pairs), vectors.words.device)
            encoded = self.links.encode(vectors, graph)
            scores = to_cpu(self.links.pair.score(encoded, encoded.pairs(pairs)))
        return PairLoss(of_mentions + of_links, anaphors=example.pairs[0], scores=scores, true=example.is_linked)

    def graphs(
        self, documents: Sequence[Document], features: FeatureSource, given: Given, *, at_least: float
    ) -> list[Graph]:
        """Of the given mentions, or else of every candidate span that can be part of a link of probability `at_least`.

        A link is never likelier than either of its ends, so leaving the others out changes no result.
        """
        if given is not None:
            return [
                Graph.of(whole(document).lengths, Spans.of(dict.fromkeys(map(key_of, mentions))))
                for document, mentions in zip(documents, given, strict=True)
            ]
        scanned = scan([self.mentions], documents, features, at_least=at_least)
        return [
            Graph.of(whole(document).lengths, found.spans, found.probabilities)
            for document, found in zip(documents, scanned, strict=True)
        ]

    def likely_links(
        self, documents: Sequence[Document], graphs: Sequence[Graph], features: FeatureSource, *, at_least: float
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """For each document, the [2, links] indexes and the probabilities of the pairs that reach `at_least`."""
        by_document = self._scored_blocks(self.links.pair, documents, graphs, features, ends_at_least=at_least)
        for graph, blocks in zip(graphs, by_document, strict=True):
            likely_pairs = []
            likely_probabilities = []
            for block in blocks:
                probabilities = block.logits.sigmoid() * graph.probabilities[block.pairs].prod(0)
                is_likely = probabilities >= at_least
                likely_pairs.append(block.pairs[:, is_likely])
                likely_probabilities.append(probabilities[is_likely])
            yield torch.cat(likely_pairs, dim=1), torch.cat(likely_probabilities)

    def _scored_blocks(
        self,
        head: OverPairs,
        documents: Sequence[Document],
        graphs: Sequence[Graph],
        features: FeatureSource,
        ends_at_least: float = 0,
    ) -> Iterator[Iterable[_ScoredBlock]]:
        """For each document in turn, the pairs whose ends are both mentions with at least this probability.

        Blocks are scored as they are asked for, so read those of one document before asking for the next.
        """
        inputs = self._head_inputs(head, documents, graphs, features, ends_at_least)
        scored = _score_blocks(head, inputs)
        for _, of_document in groupby(scored, key=lambda block: block.document_index):
            yield of_document

    def _head_inputs(
        self,
        head: OverPairs,
        documents: Sequence[Document],
        graphs: Sequence[Graph],
        features: FeatureSource,
        ends_at_least: float,
    ) -> Iterator[tuple[_Block, _HeadInput]]:
        """Each document is encoded once for all its blocks. It has at least one, which may be empty."""
        graphs_on_device = to_device(list(graphs), device_of(head))
        for index, graph in enumerate(graphs):
            vectors = features([whole(documents[index])])
            encoded = self.links.encode(vectors, graphs_on_device[index])
            prepared = head.prepare(encoded)
            for candidates in graph.pair_blocks(self.scheme):
                of_both_ends = graph.probabilities[candidates].prod(0)
                pairs = candidates[:, of_both_ends >= ends_at_least]
                yield _Block(index, pairs), _HeadInput(encoded, prepared, pairs)

    def _gold_mentions(self, documents: Sequence[Document]) -> Given:
        return [self.inputs.task.granted(document) for document in documents]

    def _link_stage(self, train: Sequence[Document], dev: Sequence[Document], features: FeatureSource) -> Stage:
        """It needs the mention head to be trained already."""
        with torch.no_grad():
            examples = [self._link_example(document, features) for document in train]
            given = self._gold_mentions(dev) if self.settings.spans == "gold" else None
            dev_graphs = self.graphs(dev, features, given, at_least=_LOWEST_IN_TRAINING)
        link_loss = LinkLoss(self.links, examples, self.settings)
        excerpts = [whole(document) for document in train]

        def loss(indexes: Sequence[int]) -> Tensor:
            vectors = Vectors.join([sometimes_without_video(features([excerpts[index]])) for index in indexes])
            return link_loss(indexes, vectors) / self.settings.batch_words

        best_threshold_on = self._relation_threshold if self.has_new_labels else self._link_threshold
        return Stage(
            name="pair and relation heads",
            network=self.links,
            sizes=[len(excerpt) for excerpt in excerpts],
            loss=loss,
            dev_score=lambda: best_threshold_on(dev, dev_graphs, features).f1,
            epochs=self.settings.epochs,
        )

    def _link_example(self, document: Document, features: FeatureSource) -> LinkExample:
        if self.settings.spans == "gold":
            return LinkExample.of(document, self.scheme)
        [candidates] = scan([self.mentions], [document], features, at_least=0)
        return LinkExample.of(document, self.scheme, candidates, self.settings.negative_spans)

    def _annotate(
        self,
        document: Document,
        graph: Graph,
        link_probabilities: Mapping[tuple[SpanKey, SpanKey], float],
        relations: Iterable[_ScoredBlock],
        given: Sequence[Mention] | None,
    ) -> Document:
        # The relation head labels the links. The paper also scores it by itself, on all pairs.
        links = []
        relations_alone = []
        for related in self._related_pairs(graph, relations):
            probability = link_probabilities.get((related.later, related.earlier))
            if probability is not None:
                links.append(related._replace(probability=probability))
            if related.probability >= self.thresholds["relation"]:
                anaphor, antecedent, relation = related.directed(self.scheme)
                relations_alone.append([*anaphor, *antecedent, relation])

        found = graph[graph.spans.kinds != STEP]
        mentions = dict(zip(found.spans.as_keys(), map(shown, found.probabilities.tolist()), strict=True))
        document = replace(document, meta={**document.meta, RELATIONS_ALONE: relations_alone})
        return with_links(document, self.scheme, mentions, links, given)

    def _without_unlikely_spans(self, graph: Graph, links: Tensor, *, were_found: bool) -> Graph:
        """What stays is the steps, the ends of the [2, links], and the likely mentions that fit together."""
        likely = torch.nonzero(graph.probabilities >= self.thresholds["mention"]).flatten()
        if were_found:
            likely = likely[select(graph.spans[likely], graph.probabilities[likely], nested=self.scheme.nested)]
        is_kept = graph.spans.kinds == STEP
        is_kept[links.flatten()] = True
        is_kept[likely] = True
        return graph[is_kept]

    def _related_pairs(self, graph: Graph, relations: Iterable[_ScoredBlock]) -> Iterator[FoundLink]:
        """Every pair, with its likeliest relation and the probability that it has any."""
        keys = graph.spans.as_keys()
        for pairs, probabilities, labels in self._relation_blocks(relations):
            rows = zip(pairs.T.tolist(), labels.tolist(), probabilities.tolist(), strict=True)
            for (later, earlier), label, probability in rows:
                yield FoundLink(keys[later], keys[earlier], label, probability)

    def _relation_blocks(self, relations: Iterable[_ScoredBlock]) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """For each block of pairs: its indexes, the probability of any relation, and the likeliest one."""
        predicted = torch.tensor(self.scheme.predicted_classes)
        for block in relations:
            classes = block.logits.softmax(1)
            of_relations, of_none = classes[:, predicted], classes[:, -1]
            yield block.pairs, 1 - of_none, predicted[of_relations.argmax(1)]

    def _link_threshold(
        self, dev: Sequence[Document], graphs: Sequence[Graph], features: FeatureSource
    ) -> BestThreshold:
        probabilities = []
        correct = []
        gold_count = 0
        likely = self.likely_links(dev, graphs, features, at_least=LOWEST_THRESHOLD)
        for document, graph, (pairs, own_probabilities) in zip(dev, graphs, likely, strict=True):
            gold = gold_links(document, self.scheme)
            probabilities.append(own_probabilities)
            correct.append(graph.relations(pairs, gold) != NO_RELATION)
            gold_count += len(gold)
        return best_threshold(torch.cat(probabilities), torch.cat(correct), gold_count)

    def _relation_threshold(
        self, dev: Sequence[Document], graphs: Sequence[Graph], features: FeatureSource
    ) -> BestThreshold:
        """Of the relation head on its own."""
        probabilities = []
        correct = []
        gold_count = 0
        by_document = self._scored_blocks(self.links.relation, dev, graphs, features)
        for document, graph, relations in zip(dev, graphs, by_document, strict=True):
            gold = gold_links(document, self.scheme)
            for pairs, own_probabilities, labels in self._relation_blocks(relations):
                probabilities.append(own_probabilities)
                correct.append(graph.relations(pairs, gold) == labels)
            gold_count += len(gold)
        return best_threshold(torch.cat(probabilities), torch.cat(correct), gold_count)


def _score_blocks(head: OverPairs, inputs: Iterable[tuple[_Block, _HeadInput]]) -> Iterator[_ScoredBlock]:
    def score(given: _HeadInput) -> Tensor:
        logits: Tensor = head(given.prepared, given.encoded.pairs(given.pairs))
        return logits

    for block, logits in run_on(device_of(head), score, inputs):
        yield _ScoredBlock(block.document_index, block.pairs, logits)


def _by_keys(graph: Graph, pairs: Tensor, probabilities: Tensor) -> dict[tuple[SpanKey, SpanKey], float]:
    """The probability of each of the [2, pairs], by its later and its earlier span."""
    keys = graph.spans.as_keys()
    rows = zip(pairs.T.tolist(), probabilities.tolist(), strict=True)
    return {(keys[later], keys[earlier]): probability for (later, earlier), probability in rows}
