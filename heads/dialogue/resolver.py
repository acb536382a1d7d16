"""Train the coreference heads, and turn their scores into mentions and clusters."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import torch
from torch import nn

from heads.batches import Excerpt, FeatureSource, Vectors, excerpts
from heads.dialogue.adaptation import as_adaptation, like_dev
from heads.dialogue.decoding import Ranking
from heads.dialogue.member import Member, encode, rank
from heads.dialogue.ranker import coreferring
from heads.dialogue.split_antecedents import find_members
from heads.dialogue.stages import (
    RankingExample,
    gold_clusters,
    gold_spans,
    joint_stages,
    prune,
    ranker_stages,
    within,
)
from heads.mentions.head import NON_REFERRING, REFERRING, ScoredSpans, mean_classes, scan
from heads.mentions.selection import select
from heads.mentions.stage import mention_loss, mention_stages
from heads.metrics.clusters import score_clusters
from heads.resolver import Given, Inputs, PairLoss, TunesEncoder
from heads.scheme import SpanKey, unfindable
from heads.settings import CoreferenceSettings
from heads.spans import Spans
from heads.thresholds import LOWEST_THRESHOLD
from heads.trainer import Stage, numbered
from storage.document import Document, Mention

_THRESHOLD_CHOICES = {
    "link": (-1.0, -0.5, 0.0, 0.5, 1.0, 1.5, 2.0),
    "singleton": (0.2, 0.3, 0.5, 0.6),
    "mention": (0.3, 0.5),
    "member": (0.4, 0.3, 0.2, 0.1),
}


@dataclass(frozen=True)
class _Ranked:
    """The mentions that may refer, with the ranking of their antecedents, and those that do not refer."""

    mentions: list[Mention]
    ranking: Ranking
    non_referring: list[Mention]


class Dialogue(TunesEncoder):
    """A span of probability `mention` is ranked; if nothing links with it, it stays only at `singleton` or more."""

    settings: CoreferenceSettings

    threshold_names = (*TunesEncoder.threshold_names, "singleton")

    def __init__(self, settings: CoreferenceSettings, inputs: Inputs) -> None:
        super().__init__(settings, inputs)
        self.members = [Member(settings, word_width=inputs.word_width) for _ in range(settings.ensemble)]
        self.ensemble = nn.ModuleList(self.members)
        # A cluster's pooled probability is higher than one antecedent's, and so is the best threshold for it.
        self.thresholds = {"mention": 0.4, "singleton": 0.4, "link": float(settings.decoding == "cluster")}
        if settings.split_antecedents:
            self.threshold_names = (*self.threshold_names, "member")
            self.thresholds["member"] = 0.5

    def beyond(self, documents: Sequence[Document]) -> Counter[str]:
        split = sum(len(document.split_antecedents) for document in documents)
        others = {
            "split antecedents": 0 if self.settings.split_antecedents else split,
            "null mentions": sum(mention.kind == "null" for document in documents for mention in document.mentions),
            "links": sum(len(document.links) for document in documents),
        }
        return unfindable(documents, max_width=self.settings.max_width, nested=True) + Counter(others)

    def stages(
        self, train: Sequence[Document], dev: Sequence[Document], features: FeatureSource
    ) -> Iterator[Sequence[Stage]]:
        settings = self.settings
        similar = like_dev(train, dev, features) if settings.adaptation_epochs else []

        def dev_score(member: Member, found: Sequence[ScoredSpans] | None) -> float:
            found = found or self._find([member], dev, features)
            return self._conll_f1(dev, self._rank_all([member], dev, features, found, self.thresholds), self.thresholds)

        def groups(stages_of: Callable[[Sequence[Document]], list[Stage]]) -> Iterator[Sequence[Stage]]:
            yield numbered(stages_of(train))
            if similar:
                yield [as_adaptation(stage, settings.adaptation_epochs) for stage in numbered(stages_of(similar))]

        members = self.members
        if settings.joint:
            yield from groups(lambda on: joint_stages(members, on, features, partial(dev_score, found=None)))
            return
        yield from groups(lambda on: mention_stages([each.mentions for each in members], on, dev, features, settings))
        with torch.no_grad():
            found = self._find(members, dev, features)
        predicted = partial(self._predicted, features)
        yield from groups(lambda on: ranker_stages(members, on, features, partial(dev_score, found=found), predicted))

    @torch.no_grad()
    def _predicted(self, features: FeatureSource, document: Document) -> list[SpanKey]:
        """One head stands for all: it errs more than their mean, which has learnt these documents."""
        if not self.settings.rank_predicted:
            return []
        (found,) = scan([self.members[0].mentions], [document], features, at_least=self.settings.rank_predicted)
        return found.spans.as_keys()

    def link_thresholds(self, probability: float) -> dict[str, float]:
        """A score is the log odds of an antecedent against none."""
        return {"link": math.log(probability / (1 - probability)) if probability < 1 else math.inf}

    def examples(self, document: Document) -> Sequence[Excerpt]:
        return list(excerpts(document, self.settings.passage_words))

    def joint_loss(self, excerpt: Excerpt, vectors: Vectors) -> PairLoss:
        """For a model of one joint member, whose heads share their word encoder."""
        member, document = self.members[0], excerpt.document
        encoded = member.words(vectors)
        loss = mention_loss(member.mentions, excerpt, encoded)
        spans = within(excerpt, gold_spans(document, non_referring=self.settings.rank_non_referring))
        example = RankingExample.of(member.ranker, excerpt, spans, gold_clusters(document), vectors.words.detach())
        scores, member_odds = member.ranker(encoded, example.table, example.blocks)
        loss = loss + example.loss(scores, member_odds)[0]
        return PairLoss(loss, example.candidates[0], scores.detach(), coreferring(example.candidates, example.clusters))

    def choose_thresholds(self, dev: Sequence[Document], features: FeatureSource) -> dict[str, float]:
        """One threshold at a time, by CoNLL F1."""
        rank_all = partial(self._rank_all, self.members, dev, features, self._find(self.members, dev, features))
        best, best_ranked = self.thresholds, rank_all(self.thresholds)
        best_f1 = self._conll_f1(dev, best_ranked, best)
        for name, choices in _THRESHOLD_CHOICES.items():
            for value in () if name not in best or (name == "mention" and self.settings.joint) else choices:
                trial = {**best, name: value}
                ranked = rank_all(trial) if name == "mention" else best_ranked
                if (f1 := self._conll_f1(dev, ranked, trial)) > best_f1:
                    best, best_ranked, best_f1 = trial, ranked, f1
        return best

    def resolve(self, documents: Sequence[Document], features: FeatureSource, given: Given) -> list[Document]:
        if given is None:
            found = self._find(self.members, documents, features)
            ranked = self._rank_all(self.members, documents, features, found, self.thresholds)
        else:
            ranked = [self._rank_given(d, features, mentions) for d, mentions in zip(documents, given, strict=True)]
        return [self._annotate(d, one, self.thresholds) for d, one in zip(documents, ranked, strict=True)]

    def _find(
        self, members: Sequence[Member], documents: Sequence[Document], features: FeatureSource
    ) -> list[ScoredSpans]:
        """Spans that do not cross: all that may be mentions, or the joint model's fixed share and the non-referring."""
        heads = [member.mentions for member in members]
        if not self.settings.joint:
            scanned = scan(heads, documents, features, at_least=LOWEST_THRESHOLD)
            return [found[select(found.spans, found.probabilities, nested=True)] for found in scanned]
        pruned = []
        for document in documents:
            (found,), ratio = scan(heads, [document], features, at_least=0), self.settings.pruning_ratio
            kept = found.classes[:, NON_REFERRING] >= 0.5
            kept[prune(found.spans, found.classes[:, REFERRING], words=len(document.words), ratio=ratio)] = True
            found = found[kept]
            pruned.append(found[select(found.spans, found.classes[:, REFERRING], nested=True)])
        return pruned

    def _rank_all(
        self,
        members: Sequence[Member],
        dev: Sequence[Document],
        features: FeatureSource,
        found: Sequence[ScoredSpans],
        thresholds: dict[str, float],
    ) -> list[_Ranked]:
        return [self._rank_found(members, d, features, one, thresholds) for d, one in zip(dev, found, strict=True)]

    def _rank_found(
        self,
        members: Sequence[Member],
        document: Document,
        features: FeatureSource,
        found: ScoredSpans,
        thresholds: dict[str, float],
    ) -> _Ranked:
        refers = found.classes[:, REFERRING] >= (0 if self.settings.joint else thresholds["mention"])
        idle = found[(found.probabilities >= 0.5) & (found.classes[:, NON_REFERRING] > found.classes[:, REFERRING])]
        return _Ranked(
            _as_mentions(found[refers], REFERRING),
            rank(members, document, features, found[refers]),
            _as_mentions(idle, NON_REFERRING),
        )

    def _rank_given(self, document: Document, features: FeatureSource, given: Sequence[Mention]) -> _Ranked:
        """Whether a given mention refers is a label, so the mention head decides it."""
        spans = Spans.of((mention.start, mention.end, "phrase") for mention in given)
        heads = [member.mentions for member in self.members]
        classes = mean_classes(heads, [encode(head.words, document, features) for head in heads], spans)
        refers = classes[:, REFERRING] >= classes[:, NON_REFERRING]
        marked = [replace(mention, referring=flag) for mention, flag in zip(given, refers.tolist(), strict=True)]
        return _Ranked(
            [mention for mention in marked if mention.referring],
            rank(self.members, document, features, ScoredSpans(spans, classes)[refers]),
            [mention for mention in marked if not mention.referring],
        )

    def _annotate(self, document: Document, ranked: _Ranked, thresholds: dict[str, float]) -> Document:
        rows = ranked.ranking.clusters(threshold=thresholds["link"], by_cluster=self.settings.decoding == "cluster")
        rows = [each for each in rows if len(each) > 1 or _is_sure(ranked.mentions[each[0]], thresholds["singleton"])]
        groups = [[ranked.mentions[row] for row in cluster] for cluster in rows]
        referring = [mention for group in groups for mention in group]
        by_place = {(m.start, -m.end, m.kind, m.parts): m for m in [*ranked.non_referring, *referring]}
        mentions = tuple(by_place[place] for place in sorted(by_place))
        index = {mention: number for number, mention in enumerate(mentions)}
        clusters = tuple(tuple(index[mention] for mention in group) for group in groups)
        split = tuple(find_members(ranked.ranking, rows, thresholds.get("member", 1)))
        return replace(document, mentions=mentions, links=(), clusters=clusters, split_antecedents=split)

    def _conll_f1(self, dev: Sequence[Document], ranked: Sequence[_Ranked], thresholds: dict[str, float]) -> float:
        predicted = [self._annotate(document, one, thresholds) for document, one in zip(dev, ranked, strict=True)]
        return score_clusters(dev, predicted).conll_f1


def _is_sure(mention: Mention, threshold: float) -> bool:
    return mention.probability is None or mention.probability >= threshold


def _as_mentions(scored: ScoredSpans, label: int) -> list[Mention]:
    rows = zip(scored.spans.as_keys(), scored.classes[:, label].tolist(), strict=True)
    return [Mention(*key, referring=label == REFERRING, probability=round(chance, 4)) for key, chance in rows]
