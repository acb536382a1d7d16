"""Train the coreference heads, and turn their scores into mentions and clusters."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from heads.coreference.decoding import Ranking
from heads.coreference.ranker import AntecedentRanker
from heads.coreference.stages import joint_stage, prune, ranker_stage, referring_log_odds
from heads.coreference.table import MentionTable
from heads.inputs import Vectors, VectorSource, passages, whole
from heads.mentions.head import NON_REFERRING, REFERRING, MentionHead, ScoredSpans
from heads.mentions.selection import select
from heads.mentions.stage import mention_stage
from heads.metrics.clusters import score_clusters
from heads.parts.words import WordEncoder
from heads.resolver import Resolver
from heads.settings import CoreferenceSettings
from heads.spans import Spans
from heads.thresholds import LOWEST_THRESHOLD
from heads.training import Stage
from storage.corpus.document import Document, Mention

_FIRST_THRESHOLDS = {"mention": 0.4, "singleton": 0.4, "link": 0.0}
_THRESHOLD_CHOICES = {
    "link": (-1.0, -0.5, 0.5, 1.0, 1.5, 2.0),
    "singleton": (0.2, 0.3, 0.5, 0.6),
    "mention": (0.3, 0.5),
}
_BLOCK_WORDS = 4000


@dataclass(frozen=True)
class _Ranked:
    """The mentions that may refer, with the ranking of their antecedents, and those that do not refer."""

    mentions: list[Mention]
    ranking: Ranking
    non_referring: list[Mention]


class CoreferenceResolver(Resolver):
    """A span of probability `mention` is ranked; if nothing links with it, it stays only at `singleton` or more."""

    settings: CoreferenceSettings

    def __init__(self, settings: CoreferenceSettings, *, word_width: int) -> None:
        super().__init__(settings, word_width=word_width, frame_width=0)
        self.mentions = MentionHead(word_width, settings, recipes=False)
        self.own_words = None if settings.joint else WordEncoder(word_width, settings)
        self.ranker = AntecedentRanker(self.words.width, settings)

    @property
    def words(self) -> WordEncoder:
        return self.own_words or self.mentions.words

    def stages(self, train: Sequence[Document], dev: Sequence[Document], vectors: VectorSource) -> Iterator[Stage]:
        def dev_score(found: Sequence[ScoredSpans]) -> float:
            return self._conll_f1(dev, self._rank_all(dev, vectors, found, _FIRST_THRESHOLDS), _FIRST_THRESHOLDS)

        if self.settings.joint:
            yield joint_stage(
                self.mentions, self.ranker, train, vectors, lambda: dev_score(self._find_all(dev, vectors))
            )
            return
        yield mention_stage(self.mentions, train, dev, vectors, self.settings)
        with torch.no_grad():
            found = self._find_all(dev, vectors)
        yield ranker_stage(self.words, self.ranker, train, vectors, lambda: dev_score(found))

    def choose_thresholds(self, dev: Sequence[Document], vectors: VectorSource) -> dict[str, float]:
        """One threshold at a time, by CoNLL F1."""
        found = self._find_all(dev, vectors)
        best = dict(_FIRST_THRESHOLDS)
        best_ranked = self._rank_all(dev, vectors, found, best)
        best_f1 = self._conll_f1(dev, best_ranked, best)
        for name, choices in _THRESHOLD_CHOICES.items():
            for value in () if name == "mention" and self.settings.joint else choices:
                trial = {**best, name: value}
                ranked = self._rank_all(dev, vectors, found, trial) if name == "mention" else best_ranked
                if (f1 := self._conll_f1(dev, ranked, trial)) > best_f1:
                    best, best_ranked, best_f1 = trial, ranked, f1
        return best

    def resolve(self, document: Document, vectors: Vectors, given: Sequence[Mention] | None) -> Document:
        if given is None:
            ranked = self._rank_found(document, vectors, self._find(document, vectors), self.thresholds)
        else:
            ranked = self._rank_given(document, vectors, given)
        return self._annotate(document, ranked, self.thresholds)

    def _find(self, document: Document, vectors: Vectors) -> ScoredSpans:
        """Spans that do not cross: all that may be mentions, or the joint model's fixed share and the non-referring."""
        found = self.mentions.scan(document, vectors.words, at_least=0 if self.settings.joint else LOWEST_THRESHOLD)
        if not self.settings.joint:
            return found[select(found.spans, found.probabilities, nested=True)]
        words, ratio = len(document.words), self.settings.pruning_ratio
        kept = found.classes[:, NON_REFERRING] >= 0.5
        kept[prune(found.spans, found.classes[:, REFERRING], words=words, ratio=ratio)] = True
        found = found[kept]
        return found[select(found.spans, found.classes[:, REFERRING], nested=True)]

    def _find_all(self, documents: Sequence[Document], vectors: VectorSource) -> list[ScoredSpans]:
        return [self._find(document, vectors(document)) for document in documents]

    def _rank_all(
        self, dev: Sequence[Document], vectors: VectorSource, found: Sequence[ScoredSpans], thresholds: dict[str, float]
    ) -> list[_Ranked]:
        return [self._rank_found(d, vectors(d), spans, thresholds) for d, spans in zip(dev, found, strict=True)]

    def _rank_found(
        self, document: Document, vectors: Vectors, found: ScoredSpans, thresholds: dict[str, float]
    ) -> _Ranked:
        refers = found.classes[:, REFERRING] >= (0 if self.settings.joint else thresholds["mention"])
        idle = found[(found.probabilities >= 0.5) & (found.classes[:, NON_REFERRING] > found.classes[:, REFERRING])]
        return _Ranked(
            _as_mentions(found[refers], REFERRING),
            self._ranking(document, vectors, found[refers]),
            _as_mentions(idle, NON_REFERRING),
        )

    def _rank_given(self, document: Document, vectors: Vectors, given: Sequence[Mention]) -> _Ranked:
        """Whether a given mention refers is a label, so the mention head decides it."""
        spans = Spans.of((mention.start, mention.end, "phrase") for mention in given)
        logits = self.mentions(_encode(self.mentions.words, document, vectors), spans)
        refers = logits[:, REFERRING] >= logits[:, NON_REFERRING]
        marked = [replace(mention, referring=flag) for mention, flag in zip(given, refers.tolist(), strict=True)]
        return _Ranked(
            [mention for mention in marked if mention.referring],
            self._ranking(document, vectors, ScoredSpans(spans, logits.softmax(1))[refers]),
            [mention for mention in marked if not mention.referring],
        )

    def _ranking(self, document: Document, vectors: Vectors, mentions: ScoredSpans) -> Ranking:
        table = MentionTable.of(whole(document), mentions.spans)
        candidates = self.ranker.candidates(table)
        scores = self.ranker(_encode(self.words, document, vectors), table, self.ranker.blocks(table, candidates))
        if self.settings.joint:
            scores += referring_log_odds(mentions.classes.clamp(min=1e-30).log())[candidates].sum(0)
        return Ranking(len(mentions.spans), candidates, scores)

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


def _encode(encoder: WordEncoder, document: Document, vectors: Vectors) -> Tensor:
    blocks = passages(document, _BLOCK_WORDS)
    return torch.cat([encoder(vectors.words[block.start : block.end], block.lengths) for block in blocks])


def _as_mentions(scored: ScoredSpans, label: int) -> list[Mention]:
    rows = zip(scored.spans.as_keys(), scored.classes[:, label].tolist(), strict=True)
    return [Mention(*key, referring=label == REFERRING, probability=round(chance, 4)) for key, chance in rows]
