"""The `task` objective: an encoder learns a corpus's mentions and links through heads on the layers that are cached."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import torch

from features.checkpoints import Checkpoint
from features.finetuning.objective import Objective, Outcome
from features.finetuning.word_vectors import TunableEncoder
from heads.batches import Passage, Vectors
from heads.chop_and_change.resolver import ChopAndChangeResolver
from heads.coreference.resolver import CoreferenceResolver
from heads.resolver import Inputs, PairLoss, TunesEncoder
from heads.scheme import learn_scheme
from heads.settings import CoreferenceSettings, RecipeSettings
from heads.tasks import CLUSTERS, LINKS, Task
from workflows.finetune.split import Split

_PASSAGES_FOR_SCALE = 12

_RECIPES = RecipeSettings(word_width=128, word_dropout=0.2, dropout=0.2, negative_pairs=1)
_DIALOGUES = CoreferenceSettings(
    joint=True,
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
_HEADS: dict[Task, Callable[[Inputs], TunesEncoder]] = {
    LINKS: partial(ChopAndChangeResolver, _RECIPES),
    CLUSTERS: partial(CoreferenceResolver, _DIALOGUES),
}
"""Thrown away afterwards. They are no presets, so that a change to one does not change what a finished run gives."""


class TaskObjective(Objective):
    scaffold: TunesEncoder

    def __init__(self, checkpoint: Checkpoint, split: Split, task: Task, *, batch_size: int) -> None:
        self._encoder, self._batch_size = TunableEncoder(checkpoint), batch_size
        self.model, self.blocks = self._encoder.model, self._encoder.blocks
        scheme = learn_scheme([task.as_links(document) for document in (*split.train, *split.held_out)])
        self.scaffold = _HEADS[task](Inputs(task=task, layer_width=self._encoder.width, scheme=scheme))
        train, held = (
            [passage for document in part for passage in self.scaffold.examples(document)]
            for part in (split.train, split.held_out)
        )
        self._passages, self._train_count = train + held, len(train)
        self.held_out = self._grouped(range(len(train), len(self._passages)))
        with torch.no_grad():
            sample = torch.randperm(len(train))[:_PASSAGES_FOR_SCALE].tolist()
            self.scaffold.standard_words.fit(self._encode([train[index]]).words for index in sample)

    def batches(self, generator: torch.Generator) -> list[list[int]]:
        return self._grouped(torch.randperm(self._train_count, generator=generator).tolist())

    def attempt(self, batch: Sequence[int], *, training: bool) -> Outcome:
        passages = [self._passages[index] for index in batch]
        words = self.scaffold.standardised(self._encode)(passages).words.split(list(map(len, passages)))
        with torch.autocast("cpu", enabled=False):
            losses = [self.scaffold.joint_loss(p, Vectors(w, p.lengths)) for p, w in zip(passages, words, strict=True)]
        return Outcome.total(list(map(_outcome, passages, losses)))

    def save(self, folder: Path) -> None:
        self._encoder.save(folder)

    def _encode(self, passages: Sequence[Passage]) -> Vectors:
        """The trainable encoder as a `FeatureSource`."""
        words = self._encoder.encode([passage.document.words[passage.start : passage.end] for passage in passages])
        return Vectors(torch.cat(words), torch.cat([passage.lengths for passage in passages]))

    def _grouped(self, indexes: Sequence[int]) -> list[list[int]]:
        return [list(indexes[start : start + self._batch_size]) for start in range(0, len(indexes), self._batch_size)]


def _outcome(passage: Passage, pairs: PairLoss) -> Outcome:
    """An anaphor is right if its best antecedent is a true one."""
    anaphors = pairs.anaphors
    best = torch.full((int(anaphors.max()) + 1 if len(anaphors) else 0,), -torch.inf)
    best.scatter_reduce_(0, anaphors, pairs.scores, "amax")
    right, asked = anaphors[pairs.true & (pairs.scores == best[anaphors])], anaphors[pairs.true]
    return Outcome(loss=pairs.loss, size=len(passage), right=len(right.unique()), asked=len(asked.unique()))
