"""One mention head and one ranker. A model has one such member, or averages several."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from heads.batches import FeatureSource, excerpts, whole
from heads.dialogue.decoding import Ranking
from heads.dialogue.ranker import AntecedentRanker
from heads.dialogue.table import MentionTable
from heads.layers.words import WordEncoder
from heads.mentions.head import MentionHead, ScoredSpans, referring_log_odds
from heads.settings import CoreferenceSettings
from storage.document import Document

_BLOCK_WORDS = 4000


class Member(nn.Module):
    """In a joint model the two heads share their word encoder."""

    def __init__(self, settings: CoreferenceSettings, *, word_width: int) -> None:
        super().__init__()
        self.mentions = MentionHead(word_width, settings, nulls=False, nested=True, non_referring=True)
        self.own_words = None if settings.joint else WordEncoder(word_width, settings)
        self.ranker = AntecedentRanker(self.words.width, settings)

    @property
    def words(self) -> WordEncoder:
        return self.own_words or self.mentions.words


def rank(members: Sequence[Member], document: Document, features: FeatureSource, mentions: ScoredSpans) -> Ranking:
    """The members' mean score for each mention's candidate antecedents."""
    ranker, excerpt = members[0].ranker, whole(document)
    table = MentionTable.of(excerpt, mentions.spans, features([excerpt]).words)
    candidates = ranker.candidates(table)
    blocks = list(ranker.blocks(table, candidates))
    each = [member.ranker(encode(member.words, document, features), table, blocks) for member in members]
    scores, member_odds = (torch.stack(outputs).mean(0) for outputs in zip(*each, strict=True))
    if ranker.settings.joint:
        scores += referring_log_odds(mentions.classes.clamp(min=1e-30).log())[candidates].sum(0)
    chances = member_odds[:, 0].sigmoid() if ranker.settings.split_antecedents else None
    return Ranking(len(mentions.spans), candidates, scores, chances)


def encode(encoder: WordEncoder, document: Document, features: FeatureSource) -> Tensor:
    return torch.cat([encoder(features([block])) for block in excerpts(document, _BLOCK_WORDS)])
