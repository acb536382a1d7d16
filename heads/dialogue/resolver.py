"""The presets for clusters: train their heads, and turn the scores into mentions and clusters."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, cast

import torch
from torch import nn

from heads.batches import Excerpt, FeatureSource, Vectors, batches, excerpts
from heads.crossing import device_of, to_cpu, to_device, words_at_a_time
from heads.dialogue.coordinations import coordinations
from heads.dialogue.decoding import Ranking
from heads.dialogue.network import Member, classify, rank
from heads.dialogue.settings import CoreferenceSettings, DialogueSettings, EndToEndSettings, TwoStageSettings
from heads.dialogue.training import (
    RankingExample,
    as_adaptation,
    gold_clusters,
    gold_spans,
    joint_stage,
    like_dev,
    prune,
    ranker_stage,
    ranking_examples,
    within,
)
from heads.mentions.head import NON_REFERRING, REFERRING, ScoredSpans, scan
from heads.mentions.training import mention_examples, mention_loss, mention_stages
from heads.metrics.clusters import score_clusters
from heads.resolver import Given, Inputs, PairLoss, TunesEncoder
from heads.scheme import SpanKey, unfindable
from heads.spans import Spans, select
from heads.speakers.entities import Constraints
from heads.speakers.rules import speaker_constraints
from heads.thresholds import LOWEST_THRESHOLD, shown
from heads.trainer import Stage, numbered
from storage.document import Document, Mention

Thresholds = Mapping[str, float]

_THRESHOLD_CHOICES = {
    "link": (-1.0, -0.5, 0.0, 0.5, 1.0, 1.5, 2.0),
    "singleton": (0.2, 0.3, 0.5, 0.6),
    "mention": (0.3, 0.5),
    "member": (0.4, 0.3, 0.2, 0.1),
}
"""What is tried on dev in place of each threshold's first value."""


@dataclass(frozen=True)
class _Ranked:
    """A document's mentions that may refer, with the ranking of their antecedents, and those that do not refer."""

    mentions: list[Mention]
    ranking: Ranking
    non_referring: list[Mention]


class Dialogue(TunesEncoder):
    """The `dialogue` preset. Each member of `self.ensemble` has a head for `mentions` and a `ranker`.

    To change a layer, subclass it, and after `super().__init__` replace that layer in each member. A ranker's `rest`
    takes [pairs, hidden] to [pairs, 1], or to [pairs, 2] with `split_antecedents`.

    A span whose probability reaches the threshold `mention` is ranked. If nothing links with it, it stays only if it
    reaches `singleton`. The threshold `link` is in log odds of an antecedent against none.
    """

    Settings: ClassVar[type[CoreferenceSettings]] = DialogueSettings
    settings: CoreferenceSettings
    task = "clusters"

    def __init__(self, settings: CoreferenceSettings, inputs: Inputs) -> None:
        super().__init__(settings, inputs)
        self.ensemble = nn.ModuleList(Member(settings, word_width=inputs.word_width) for _ in range(settings.ensemble))
        # A cluster's pooled probability is higher than one antecedent's, and so is the best threshold for it.
        link_threshold = 1.0 if settings.decoding == "cluster" else 0.0
        self.thresholds = {"mention": 0.4, "singleton": 0.4, "link": link_threshold}
        if settings.split_antecedents:
            self.thresholds["member"] = 0.5
        self.threshold_names = tuple(self.thresholds)

    @property
    def members(self) -> list[Member]:
        return cast(list[Member], list(self.ensemble))

    def stages(
        self, train: Sequence[Document], dev: Sequence[Document], features: FeatureSource
    ) -> Iterator[Sequence[Stage]]:
        similar = like_dev(train, dev, features) if self.settings.adaptation_epochs else []
        if self.settings.joint:
            yield from self._then_adapted(partial(self._joint_stages, dev, features), train, similar)
            return
        yield from self._then_adapted(partial(self._mention_stages, dev, features), train, similar)
        with torch.no_grad():
            found_in_dev = self._find(self.members, dev, features)
        yield from self._then_adapted(partial(self._ranker_stages, dev, found_in_dev, features), train, similar)

    def choose_thresholds(self, dev: Sequence[Document], features: FeatureSource) -> dict[str, float]:
        """One threshold at a time, by CoNLL F1."""
        found = self._find(self.members, dev, features)
        best = self.thresholds
        best_ranked = self._rank_all(self.members, dev, features, found, best)
        best_f1 = self._conll_f1(dev, best_ranked, best)
        for name, value in self._threshold_trials():
            trial = {**best, name: value}
            ranked = self._rank_all(self.members, dev, features, found, trial) if name == "mention" else best_ranked
            f1 = self._conll_f1(dev, ranked, trial)
            if f1 > best_f1:
                best = trial
                best_ranked = ranked
                best_f1 = f1
        return best

    def link_thresholds(self, probability: float) -> dict[str, float]:
        return {"link": math.log(probability / (1 - probability))}

    def resolve(self, documents: Sequence[Document], features: FeatureSource, given: Given) -> list[Document]:
        if given is None:
            found = self._find(self.members, documents, features)
            ranked = self._rank_all(self.members, documents, features, found, self.thresholds)
        else:
            ranked = []
            for group in self._groups(documents):
                ranked += self._rank_given(documents[group], features, given[group])
        return self._annotate_all(documents, ranked, self.thresholds)

    def beyond(self, documents: Sequence[Document]) -> Counter[str]:
        counts = unfindable(documents, max_width=self.settings.max_width, nested=True)
        for document in documents:
            if not self.settings.split_antecedents:
                counts["split antecedents"] += len(document.split_antecedents)
            counts["null mentions"] += sum(1 for mention in document.mentions if mention.kind == "null")
            counts["links"] += len(document.links)
        return +counts  # without the zeros

    def examples(self, document: Document) -> Sequence[Excerpt]:
        return excerpts(document, self.settings.passage_words)

    def joint_loss(self, excerpt: Excerpt, vectors: Vectors) -> PairLoss:
        """For a model of one joint member, whose heads share their word encoder."""
        member = self.members[0]
        encoded_words = member.words(to_device(vectors, device_of(member)))
        of_mentions = mention_loss(member.mentions, excerpt, encoded_words)

        spans = within(excerpt, gold_spans(excerpt.document, non_referring=self.settings.rank_non_referring))
        gold = gold_clusters(excerpt.document)
        example = RankingExample.of(member.ranker, excerpt, spans, gold, to_cpu(vectors.words.detach()))
        scores, member_log_odds = to_cpu(member.ranker(encoded_words, to_device(example.input, device_of(member))))
        of_ranking, _ = example.loss(scores, member_log_odds)
        return PairLoss(of_mentions + of_ranking, example.candidates[0], scores.detach(), example.is_coreferent)

    # Training

    def _then_adapted(
        self,
        stages_on: Callable[[Sequence[Document]], list[Stage]],
        train: Sequence[Document],
        similar: Sequence[Document],
    ) -> Iterator[Sequence[Stage]]:
        """The members' stages on all the training documents, and then again on those that are like dev."""

        def named(stages: list[Stage]) -> list[Stage]:
            return numbered(stages) if len(stages) > 1 else stages

        yield named(stages_on(train))
        if similar:
            yield [as_adaptation(stage, self.settings.adaptation_epochs) for stage in named(stages_on(similar))]

    def _mention_stages(
        self, dev: Sequence[Document], features: FeatureSource, train: Sequence[Document]
    ) -> list[Stage]:
        return mention_stages([member.mentions for member in self.members], train, dev, features, self.settings)

    def _ranker_stages(
        self, dev: Sequence[Document], found: Sequence[ScoredSpans], features: FeatureSource, train: Sequence[Document]
    ) -> list[Stage]:
        examples = []
        for document in train:
            predicted = self._predicted_spans(document, features)
            examples += ranking_examples(self.members[0].ranker, document, features, predicted)
        return [
            ranker_stage(member, examples, features, partial(self._dev_score, member, dev, features, found))
            for member in self.members
        ]

    def _joint_stages(self, dev: Sequence[Document], features: FeatureSource, train: Sequence[Document]) -> list[Stage]:
        examples = mention_examples(self.members[0].mentions, train, self.settings.passage_words)
        return [
            joint_stage(member, examples, features, partial(self._dev_score, member, dev, features, None))
            for member in self.members
        ]

    @torch.no_grad()
    def _predicted_spans(self, document: Document, features: FeatureSource) -> list[SpanKey]:
        """For `rank_predicted`. One head stands for all: it errs more than their mean, which has learnt the data."""
        if not self.settings.rank_predicted:
            return []
        [found] = scan([self.members[0].mentions], [document], features, at_least=self.settings.rank_predicted)
        return found.spans.as_keys()

    def _dev_score(
        self, member: Member, dev: Sequence[Document], features: FeatureSource, found: Sequence[ScoredSpans] | None
    ) -> float:
        """Of one member, on the spans that were `found`, or else on those that it finds itself."""
        if found is None:
            found = self._find([member], dev, features)
        ranked = self._rank_all([member], dev, features, found, self.thresholds)
        return self._conll_f1(dev, ranked, self.thresholds)

    def _threshold_trials(self) -> list[tuple[str, float]]:
        names = [name for name in _THRESHOLD_CHOICES if name in self.thresholds]
        if self.settings.joint:  # It keeps a fixed share of the spans.
            names.remove("mention")
        return [(name, value) for name in names for value in _THRESHOLD_CHOICES[name]]

    def _conll_f1(self, dev: Sequence[Document], ranked: Sequence[_Ranked], thresholds: Thresholds) -> float:
        return score_clusters(dev, self._annotate_all(dev, ranked, thresholds)).conll_f1

    # Resolving: find the spans, rank their antecedents, and annotate the document.

    def _groups(self, documents: Sequence[Document]) -> list[slice]:
        """The documents whose spans and pairs are held together. A CPU takes one at a time."""
        words = words_at_a_time(device_of(self), on_cpu=1)
        groups = batches([len(document.words) for document in documents], words)
        return [slice(group[0], group[-1] + 1) for group in groups]

    def _find(
        self, members: Sequence[Member], documents: Sequence[Document], features: FeatureSource
    ) -> list[ScoredSpans]:
        """For each document, the spans that may be mentions and do not cross."""
        heads = [member.mentions for member in members]
        if not self.settings.joint:
            scanned = scan(heads, documents, features, at_least=LOWEST_THRESHOLD)
            return [candidates.without_clashes(nested=True) for candidates in scanned]
        found = []
        for group in self._groups(documents):
            scanned = scan(heads, documents[group], features, at_least=0)
            for document, candidates in zip(documents[group], scanned, strict=True):
                found.append(self._pruned(candidates, len(document.words)))
        return found

    def _pruned(self, candidates: ScoredSpans, word_count: int) -> ScoredSpans:
        """A joint model's fixed share of the spans, and those that it takes for non-referring."""
        referring = candidates.classes[:, REFERRING]
        is_kept = candidates.classes[:, NON_REFERRING] >= 0.5
        is_kept[prune(candidates.spans, referring, words=word_count, ratio=self.settings.pruning_ratio)] = True
        kept = candidates[is_kept]
        return kept[select(kept.spans, referring[is_kept], nested=True)]

    def _rank_all(
        self,
        members: Sequence[Member],
        documents: Sequence[Document],
        features: FeatureSource,
        found: Sequence[ScoredSpans],
        thresholds: Thresholds,
    ) -> list[_Ranked]:
        least = 0 if self.settings.joint else thresholds["mention"]
        ranked = []
        for group in self._groups(documents):
            referring = [spans[spans.classes[:, REFERRING] >= least] for spans in found[group]]
            if self.settings.coordinations:
                referring = _with_coordinations(members, documents[group], features, referring)
            rankings = rank(members, documents[group], features, referring)
            for spans, own_referring, ranking in zip(found[group], referring, rankings, strict=True):
                ranked.append(_Ranked(_as_mentions(own_referring, REFERRING), ranking, _non_referring(spans)))
        return ranked

    def _rank_given(
        self, documents: Sequence[Document], features: FeatureSource, given: Sequence[Sequence[Mention]]
    ) -> list[_Ranked]:
        """Whether a given mention refers is a label, so the mention heads decide it."""
        spans = [Spans.of((mention.start, mention.end, "phrase") for mention in mentions) for mentions in given]
        classified = classify(self.members, documents, features, spans)
        refers = [scored.classes[:, REFERRING] >= scored.classes[:, NON_REFERRING] for scored in classified]
        referring = [scored[flags] for scored, flags in zip(classified, refers, strict=True)]
        rankings = rank(self.members, documents, features, referring)

        ranked = []
        for mentions, flags, ranking in zip(given, refers, rankings, strict=True):
            marked = [replace(mention, referring=flag) for mention, flag in zip(mentions, flags.tolist(), strict=True)]
            non_referring = [mention for mention in marked if not mention.referring]
            ranked.append(_Ranked([mention for mention in marked if mention.referring], ranking, non_referring))
        return ranked

    def _annotate_all(
        self, documents: Sequence[Document], ranked: Sequence[_Ranked], thresholds: Thresholds
    ) -> list[Document]:
        return [self._annotate(document, own, thresholds) for document, own in zip(documents, ranked, strict=True)]

    def _annotate(self, document: Document, ranked: _Ranked, thresholds: Thresholds) -> Document:
        by_cluster = self.settings.decoding == "cluster"
        constraints = speaker_constraints(document, ranked.mentions) if self.settings.speaker_rules else Constraints()
        decoded = ranked.ranking.clusters(threshold=thresholds["link"], by_cluster=by_cluster, constraints=constraints)
        clusters = [
            rows for rows in decoded if len(rows) > 1 or _is_sure(ranked.mentions[rows[0]], thresholds["singleton"])
        ]
        split_antecedents = []
        if self.settings.split_antecedents:
            split_antecedents = ranked.ranking.split_antecedents(clusters, thresholds["member"])

        referring = [ranked.mentions[row] for rows in clusters for row in rows]
        mentions = _in_reading_order([*ranked.non_referring, *referring])
        indexes = {mention: index for index, mention in enumerate(mentions)}
        return replace(
            document,
            mentions=mentions,
            links=(),
            clusters=tuple(tuple(indexes[ranked.mentions[row]] for row in rows) for rows in clusters),
            split_antecedents=tuple(split_antecedents),
        )


class TwoStage(Dialogue):
    """The `two-stage` preset: Kim et al. (2022). It is `Dialogue` with other settings."""

    Settings = TwoStageSettings


class EndToEnd(Dialogue):
    """The `end-to-end` preset: Lee et al. (2017). It is `Dialogue` with other settings."""

    Settings = EndToEndSettings


def _with_coordinations(
    members: Sequence[Member], documents: Sequence[Document], features: FeatureSource, found: Sequence[ScoredSpans]
) -> list[ScoredSpans]:
    """They have the low probability that the heads give them, and so they stay only if something links with them."""
    added = {}
    for index, document in enumerate(documents):
        keys = coordinations(document, found[index].spans.as_keys())
        if keys:
            added[index] = Spans.of(keys)
    classified = classify(members, [documents[index] for index in added], features, list(added.values()))
    completed = list(found)
    for index, scored in zip(added, classified, strict=True):
        completed[index] = ScoredSpans.join([found[index], scored]).without_clashes(nested=True)
    return completed


def _non_referring(spans: ScoredSpans) -> list[Mention]:
    leans_to_non_referring = spans.classes[:, NON_REFERRING] > spans.classes[:, REFERRING]
    return _as_mentions(spans[(spans.probabilities >= 0.5) & leans_to_non_referring], NON_REFERRING)


def _as_mentions(scored: ScoredSpans, span_class: int) -> list[Mention]:
    probabilities = scored.classes[:, span_class].tolist()
    return [
        Mention(*key, referring=span_class == REFERRING, probability=shown(probability))
        for key, probability in zip(scored.spans.as_keys(), probabilities, strict=True)
    ]


def _is_sure(mention: Mention, threshold: float) -> bool:
    return mention.probability is None or mention.probability >= threshold


def _in_reading_order(mentions: Sequence[Mention]) -> tuple[Mention, ...]:
    """Of two mentions of the same words, the later in the list stays."""
    by_place = {(mention.start, -mention.end, mention.kind, mention.parts): mention for mention in mentions}
    return tuple(by_place[place] for place in sorted(by_place))
