"""The two ways to train the ranker: after the mention head, or with it on its pruned spans."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import ceil

import torch
from torch import Tensor, nn
from torch.nn import functional

from heads.batches import Excerpt, FeatureSource, excerpts
from heads.dialogue.member import Member
from heads.dialogue.ranker import AntecedentRanker, coreferring, ranking_loss
from heads.dialogue.split_antecedents import member_pairs
from heads.dialogue.table import MentionTable
from heads.layers.pair import Pairs
from heads.mentions.head import referring_log_odds
from heads.mentions.selection import select
from heads.mentions.stage import mention_examples
from heads.negatives import NegativeSampler
from heads.scheme import SpanKey
from heads.spans import Spans
from heads.trainer import Stage
from storage.document import Document


@dataclass(frozen=True)
class RankingExample:
    excerpt: Excerpt
    table: MentionTable
    candidates: Tensor
    blocks: list[Pairs]
    clusters: Tensor
    members: Tensor

    @classmethod
    def of(
        cls, ranker: AntecedentRanker, excerpt: Excerpt, spans: Spans, gold: dict[SpanKey, int], words: Tensor
    ) -> "RankingExample":
        table = MentionTable.of(excerpt, spans, words)
        candidates = ranker.candidates(table)
        clusters = torch.tensor([gold.get(key, -1) for key in spans.shifted(excerpt.start).as_keys()], dtype=torch.long)
        blocks = list(ranker.blocks(table, candidates))
        members = member_pairs(candidates, clusters, excerpt.document.split_antecedents)
        # The vectors have served for the features, and keeping them would hold much of the cache in memory.
        return cls(excerpt, replace(table, directions=torch.empty(0)), candidates, blocks, clusters, members)

    def loss(
        self, scores: Tensor, member_odds: Tensor, rows: Tensor | slice = slice(None), weights: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The summed loss and the probabilities of the candidates at `rows`, which stand for `weights` each."""
        weights = torch.ones(len(scores)) if weights is None else weights
        loss, chances = ranking_loss(scores + weights.log(), self.candidates[:, rows], self.clusters)
        true = self.members[rows, None].expand_as(member_odds).float()
        loss = loss + functional.binary_cross_entropy_with_logits(member_odds, true, weights[:, None], reduction="sum")
        return loss, chances / weights + member_odds.detach().sigmoid().sum(1)


def gold_clusters(document: Document) -> dict[SpanKey, int]:
    members = ((document.mentions[m], number) for number, cluster in enumerate(document.clusters) for m in cluster)
    return {(mention.start, mention.end, "phrase"): number for mention, number in members}


def gold_spans(document: Document, *, non_referring: bool, besides: Sequence[SpanKey] = ()) -> Spans:
    """The document's mentions and the spans `besides` them, in reading order."""
    idle = [(m.start, m.end, m.kind) for m in document.mentions if non_referring and not m.referring]
    spans = Spans.of(dict.fromkeys([*gold_clusters(document), *idle, *besides]))
    return spans[spans.reading_order()]


def within(excerpt: Excerpt, spans: Spans) -> Spans:
    """Those of a document's spans that lie in the excerpt, counted from its first word."""
    return spans[(spans.starts >= excerpt.start) & (spans.ends <= excerpt.end)].shifted(-excerpt.start)


def ranker_stages(
    members: Sequence[Member],
    train: Sequence[Document],
    features: FeatureSource,
    dev_score: Callable[[Member], float],
    predicted: Callable[[Document], Sequence[SpanKey]],
) -> list[Stage]:
    """The ranker learns from the gold mentions, and that the wrong ones among the `predicted` have no antecedent."""
    ranker = members[0].ranker
    settings = ranker.settings
    examples = []
    for document in train:
        gold = gold_clusters(document)
        spans = gold_spans(document, non_referring=settings.rank_non_referring, besides=predicted(document))
        for excerpt in excerpts(document, settings.passage_words):
            examples.append(RankingExample.of(ranker, excerpt, within(excerpt, spans), gold, features([excerpt]).words))

    needed = [coreferring(x.candidates, x.clusters) | (x.members & settings.split_antecedents) for x in examples]
    samplers = {member: NegativeSampler(needed) for member in members}

    def excerpt_loss(member: Member, index: int) -> Tensor:
        example = examples[index]
        rows, weights = samplers[member].draw([index])
        anaphors, antecedents = example.candidates
        pairs = Pairs(anaphors, antecedents, torch.cat([block.features for block in example.blocks]))[rows]
        scores, member_odds = member.ranker(member.words(features([example.excerpt])), example.table, [pairs])
        loss, chances = example.loss(scores, member_odds, rows, weights)
        samplers[member].observe(chances)
        return loss

    sizes = [len(example.excerpt) for example in examples]
    return [_stage("pair head", m, [m.words, m.ranker], sizes, excerpt_loss, dev_score) for m in members]


def prune(spans: Spans, scores: Tensor, *, words: int, ratio: float) -> Tensor:
    """Lee et al. (2017): keep the best `ratio` × `words` spans that do not cross."""
    return select(spans, scores, nested=True, limit=ceil(ratio * words))


def joint_stages(
    members: Sequence[Member], train: Sequence[Document], features: FeatureSource, dev_score: Callable[[Member], float]
) -> list[Stage]:
    """s(i, j) = s_m(i) + s_m(j) + s_a(i, j). A mention loss is added, without which singletons could not be found."""
    settings = members[0].ranker.settings
    examples = list(mention_examples(members[0].mentions, train, settings.passage_words))
    gold = {id(document): gold_clusters(document) for document in train}

    def excerpt_loss(member: Member, index: int) -> Tensor:
        head, ranker = member.mentions, member.ranker
        excerpt, spans = examples[index].excerpt, examples[index].spans
        vectors = features([excerpt])
        encoded = head.words(vectors)
        logits = head(encoded, spans).float().cpu()
        mention_scores = referring_log_odds(logits)
        kept = prune(spans, mention_scores.detach(), words=len(excerpt), ratio=settings.pruning_ratio)
        example = RankingExample.of(ranker, excerpt, spans[kept], gold[id(excerpt.document)], vectors.words)
        scores, member_odds = ranker(encoded, example.table, example.blocks)
        scores = scores + mention_scores.index_select(0, kept[example.candidates].flatten()).view(2, -1).sum(0)
        mention_loss = functional.cross_entropy(logits, examples[index].labels, reduction="sum")
        return example.loss(scores, member_odds)[0] + mention_loss

    sizes = [len(example.excerpt) for example in examples]
    return [_stage("mention and pair heads", m, [m], sizes, excerpt_loss, dev_score) for m in members]


def _stage(
    name: str,
    member: Member,
    networks: list[nn.Module],
    sizes: Sequence[int],
    excerpt_loss: Callable[[Member, int], Tensor],
    dev_score: Callable[[Member], float],
) -> Stage:
    settings = member.ranker.settings
    return Stage(
        name=name,
        network=nn.ModuleList(networks),
        sizes=sizes,
        loss=lambda indexes: torch.stack([excerpt_loss(member, i) for i in indexes]).sum() / settings.batch_words,
        dev_score=lambda: dev_score(member),
        epochs=settings.epochs,
    )
