"""The heads through which labels reach the encoder. They are thrown away afterwards.

Their settings are their own, so that a change to a preset does not change what a finished run would give.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional

from features.finetuning.objective import Outcome
from heads.batches import Passage, Vectors, passages, whole
from heads.chop_and_change.graph import NO_RELATION
from heads.chop_and_change.loss import LinkExample, link_loss
from heads.chop_and_change.network import LinkNetwork
from heads.coreference.ranker import AntecedentRanker, ranking_loss
from heads.coreference.stages import RankingExample, gold_clusters, gold_spans, within
from heads.layers.standardise import Standardise
from heads.mentions.head import MentionHead
from heads.mentions.stage import MentionExample, gold_classes
from heads.settings import CoreferenceSettings, RecipeSettings
from storage.document import Document

_RECIPES = RecipeSettings(word_width=128, word_dropout=0.2, dropout=0.2, negative_pairs=1)
_DIALOGUES = CoreferenceSettings(
    max_width=25,
    word_width=192,
    word_dropout=0.2,
    dropout=0.1,
    mention_parts=("start", "end", "mean", "width"),
    span_parts=("start", "end", "attention", "width", "form"),
    span_width=128,
    product=True,
    pair_features=("distance", "speaker", "pronouns", "strings", "nesting", "similarity"),
    rank_non_referring=True,
    passage_words=400,
)


class TaskHeads(nn.Module, ABC):
    """A mention head over all spans, and a pair head over the gold mentions."""

    def __init__(self, width: int, settings: RecipeSettings | CoreferenceSettings) -> None:
        super().__init__()
        self.standardise = Standardise(width)
        self.mentions = MentionHead(width, settings, recipes=isinstance(settings, RecipeSettings))

    def forward(self, passage: Passage, vectors: Tensor) -> Outcome:
        """The loss of both heads, and how many anaphors get a true antecedent as their best."""
        words = self.standardise(vectors)
        example = MentionExample.of(self.mentions, passage, gold_classes(passage.document))
        encoded = self.mentions.words(words, passage.lengths)
        loss = functional.cross_entropy(self.mentions(encoded, example.spans), example.labels, reduction="sum")
        pair_loss, anaphors, scores, true = self.pairs(passage, words, encoded)
        best = torch.full((int(anaphors.max()) + 1 if len(anaphors) else 0,), -torch.inf)
        best.scatter_reduce_(0, anaphors, scores, "amax")
        right = anaphors[true & (scores == best[anaphors])]
        return Outcome(
            loss=loss + pair_loss, size=len(passage), right=len(right.unique()), asked=len(anaphors[true].unique())
        )

    @abstractmethod
    def cut(self, document: Document) -> Iterable[Passage]:
        """The document's examples."""

    @abstractmethod
    def pairs(self, passage: Passage, words: Tensor, encoded: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The summed loss, and for each pair its anaphor, its score and whether it is a true link."""


class RecipeHeads(TaskHeads):
    def __init__(self, width: int) -> None:
        super().__init__(width, _RECIPES)
        self.links = LinkNetwork(_RECIPES, word_width=width, frame_width=0)

    def cut(self, document: Document) -> Iterable[Passage]:
        return [whole(document)]

    def pairs(self, passage: Passage, words: Tensor, encoded: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        example, vectors = LinkExample.of(passage.document, None, 0), Vectors(words)
        loss = link_loss(self.links, example, vectors, _RECIPES) * _RECIPES.batch_words
        with torch.no_grad():
            graph = self.links.encode(vectors, example.graph)
            scores = self.links.pair.score(graph, graph.pairs(example.pairs))
        return loss, example.pairs[0], scores, example.relations != NO_RELATION


class DialogueHeads(TaskHeads):
    def __init__(self, width: int) -> None:
        super().__init__(width, _DIALOGUES)
        self.ranker = AntecedentRanker(self.mentions.words.width, _DIALOGUES)

    def cut(self, document: Document) -> Iterable[Passage]:
        return passages(document, _DIALOGUES.passage_words)

    def pairs(self, passage: Passage, words: Tensor, encoded: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        spans = within(passage, gold_spans(passage.document, non_referring=_DIALOGUES.rank_non_referring))
        example = RankingExample.of(self.ranker, passage, spans, gold_clusters(passage.document), words.detach())
        scores = self.ranker(encoded, example.table, example.blocks)
        mine, theirs = example.clusters[example.candidates]
        loss = ranking_loss(scores, example.candidates, example.clusters)
        return loss, example.candidates[0], scores.detach(), (mine == theirs) & (mine >= 0)
