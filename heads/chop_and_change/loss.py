"""Training examples of the pair and relation heads, and their loss."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from heads.batches import Vectors, join_indexes, whole
from heads.chop_and_change.graph import Graph
from heads.chop_and_change.network import EncodedGraph, LinkNetwork, OverPairs
from heads.chop_and_change.settings import ChopAndChangeSettings
from heads.crossing import device_of, to_cpu, to_device
from heads.mentions.head import ScoredSpans
from heads.mentions.training import gold_classes
from heads.negatives import NegativeSampler
from heads.scheme import NO_RELATION, gold_links
from heads.spans import Spans
from heads.threads import generator
from storage.document import Document
from storage.model_folder import Scheme


@dataclass(frozen=True)
class LinkExample:
    """A graph, its [2, pairs] indexes and the gold relation of each pair."""

    graph: Graph
    pairs: Tensor
    relations: Tensor

    @classmethod
    def of(
        cls, document: Document, scheme: Scheme, candidates: ScoredSpans | None = None, negative_spans: float = 0
    ) -> "LinkExample":
        """The gold mentions, and `negative_spans` times as many of the `candidates` that most look like mentions."""
        gold = gold_classes(document)
        keys = list(gold)
        if candidates is not None:
            likeliest_first = candidates.spans[torch.argsort(candidates.probabilities, descending=True, stable=True)]
            wrong = [key for key in likeliest_first.as_keys() if key not in gold]
            keys += wrong[: round(negative_spans * len(gold))]
        graph = Graph.of(whole(document).lengths, Spans.of(keys))
        pairs = graph.pairs(scheme)
        return cls(graph, pairs, graph.relations(pairs, gold_links(document, scheme)))

    @classmethod
    def join(cls, examples: Sequence["LinkExample"]) -> "LinkExample":
        graphs = [example.graph for example in examples]
        return cls(
            Graph.join(graphs),
            join_indexes([example.pairs for example in examples], [len(graph.spans) for graph in graphs]),
            torch.cat([example.relations for example in examples]),
        )

    @property
    def is_linked(self) -> Tensor:
        """[pairs]."""
        return self.relations != NO_RELATION


class LinkLoss:
    """The summed cross-entropy of both heads, each on the links and on its own sample of the other pairs."""

    def __init__(self, network: LinkNetwork, examples: Sequence[LinkExample], settings: ChopAndChangeSettings) -> None:
        self._network = network
        self._examples = examples
        self._negatives_per_link = settings.relation_negatives
        self._sampler = NegativeSampler([example.is_linked for example in examples], share=settings.negative_pairs)

    def __call__(self, indexes: Sequence[int], vectors: Vectors) -> Tensor:
        """Of the examples at `indexes`, whose documents have these vectors."""
        batch = LinkExample.join([self._examples[index] for index in indexes])
        # Dropout and the two samples draw from one generator, so another order would give a seed another model.
        encoded = self._network.encode(vectors, to_device(batch.graph, vectors.words.device))
        pair_rows, weights = self._sampler.draw(indexes)
        pair_logits = _logits(self._network.pair, encoded, batch.pairs[:, pair_rows])
        relation_rows = self._draw_for_relations(batch)
        relation_logits = _logits(self._network.relation, encoded, batch.pairs[:, relation_rows])

        pair_logits, relation_logits = to_cpu((pair_logits, relation_logits))
        self._sampler.observe(pair_logits.detach().sigmoid())

        is_linked = batch.is_linked[pair_rows].float()
        of_pairs = functional.binary_cross_entropy_with_logits(pair_logits, is_linked, weights, reduction="sum")
        no_relation_class = relation_logits.shape[1] - 1
        relations = torch.where(batch.is_linked, batch.relations, no_relation_class)[relation_rows]
        return of_pairs + functional.cross_entropy(relation_logits, relations, reduction="sum")

    def _draw_for_relations(self, batch: LinkExample) -> Tensor:
        """The rows of the links, and of some other pairs for each."""
        lots = torch.rand(len(batch.relations), generator=generator())
        shuffled_with_links_first = torch.where(batch.is_linked, lots - 1, lots).argsort()
        link_count = int(batch.is_linked.sum())
        return shuffled_with_links_first[: link_count * (1 + self._negatives_per_link)]


def _logits(head: OverPairs, encoded: EncodedGraph, pairs: Tensor) -> Tensor:
    """On the head's device, for [2, pairs] indexes that are on the CPU."""
    return head.score(encoded, encoded.pairs(to_device(pairs, device_of(head))))
