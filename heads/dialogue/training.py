"""Train the ranker: after the mention head, or with it on its pruned spans, and at last on the data most like dev."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import ceil
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from heads.batches import Excerpt, FeatureSource, Vectors, batches, excerpts, whole
from heads.crossing import device_of, run_on, to_cpu, to_device, words_at_a_time
from heads.dialogue.coordinations import coordinations
from heads.dialogue.network import AntecedentRanker, Member, RankerInput
from heads.dialogue.table import MentionTable
from heads.layers.pair import Pairs
from heads.layers.span import rows_of
from heads.mentions.head import referring_log_odds
from heads.mentions.training import MentionExample
from heads.negatives import NegativeSampler
from heads.scheme import SpanKey, key_of
from heads.spans import Spans, select
from heads.trainer import Stage
from storage.document import Document

NO_CLUSTER = -1
_TIMES_CHANCE = 3
_ADAPTATION_RATE_FACTOR = 0.4


@dataclass(frozen=True)
class RankingExample:
    """Some spans of an excerpt, their candidate pairs, and what gold says of those."""

    excerpt: Excerpt
    candidates: Tensor
    """[2, pairs]."""
    input: RankerInput
    """The spans, and the same pairs with their features."""
    clusters: Tensor
    """[spans]: the gold cluster of each, or `NO_CLUSTER`."""
    is_member: Tensor
    """[pairs]: whether the anaphor is a plural which includes the candidate."""

    @classmethod
    def of(
        cls, ranker: AntecedentRanker, excerpt: Excerpt, spans: Spans, gold: dict[SpanKey, int], words: Tensor
    ) -> "RankingExample":
        """`spans` and `words` count from the excerpt's first word, and `gold` is a result of `gold_clusters`."""
        table = MentionTable.of(excerpt, spans, words)
        candidates = ranker.candidates(table)

        keys = spans.shifted(excerpt.start).as_keys()
        clusters = torch.tensor([gold.get(key, NO_CLUSTER) for key in keys], dtype=torch.long)
        of_anaphors, of_antecedents = clusters[candidates]
        is_member = torch.zeros(len(of_anaphors), dtype=torch.bool)
        for plural, member in excerpt.document.split_antecedents:
            is_member |= (of_anaphors == plural) & (of_antecedents == member)
        return cls(excerpt, candidates, ranker.input_of(table, candidates), clusters, is_member)

    @property
    def is_coreferent(self) -> Tensor:
        """[pairs]."""
        return _coreferring(self.candidates, self.clusters)

    def only(self, rows: Tensor) -> "RankingExample":
        """With some of the pairs."""
        candidates = self.candidates[:, rows]
        features = torch.cat([block.features for block in self.input.blocks])[rows]
        block = Pairs(candidates[0], candidates[1], features)
        narrowed = replace(self.input, blocks=[block])
        return replace(self, candidates=candidates, input=narrowed, is_member=self.is_member[rows])

    def loss(self, scores: Tensor, member_log_odds: Tensor, weights: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The summed loss of the ranker's outputs, and how likely they make each pair in either sense.

        `weights` is [pairs]: how many candidates each stands for.
        """
        if weights is None:
            weights = torch.ones(len(scores))
        of_ranking, probabilities = ranking_loss(scores + weights.log(), self.candidates, self.clusters)
        targets = self.is_member[:, None].expand_as(member_log_odds).float()
        of_members = functional.binary_cross_entropy_with_logits(
            member_log_odds, targets, weights[:, None], reduction="sum"
        )
        return of_ranking + of_members, probabilities / weights + member_log_odds.detach().sigmoid().sum(1)


def ranking_loss(scores: Tensor, candidates: Tensor, clusters: Tensor) -> tuple[Tensor, Tensor]:
    """The summed negative log probability of each span's true antecedents together, and each candidate's probability.

    A span with no true candidate should choose none, whose score is 0.
    """
    anaphors = candidates[0]
    is_true = _coreferring(candidates, clusters)
    score_of_none = torch.zeros(len(clusters))
    score_of_none_if_true = score_of_none.index_fill(0, anaphors[is_true], -torch.inf)
    of_all = _log_sum_exp(scores, anaphors, score_of_none)  # [spans]
    of_true = _log_sum_exp(scores[is_true], anaphors[is_true], score_of_none_if_true)
    probabilities = (scores - of_all[anaphors]).detach().exp()
    return (of_all - of_true).sum(), probabilities


def _coreferring(candidates: Tensor, clusters: Tensor) -> Tensor:
    of_anaphors, of_antecedents = clusters[candidates]
    return torch.logical_and(of_anaphors == of_antecedents, of_anaphors != NO_CLUSTER)


def _log_sum_exp(scores: Tensor, anaphors: Tensor, score_of_none: Tensor) -> Tensor:
    """[spans]: over each span's candidates and its choice of none. The highest is taken out against overflow."""
    highest = score_of_none.scatter_reduce(0, anaphors, scores.detach(), "amax")
    totals = (score_of_none - highest).exp().index_add(0, anaphors, (scores - highest[anaphors]).exp())
    return totals.log() + highest


def gold_clusters(document: Document) -> dict[SpanKey, int]:
    """The number of each clustered mention's cluster."""
    numbers: dict[SpanKey, int] = {}
    for number, cluster in enumerate(document.clusters):
        for index in cluster:
            mention = document.mentions[index]
            numbers[mention.start, mention.end, "phrase"] = number
    return numbers


def gold_spans(document: Document, *, non_referring: bool, besides: Sequence[SpanKey] = ()) -> Spans:
    """The document's mentions and the spans `besides` them, in reading order."""
    keys = list(gold_clusters(document))
    if non_referring:
        keys += [key_of(mention) for mention in document.mentions if not mention.referring]
    spans = Spans.of(dict.fromkeys([*keys, *besides]))
    return spans[spans.reading_order()]


def within(excerpt: Excerpt, spans: Spans) -> Spans:
    """Those of a document's spans that lie in the excerpt, counted from its first word."""
    return spans[(spans.starts >= excerpt.start) & (spans.ends <= excerpt.end)].shifted(-excerpt.start)


def ranking_examples(
    ranker: AntecedentRanker, document: Document, features: FeatureSource, predicted: Sequence[SpanKey]
) -> list[RankingExample]:
    """The ranker learns from the gold mentions, and that the wrong ones among the `predicted` have no antecedent."""
    gold = gold_clusters(document)
    besides = list(predicted)
    if ranker.settings.coordinations:
        besides += coordinations(document, list(gold))
    spans = gold_spans(document, non_referring=ranker.settings.rank_non_referring, besides=besides)
    return [
        RankingExample.of(ranker, excerpt, within(excerpt, spans), gold, to_cpu(features([excerpt]).words))
        for excerpt in excerpts(document, ranker.settings.passage_words)
    ]


class _Drawn(NamedTuple):
    """An example with the pairs that its `sampler` drew, and how many candidates each stands for."""

    example: RankingExample
    weights: Tensor
    sampler: NegativeSampler


def ranker_stage(
    member: Member, examples: Sequence[RankingExample], features: FeatureSource, dev_score: Callable[[], float]
) -> Stage:
    """The second stage of a two-stage model."""
    settings = member.ranker.settings
    if settings.split_antecedents:
        samplers = [NegativeSampler([example.is_coreferent | example.is_member]) for example in examples]
    else:
        samplers = [NegativeSampler([example.is_coreferent]) for example in examples]

    def drawn(indexes: Sequence[int]) -> Iterator[tuple[_Drawn, tuple[Vectors, RankerInput]]]:
        for index in indexes:
            rows, weights = samplers[index].draw([0])
            example = examples[index].only(rows)
            yield _Drawn(example, weights, samplers[index]), (features([example.excerpt]), example.input)

    def score(batch: tuple[Vectors, RankerInput]) -> tuple[Tensor, Tensor]:
        vectors, given = batch
        outputs: tuple[Tensor, Tensor] = member.ranker(member.words(vectors), given)
        return outputs

    def loss(indexes: Sequence[int]) -> Tensor:
        losses = []
        for (example, weights, sampler), outputs in run_on(device_of(member), score, drawn(indexes)):
            own_loss, probabilities = example.loss(*outputs, weights)
            sampler.observe(probabilities)
            losses.append(own_loss)
        return torch.stack(losses).sum() / settings.batch_words

    return Stage(
        name="pair head",
        network=nn.ModuleList([member.words, member.ranker]),
        sizes=[len(example.excerpt) for example in examples],
        loss=loss,
        dev_score=dev_score,
        epochs=settings.epochs,
    )


def prune(spans: Spans, scores: Tensor, *, words: int, ratio: float) -> Tensor:
    """Lee et al. (2017): the indexes of the best `ratio` × `words` spans that do not cross."""
    return select(spans, scores, nested=True, limit=ceil(ratio * words))


def joint_stage(
    member: Member, examples: Sequence[MentionExample], features: FeatureSource, dev_score: Callable[[], float]
) -> Stage:
    """s(i, j) = s_m(i) + s_m(j) + s_a(i, j). A mention loss is added, without which singletons could not be found."""
    settings = member.ranker.settings
    documents = {id(example.excerpt.document): example.excerpt.document for example in examples}
    gold = {identity: gold_clusters(document) for identity, document in documents.items()}
    sizes = [len(example.excerpt) for example in examples]

    def pruned(example: MentionExample, logits: Tensor, words: Tensor) -> tuple[Tensor, RankingExample]:
        """The indexes of the spans that are ranked, and their pairs."""
        excerpt = example.excerpt
        scores = referring_log_odds(logits.detach())
        kept = prune(example.spans, scores, words=len(excerpt), ratio=settings.pruning_ratio)
        return kept, RankingExample.of(member.ranker, excerpt, example.spans[kept], gold[id(excerpt.document)], words)

    def losses_of(group: Sequence[MentionExample]) -> list[Tensor]:
        """The group crosses twice, since its pairs depend on the scores of its spans."""
        device = device_of(member)
        vectors = [features([example.excerpt]) for example in group]
        vectors, spans = to_device((vectors, [example.spans for example in group]), device)
        encoded_words = [member.words(own) for own in vectors]
        logits = to_cpu(list(map(member.mentions, encoded_words, spans)))  # each [spans, classes]

        kept, rankings = zip(*map(pruned, group, logits, to_cpu([own.words for own in vectors])), strict=True)
        inputs = to_device([ranking.input for ranking in rankings], device)
        outputs = to_cpu(list(map(member.ranker, encoded_words, inputs)))
        return list(map(_joint_loss, group, logits, kept, rankings, outputs))

    def loss(indexes: Sequence[int]) -> Tensor:
        """A CPU takes one example at a time. The groups set the order of dropout's draws, and so a seed's model."""
        losses = []
        for group in batches(sizes, words_at_a_time(device_of(member), on_cpu=1), indexes):
            losses += losses_of([examples[index] for index in group])
        return torch.stack(losses).sum() / settings.batch_words

    return Stage(
        name="mention and pair heads",
        network=member,
        sizes=sizes,
        loss=loss,
        dev_score=dev_score,
        epochs=settings.epochs,
    )


def _joint_loss(
    example: MentionExample, logits: Tensor, kept: Tensor, ranking: RankingExample, outputs: tuple[Tensor, Tensor]
) -> Tensor:
    """`logits` are the mention head's for all the spans, and `outputs` the ranker's for the pairs of those `kept`."""
    pair_scores, member_log_odds = outputs
    ends = kept[ranking.candidates].flatten()  # [2 × pairs]
    of_both_ends = rows_of(referring_log_odds(logits), ends).view(2, -1).sum(0)  # [pairs]
    of_ranking, _ = ranking.loss(pair_scores + of_both_ends, member_log_odds)
    return of_ranking + functional.cross_entropy(logits, example.labels, reduction="sum")


def like_dev(train: Sequence[Document], dev: Sequence[Document], features: FeatureSource) -> list[Document]:
    """The training documents whose mean word vector is nearer to dev's than to that of the other training documents.

    Corpora differ in wording and in annotation habits, so training can end on these.
    There are none if dev could be a random sample of the training data, or if all of that is equally like it.
    """
    if len(train) < 2:
        return []
    means = _mean_word_vectors(train, features)
    dev_centre = _mean_word_vectors(dev, features).mean(0)

    squared_gap = (dev_centre - means.mean(0)).square().sum()
    squared_gap_by_chance = means.var(0).sum() * (1 / len(train) + 1 / len(dev))
    if squared_gap <= _TIMES_CHANCE * squared_gap_by_chance:
        return []

    centres_of_others = (means.sum(0) - means) / (len(train) - 1)
    is_nearer = (means - dev_centre).norm(dim=1) < (means - centres_of_others).norm(dim=1)
    if is_nearer.all():
        return []
    return [document for document, nearer in zip(train, is_nearer.tolist(), strict=True) if nearer]


def as_adaptation(stage: Stage, epochs: int) -> Stage:
    """The stage for a network that is already trained. It is kept only if dev does not lose by it."""
    name = f"{stage.name}, adapted"
    return replace(stage, name=name, epochs=epochs, rate_factor=_ADAPTATION_RATE_FACTOR, reads=None, is_trained=True)


def _mean_word_vectors(documents: Sequence[Document], features: FeatureSource) -> Tensor:
    """[documents, word_width]."""
    return to_cpu(torch.stack([features([whole(document)]).words.float().mean(0) for document in documents]))
