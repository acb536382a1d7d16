"""The two ways to train the ranker: on gold mentions after the mention head, or with it on its pruned spans."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import ceil

import torch
from torch import Tensor, nn
from torch.nn import functional

from heads.batches import FeatureSource, Passage, passages
from heads.coreference.ranker import AntecedentRanker, ranking_loss
from heads.coreference.table import MentionTable
from heads.layers.pair import Pairs
from heads.layers.words import WordEncoder
from heads.mentions.head import REFERRING, MentionHead
from heads.mentions.selection import select
from heads.mentions.stage import mention_examples
from heads.spans import SpanKey, Spans
from heads.trainer import Stage
from storage.document import Document


@dataclass(frozen=True)
class RankingExample:
    passage: Passage
    table: MentionTable
    candidates: Tensor
    blocks: list[Pairs]
    clusters: Tensor

    @classmethod
    def of(
        cls, ranker: AntecedentRanker, passage: Passage, spans: Spans, gold: dict[SpanKey, int], words: Tensor
    ) -> "RankingExample":
        table = MentionTable.of(passage, spans, words)
        candidates = ranker.candidates(table)
        clusters = torch.tensor([gold.get(key, -1) for key in spans.shifted(passage.start).as_keys()], dtype=torch.long)
        blocks = list(ranker.blocks(table, candidates))
        # The vectors have served for the features, and keeping them would hold much of the cache in memory.
        return cls(passage, replace(table, directions=torch.empty(0)), candidates, blocks, clusters)


def gold_clusters(document: Document) -> dict[SpanKey, int]:
    members = ((document.mentions[m], number) for number, cluster in enumerate(document.clusters) for m in cluster)
    return {(mention.start, mention.end, "phrase"): number for mention, number in members}


def gold_spans(document: Document, *, non_referring: bool) -> Spans:
    """The document's mentions in reading order."""
    idle = [(m.start, m.end, m.kind) for m in document.mentions if non_referring and not m.referring]
    spans = Spans.of(dict.fromkeys([*gold_clusters(document), *idle]))
    return spans[spans.reading_order()]


def within(passage: Passage, spans: Spans) -> Spans:
    """Those of a document's spans that lie in the passage, counted from its first word."""
    return spans[(spans.starts >= passage.start) & (spans.ends <= passage.end)].shifted(-passage.start)


def ranker_stage(
    words: WordEncoder,
    ranker: AntecedentRanker,
    train: Sequence[Document],
    features: FeatureSource,
    dev_score: Callable[[], float],
) -> Stage:
    settings = ranker.settings
    examples = []
    for document in train:
        gold, spans = gold_clusters(document), gold_spans(document, non_referring=settings.rank_non_referring)
        for passage in passages(document, settings.passage_words):
            examples.append(RankingExample.of(ranker, passage, within(passage, spans), gold, features([passage]).words))

    def passage_loss(example: RankingExample) -> Tensor:
        encoded = words(features([example.passage]))
        return ranking_loss(ranker(encoded, example.table, example.blocks), example.candidates, example.clusters)

    return Stage(
        name="pair head",
        network=nn.ModuleList([words, ranker]),
        sizes=[len(example.passage) for example in examples],
        loss=lambda indexes: torch.stack([passage_loss(examples[i]) for i in indexes]).sum() / settings.batch_words,
        dev_score=dev_score,
        epochs=settings.epochs,
    )


def prune(spans: Spans, scores: Tensor, *, words: int, ratio: float) -> Tensor:
    """Lee et al. (2017): keep the best `ratio` × `words` spans that do not cross."""
    return select(spans, scores, nested=True, limit=ceil(ratio * words))


def referring_log_odds(logits: Tensor) -> Tensor:
    """The mention score of the joint model, from logits or log probabilities."""
    return logits[:, REFERRING] - logits.index_fill(1, torch.tensor([REFERRING]), -torch.inf).logsumexp(1)


def joint_stage(
    head: MentionHead,
    ranker: AntecedentRanker,
    train: Sequence[Document],
    features: FeatureSource,
    dev_score: Callable[[], float],
) -> Stage:
    """s(i, j) = s_m(i) + s_m(j) + s_a(i, j). A mention loss is added, without which singletons could not be found."""
    settings = ranker.settings
    examples = list(mention_examples(head, train, settings.passage_words))
    gold = {id(document): gold_clusters(document) for document in train}

    def passage_loss(index: int) -> Tensor:
        passage, spans = examples[index].passage, examples[index].spans
        vectors = features([passage])
        encoded = head.words(vectors)
        logits = head(encoded, spans)
        mention_scores = referring_log_odds(logits)
        kept = prune(spans, mention_scores.detach(), words=len(passage), ratio=settings.pruning_ratio)
        example = RankingExample.of(ranker, passage, spans[kept], gold[id(passage.document)], vectors.words)
        scores = ranker(encoded, example.table, example.blocks)
        scores = scores + mention_scores.index_select(0, kept[example.candidates].flatten()).view(2, -1).sum(0)
        mention_loss = functional.cross_entropy(logits, examples[index].labels, reduction="sum")
        return ranking_loss(scores, example.candidates, example.clusters) + mention_loss

    return Stage(
        name="mention and pair heads",
        network=nn.ModuleList([head, ranker]),
        sizes=[len(example.passage) for example in examples],
        loss=lambda indexes: torch.stack([passage_loss(index) for index in indexes]).sum() / settings.batch_words,
        dev_score=dev_score,
        epochs=settings.epochs,
    )
