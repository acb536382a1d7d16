"""Train the coreference heads, and turn their scores into mentions and clusters."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import torch
from torch import nn

from heads.batches import Vectors, VectorSource
from heads.coreference.adaptation import as_adaptation, like_dev
from heads.coreference.decoding import Ranking
from heads.coreference.member import Member, encode, rank
from heads.coreference.stages import joint_stage, prune, ranker_stage
from heads.mentions.head import NON_REFERRING, REFERRING, ScoredSpans, mean_classes, scan
from heads.mentions.selection import select
from heads.mentions.stage import mention_stage
from heads.metrics.clusters import score_clusters
from heads.resolver import Resolver
from heads.settings import CoreferenceSettings
from heads.spans import Spans
from heads.thresholds import LOWEST_THRESHOLD
from heads.trainer import Stage
from storage.document import Document, Mention

_THRESHOLD_CHOICES = {
    "link": (-1.0, -0.5, 0.0, 0.5, 1.0, 1.5, 2.0),
    "singleton": (0.2, 0.3, 0.5, 0.6),
    "mention": (0.3, 0.5),
}


@dataclass(frozen=True)
class _Ranked:
    """The mentions that may refer, with the ranking of their antecedents, and those that do not refer."""

    mentions: list[Mention]
    ranking: Ranking
    non_referring: list[Mention]


class CoreferenceResolver(Resolver):
    """A span of probability `mention` is ranked; if nothing links with it, it stays only at `singleton` or more."""

    settings: CoreferenceSettings

    threshold_names = (*Resolver.threshold_names, "singleton")

    def __init__(self, settings: CoreferenceSettings, *, word_width: int) -> None:
        super().__init__(settings, word_width=word_width, frame_width=0)
        self.members = [Member(settings, word_width=word_width) for _ in range(settings.ensemble)]
        self.ensemble = nn.ModuleList(self.members)
        # A cluster's pooled probability is higher than one antecedent's, and so is the best threshold for it.
        self.thresholds = {"mention": 0.4, "singleton": 0.4, "link": float(settings.decoding == "cluster")}

    def stages(self, train: Sequence[Document], dev: Sequence[Document], vectors: VectorSource) -> Iterator[Stage]:
        def dev_score(member: Member, found: Sequence[ScoredSpans] | None) -> float:
            found = found or self._find_all([member], dev, vectors)
            return self._conll_f1(dev, self._rank_all([member], dev, vectors, found, self.thresholds), self.thresholds)

        adaptation_epochs = self.settings.adaptation_epochs
        similar = like_dev(train, dev, vectors) if adaptation_epochs else []

        def stages_of(member: Member, stage_on: Callable[[Sequence[Document]], Stage]) -> Iterator[Stage]:
            stage = stage_on(train)
            name = f"{stage.name} {self.members.index(member) + 1}" if len(self.members) > 1 else stage.name
            yield replace(stage, name=name)
            if similar:
                yield as_adaptation(replace(stage_on(similar), name=name), adaptation_epochs)

        if self.settings.joint:
            for each in self.members:
                score = partial(dev_score, each, None)
                stage_on = partial(joint_stage, each.mentions, each.ranker, vectors=vectors, dev_score=score)
                yield from stages_of(each, stage_on)
            return
        for each in self.members:
            stage_on = partial(mention_stage, each.mentions, dev=dev, vectors=vectors, settings=self.settings)
            yield from stages_of(each, stage_on)
        with torch.no_grad():
            found = self._find_all(self.members, dev, vectors)
        for each in self.members:
            score = partial(dev_score, each, found)
            yield from stages_of(each, partial(ranker_stage, each.words, each.ranker, vectors=vectors, dev_score=score))

    def choose_thresholds(self, dev: Sequence[Document], vectors: VectorSource) -> dict[str, float]:
        """One threshold at a time, by CoNLL F1."""
        rank_all = partial(self._rank_all, self.members, dev, vectors, self._find_all(self.members, dev, vectors))
        best, best_ranked = self.thresholds, rank_all(self.thresholds)
        best_f1 = self._conll_f1(dev, best_ranked, best)
        for name, choices in _THRESHOLD_CHOICES.items():
            for value in () if name == "mention" and self.settings.joint else choices:
                trial = {**best, name: value}
                ranked = rank_all(trial) if name == "mention" else best_ranked
                if (f1 := self._conll_f1(dev, ranked, trial)) > best_f1:
                    best, best_ranked, best_f1 = trial, ranked, f1
        return best

    def resolve(self, document: Document, vectors: Vectors, given: Sequence[Mention] | None) -> Document:
        if given is None:
            found = self._find(self.members, document, vectors)
            ranked = self._rank_found(self.members, document, vectors, found, self.thresholds)
        else:
            ranked = self._rank_given(document, vectors, given)
        return self._annotate(document, ranked, self.thresholds)

    def _find(self, members: Sequence[Member], document: Document, vectors: Vectors) -> ScoredSpans:
        """Spans that do not cross: all that may be mentions, or the joint model's fixed share and the non-referring."""
        heads = [member.mentions for member in members]
        found = scan(heads, document, vectors.words, at_least=0 if self.settings.joint else LOWEST_THRESHOLD)
        if not self.settings.joint:
            return found[select(found.spans, found.probabilities, nested=True)]
        words, ratio = len(document.words), self.settings.pruning_ratio
        kept = found.classes[:, NON_REFERRING] >= 0.5
        kept[prune(found.spans, found.classes[:, REFERRING], words=words, ratio=ratio)] = True
        found = found[kept]
        return found[select(found.spans, found.classes[:, REFERRING], nested=True)]

    def _find_all(self, members: Sequence[Member], dev: Sequence[Document], vectors: VectorSource) -> list[ScoredSpans]:
        return [self._find(members, document, vectors(document)) for document in dev]

    def _rank_all(
        self,
        members: Sequence[Member],
        dev: Sequence[Document],
        vectors: VectorSource,
        found: Sequence[ScoredSpans],
        thresholds: dict[str, float],
    ) -> list[_Ranked]:
        return [self._rank_found(members, d, vectors(d), one, thresholds) for d, one in zip(dev, found, strict=True)]

    def _rank_found(
        self,
        members: Sequence[Member],
        document: Document,
        vectors: Vectors,
        found: ScoredSpans,
        thresholds: dict[str, float],
    ) -> _Ranked:
        refers = found.classes[:, REFERRING] >= (0 if self.settings.joint else thresholds["mention"])
        idle = found[(found.probabilities >= 0.5) & (found.classes[:, NON_REFERRING] > found.classes[:, REFERRING])]
        return _Ranked(
            _as_mentions(found[refers], REFERRING),
            rank(members, document, vectors.words, found[refers]),
            _as_mentions(idle, NON_REFERRING),
        )

    def _rank_given(self, document: Document, vectors: Vectors, given: Sequence[Mention]) -> _Ranked:
        """Whether a given mention refers is a label, so the mention head decides it."""
        spans = Spans.of((mention.start, mention.end, "phrase") for mention in given)
        heads = [member.mentions for member in self.members]
        classes = mean_classes(heads, [encode(head.words, document, vectors.words) for head in heads], spans)
        refers = classes[:, REFERRING] >= classes[:, NON_REFERRING]
        marked = [replace(mention, referring=flag) for mention, flag in zip(given, refers.tolist(), strict=True)]
        return _Ranked(
            [mention for mention in marked if mention.referring],
            rank(self.members, document, vectors.words, ScoredSpans(spans, classes)[refers]),
            [mention for mention in marked if not mention.referring],
        )

    def _annotate(self, document: Document, ranked: _Ranked, thresholds: dict[str, float]) -> Document:
        rows = ranked.ranking.clusters(threshold=thresholds["link"], by_cluster=self.settings.decoding == "cluster")
        groups = [[ranked.mentions[row] for row in cluster] for cluster in rows]
        groups = [group for group in groups if len(group) > 1 or _is_sure(group[0], thresholds["singleton"])]
        referring = [mention for group in groups for mention in group]
        by_place = {(m.start, -m.end, m.kind, m.parts): m for m in [*ranked.non_referring, *referring]}
        mentions = tuple(by_place[place] for place in sorted(by_place))
        index = {mention: number for number, mention in enumerate(mentions)}
        clusters = tuple(tuple(index[mention] for mention in group) for group in groups)
        return replace(document, mentions=mentions, links=(), clusters=clusters, split_antecedents=())

    def _conll_f1(self, dev: Sequence[Document], ranked: Sequence[_Ranked], thresholds: dict[str, float]) -> float:
        predicted = [self._annotate(document, one, thresholds) for document, one in zip(dev, ranked, strict=True)]
        return score_clusters(dev, predicted).conll_f1


def _is_sure(mention: Mention, threshold: float) -> bool:
    return mention.probability is None or mention.probability >= threshold


def _as_mentions(scored: ScoredSpans, label: int) -> list[Mention]:
    rows = zip(scored.spans.as_keys(), scored.classes[:, label].tolist(), strict=True)
    return [Mention(*key, referring=label == REFERRING, probability=round(chance, 4)) for key, chance in rows]
