"""Training examples of the pair and relation heads, and their loss."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import torch
from torch import Tensor
from torch.nn import functional

from heads.batches import Vectors, whole
from heads.chop_and_change.graph import Graph
from heads.chop_and_change.network import LinkNetwork
from heads.mentions.head import ScoredSpans
from heads.mentions.stage import gold_classes
from heads.negatives import NegativeSampler
from heads.randomness import generator
from heads.scheme import NO_RELATION, gold_links
from heads.settings import ChopAndChangeSettings
from heads.spans import Spans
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
        cls, document: Document, scheme: Scheme, candidates: ScoredSpans | None, negative_spans: float
    ) -> "LinkExample":
        """The gold mentions, and `negative_spans` times as many of the `candidates` that most look like mentions."""
        gold = gold_classes(document)
        keys = list(gold)
        if candidates is not None:
            ranked = candidates.spans[torch.argsort(candidates.probabilities, descending=True, stable=True)]
            keys += [key for key in ranked.as_keys() if key not in gold][: round(negative_spans * len(gold))]
        graph = Graph.of(whole(document).lengths, Spans.of(keys))
        pairs = graph.pairs(scheme)
        return cls(graph, pairs, graph.relations(pairs, gold_links(document, scheme)))

    @classmethod
    def join(cls, examples: Sequence["LinkExample"]) -> "LinkExample":
        offsets = accumulate((len(example.graph.spans) for example in examples), initial=0)
        return cls(
            Graph.join([example.graph for example in examples]),
            torch.cat([example.pairs + offset for example, offset in zip(examples, offsets, strict=False)], dim=1),
            torch.cat([example.relations for example in examples]),
        )


def pair_sampler(examples: Sequence[LinkExample], settings: ChopAndChangeSettings) -> NegativeSampler:
    return NegativeSampler([each.relations != NO_RELATION for each in examples], share=settings.negative_pairs)


def link_loss(
    network: LinkNetwork,
    examples: Sequence[LinkExample],
    indexes: Sequence[int],
    sampler: NegativeSampler,
    vectors: Vectors,
    settings: ChopAndChangeSettings,
) -> Tensor:
    """The summed cross-entropy of both heads on some examples, each on the links and its own sample of other pairs."""
    example = LinkExample.join([examples[index] for index in indexes])
    encoded = network.encode(vectors, example.graph)
    pairs, linked = encoded.pairs(example.pairs), example.relations != NO_RELATION

    sample, weights = sampler.draw(indexes)
    logits = network.pair.score(encoded, pairs[sample])
    sampler.observe(logits.detach().sigmoid())
    loss = functional.binary_cross_entropy_with_logits(logits, linked[sample].float(), weights, reduction="sum")

    links_first = torch.argsort(torch.rand(len(pairs), generator=generator()) - linked.float())
    sample = links_first[: int(linked.sum()) * (1 + settings.relation_negatives)]
    logits = network.relation(network.relation.first.prepare(encoded.parts, encoded.factors), pairs[sample])
    # The last class is for no relation.
    return loss + functional.cross_entropy(logits, example.relations[sample] % logits.shape[1], reduction="sum")
