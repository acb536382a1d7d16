"""The ranker, which scores each mention's candidate antecedents, and the members of an ensemble."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from heads.batches import FeatureSource, Vectors, excerpts, whole
from heads.crossing import device_of, to_cpu, to_device
from heads.dialogue.decoding import Ranking
from heads.dialogue.pair_features import feature_sizes, pair_features
from heads.dialogue.settings import CoreferenceSettings
from heads.dialogue.table import FORMS, MentionTable, candidate_pairs
from heads.layers.feed_forward import Dropout, after_first_layer
from heads.layers.pair import BLOCK_PAIRS, PairLayer, Pairs
from heads.layers.span import Part, SpanLayer, SpanParts
from heads.layers.words import WordLayer
from heads.mentions.head import MentionHead, ScoredSpans, mean_classes, referring_log_odds
from heads.spans import Spans
from heads.trainer import require_finite
from storage.document import Document

_SPEAKERS = 8
"""Embeddings for the `speaker` part. Later speakers share the last."""
_MEMBER_LOG_ODDS = -6.0
"""Few pairs are a plural and its member. From even odds, their loss would drown the ranking loss at first."""
_BLOCK_WORDS = 4000


@dataclass(frozen=True)
class RankerInput:
    """All that a ranker reads of a text, beside its words."""

    spans: Spans
    speakers: Tensor
    """[spans]."""
    forms: Tensor
    """[spans]."""
    blocks: list[Pairs]
    """The candidate pairs with their features, in blocks that bound the memory of scoring."""


class AntecedentRanker(nn.Module):
    """s(i, j) = FFNN([gᵢ, gⱼ, gᵢ·gⱼ, φ(i, j)]), against a score of 0 for having no antecedent."""

    def __init__(self, word_width: int, settings: CoreferenceSettings) -> None:
        super().__init__()
        self.settings = settings
        self.parts = SpanParts(settings.span_parts, word_width, {"speaker": _SPEAKERS, "form": len(FORMS)})
        self.span = SpanLayer(self.parts.widths, settings.span_width) if settings.span_width else None
        self.dropout = Dropout(settings.dropout)
        widths = [settings.span_width] if settings.span_width else self.parts.widths
        self.first = PairLayer(
            span_widths=widths,
            factor_widths=widths if settings.product else [],
            feature_sizes=feature_sizes(settings.pair_features),
            outputs=settings.hidden,
        )
        outputs = 2 if settings.split_antecedents else 1
        self.rest = after_first_layer(
            hidden=settings.hidden, depth=settings.depth, outputs=outputs, dropout=settings.dropout
        )
        if settings.split_antecedents:
            nn.init.constant_(self.rest[-1].get_parameter("bias")[1], _MEMBER_LOG_ODDS)

    def candidates(self, table: MentionTable) -> Tensor:
        """[2, pairs]."""
        return candidate_pairs(table, near=self.settings.near_antecedents, far=self.settings.far_antecedents)

    def input_of(self, table: MentionTable, candidates: Tensor) -> RankerInput:
        blocks = [
            Pairs(block[0], block[1], pair_features(self.settings.pair_features, table, block))
            for block in candidates.split(BLOCK_PAIRS, dim=1)
        ]
        return RankerInput(table.spans, table.speakers.clamp(max=_SPEAKERS - 1), table.forms, blocks)

    def forward(self, encoded_words: Tensor, given: RankerInput) -> tuple[Tensor, Tensor]:
        """For all the blocks' pairs: the scores, and the log odds of being a plural and its member.

        The former are [pairs]. The latter are [pairs, 1], or [pairs, 0] without `split_antecedents`.
        """
        parts = self.parts(encoded_words, given.spans, {"speaker": given.speakers, "form": given.forms})
        if self.span is not None:
            parts = [Part.of(self.dropout(self.span(parts)))]
        prepared = self.first.prepare(parts, factors=parts if self.settings.product else [])
        outputs = torch.cat([self.rest(self.first(prepared, pairs)) for pairs in given.blocks]).float()
        return outputs[:, 0], outputs[:, 1:]


class Member(nn.Module):
    """One mention head and one ranker. A model has one such member, or averages several."""

    def __init__(self, settings: CoreferenceSettings, *, word_width: int) -> None:
        super().__init__()
        self.mentions = MentionHead(word_width, settings, nulls=False, nested=True, non_referring=True)
        self.own_words = None if settings.joint else WordLayer(word_width, settings)
        self.ranker = AntecedentRanker(self.words.width, settings)

    @property
    def words(self) -> WordLayer:
        """The ranker's word encoder. In a joint model it is the mention head's."""
        return self.mentions.words if self.own_words is None else self.own_words


def rank(
    members: Sequence[Member], documents: Sequence[Document], features: FeatureSource, mentions: Sequence[ScoredSpans]
) -> list[Ranking]:
    """For each document, the members' mean score for each mention's candidate antecedents."""
    ranker = members[0].ranker
    tables = _mention_tables(documents, features, mentions)
    candidates = [ranker.candidates(table) for table in tables]
    inputs = list(map(ranker.input_of, tables, candidates))
    words, inputs = to_device((_word_blocks(documents, features), inputs), device_of(ranker))
    outputs = to_cpu([_mean_outputs(members, *of_document) for of_document in zip(words, inputs, strict=True)])

    rankings = []
    for own_mentions, pairs, (scores, member_log_odds) in zip(mentions, candidates, outputs, strict=True):
        if ranker.settings.joint:  # s(i, j) = s_m(i) + s_m(j) + s_a(i, j)
            mention_scores = referring_log_odds(own_mentions.classes.clamp(min=1e-30).log())
            scores += mention_scores[pairs].sum(0)
        member_probabilities = member_log_odds[:, 0].sigmoid() if ranker.settings.split_antecedents else None
        rankings.append(Ranking(len(own_mentions.spans), pairs, scores, member_probabilities))
    return rankings


def classify(
    members: Sequence[Member], documents: Sequence[Document], features: FeatureSource, spans: Sequence[Spans]
) -> list[ScoredSpans]:
    """Each document's spans, with the mean probabilities that the members' mention heads give them."""
    heads = [member.mentions for member in members]
    words, spans_on_device = to_device((_word_blocks(documents, features), list(spans)), device_of(heads[0]))
    classes = []
    for blocks, own_spans in zip(words, spans_on_device, strict=True):
        classes.append(mean_classes(heads, [_encode_words(head.words, blocks) for head in heads], own_spans))
    return [ScoredSpans(own, require_finite(scores)) for own, scores in zip(spans, to_cpu(classes), strict=True)]


def _mention_tables(
    documents: Sequence[Document], features: FeatureSource, mentions: Sequence[ScoredSpans]
) -> list[MentionTable]:
    wholes = [whole(document) for document in documents]
    vectors = to_cpu([features([excerpt]).words for excerpt in wholes])
    return list(map(MentionTable.of, wholes, [own.spans for own in mentions], vectors))


def _mean_outputs(members: Sequence[Member], words: Sequence[Vectors], given: RankerInput) -> tuple[Tensor, Tensor]:
    outputs = [member.ranker(_encode_words(member.words, words), given) for member in members]
    scores = torch.stack([own_scores for own_scores, _ in outputs]).mean(0)
    member_log_odds = torch.stack([own_log_odds for _, own_log_odds in outputs]).mean(0)
    return scores, member_log_odds


def _word_blocks(documents: Sequence[Document], features: FeatureSource) -> list[list[Vectors]]:
    """The vectors of each document, in blocks that bound the memory of encoding them."""
    return [[features([block]) for block in excerpts(document, _BLOCK_WORDS)] for document in documents]


def _encode_words(layer: WordLayer, blocks: Sequence[Vectors]) -> Tensor:
    """[words, width] of a whole document."""
    return torch.cat([layer(block) for block in blocks])
