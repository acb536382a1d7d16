"""Scores each mention's candidate antecedents."""

from collections.abc import Iterable, Iterator

import torch
from torch import Tensor, nn

from heads.dialogue.candidates import candidate_pairs
from heads.dialogue.forms import FORMS
from heads.dialogue.pair_features import feature_sizes, pair_features
from heads.dialogue.table import MentionTable
from heads.layers.feed_forward import Dropout, after_first_layer
from heads.layers.pair import BLOCK_PAIRS, PairLayer, Pairs
from heads.layers.span import Part, SpanLayer, SpanParts
from heads.settings import CoreferenceSettings

_SPEAKERS = 8
_MEMBER_LOG_ODDS = -6.0
"""Few pairs are a plural and its member. From even odds, their loss would drown the ranking loss at first."""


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
        self.rest = after_first_layer(
            hidden=settings.hidden,
            depth=settings.depth,
            outputs=1 + settings.split_antecedents,
            dropout=settings.dropout,
        )
        nn.init.constant_(self.rest[-1].get_parameter("bias")[1:], _MEMBER_LOG_ODDS)

    def candidates(self, table: MentionTable) -> Tensor:
        return candidate_pairs(table, near=self.settings.near_antecedents, far=self.settings.far_antecedents)

    def blocks(self, table: MentionTable, candidates: Tensor) -> Iterator[Pairs]:
        for block in candidates.split(BLOCK_PAIRS, dim=1):
            yield Pairs(block[0], block[1], pair_features(self.settings.pair_features, table, block))

    def forward(self, encoded_words: Tensor, table: MentionTable, blocks: Iterable[Pairs]) -> tuple[Tensor, Tensor]:
        """For all the blocks' pairs, on the CPU: the scores, and the log odds of being a plural and its member.

        The latter are [pairs, 1], or [pairs, 0] without `split_antecedents`.
        """
        categories = {"speaker": table.speakers.clamp(max=_SPEAKERS - 1), "form": table.forms}
        parts = self.parts(encoded_words, table.spans, categories)
        if self.span is not None:
            parts = [Part.of(self.dropout(self.span(parts)))]
        spans = self.first.prepare(parts, parts if self.settings.product else [])
        outputs = torch.cat([self.rest(self.first(spans, pairs)) for pairs in blocks]).float().cpu()
        return outputs[:, 0], outputs[:, 1:]


def coreferring(candidates: Tensor, clusters: Tensor) -> Tensor:
    mine, theirs = clusters[candidates]
    true: Tensor = (mine == theirs) & (mine >= 0)
    return true


def ranking_loss(scores: Tensor, candidates: Tensor, clusters: Tensor) -> tuple[Tensor, Tensor]:
    """The summed negative log probability of each span's true antecedents together, and each candidate's probability.

    `clusters` holds each span's gold cluster, or -1. A span with no true candidate should choose none.
    """
    anaphors, true, count = candidates[0], coreferring(candidates, clusters), len(clusters)
    none_is_true = torch.zeros(count).index_fill_(0, anaphors[true], -torch.inf)
    every = _log_total(scores, anaphors, torch.zeros(count))
    loss = (every - _log_total(scores[true], anaphors[true], none_is_true)).sum()
    return loss, (scores - every[anaphors]).detach().exp()


def _log_total(scores: Tensor, owners: Tensor, no_antecedent: Tensor) -> Tensor:
    """logsumexp over each owner's scores and its score for having no antecedent."""
    peak = no_antecedent.scatter_reduce(0, owners, scores.detach(), "amax")
    return (no_antecedent - peak).exp().index_add(0, owners, (scores - peak[owners]).exp()).log() + peak
