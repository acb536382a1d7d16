"""The `task` objective: an encoder learns a corpus's mentions and links through heads on the layers that are cached."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import torch

from features.checkpoints import Checkpoint
from features.finetuning.objective import Objective, Outcome
from features.finetuning.word_vectors import TunableEncoder
from heads.batches import Excerpt, Vectors
from heads.chop_and_change.resolver import ChopAndChange
from heads.chop_and_change.settings import ChopAndChangeSettings
from heads.dialogue.resolver import Dialogue
from heads.dialogue.settings import CoreferenceSettings
from heads.resolver import Inputs, PairLoss, TunesEncoder
from heads.scheme import learn_scheme
from heads.tasks import CLUSTERS, LINKS, Task
from workflows.finetune.split import Split

_EXCERPTS_FOR_SCALE = 12

_RECIPES = ChopAndChangeSettings(max_width=10, word_width=128, word_dropout=0.2, dropout=0.2, negative_pairs=1)
_DIALOGUES = CoreferenceSettings(
    joint=True,
    max_width=25,
    word_width=192,
    context_layers=0,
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
    LINKS: partial(ChopAndChange, _RECIPES),
    CLUSTERS: partial(Dialogue, _DIALOGUES),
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
            [excerpt for document in part for excerpt in self.scaffold.examples(document)]
            for part in (split.train, split.held_out)
        )
        self._excerpts, self._train_count = train + held, len(train)
        self.held_out = self._grouped(range(len(train), len(self._excerpts)))
        with torch.no_grad():
            sample = torch.randperm(len(train))[:_EXCERPTS_FOR_SCALE].tolist()
            self.scaffold.standard_words.fit(self._encode([train[index]]).words for index in sample)

    def batches(self, generator: torch.Generator) -> list[list[int]]:
        return self._grouped(torch.randperm(self._train_count, generator=generator).tolist())

    def attempt(self, batch: Sequence[int], *, training: bool) -> Outcome:
        excerpts = [self._excerpts[index] for index in batch]
        words = self.scaffold.standardised(self._encode)(excerpts).words.split(list(map(len, excerpts)))
        with torch.autocast("cpu", enabled=False):
            losses = [self.scaffold.joint_loss(p, Vectors(w, p.lengths)) for p, w in zip(excerpts, words, strict=True)]
        return Outcome.total(list(map(_outcome, excerpts, losses)))

    def save(self, folder: Path) -> None:
        self._encoder.save(folder)

    def _encode(self, excerpts: Sequence[Excerpt]) -> Vectors:
        """The trainable encoder as a `FeatureSource`."""
        words = self._encoder.encode([excerpt.document.words[excerpt.start : excerpt.end] for excerpt in excerpts])
        return Vectors(torch.cat(words), torch.cat([excerpt.lengths for excerpt in excerpts]))

    def _grouped(self, indexes: Sequence[int]) -> list[list[int]]:
        return [list(indexes[start : start + self._batch_size]) for start in range(0, len(indexes), self._batch_size)]


def _outcome(excerpt: Excerpt, pairs: PairLoss) -> Outcome:
    """An anaphor is right if its best antecedent is a true one."""
    anaphors = pairs.anaphors
    best = torch.full((int(anaphors.max()) + 1 if len(anaphors) else 0,), -torch.inf)
    best.scatter_reduce_(0, anaphors, pairs.scores, "amax")
    right, asked = anaphors[pairs.true & (pairs.scores == best[anaphors])], anaphors[pairs.true]
    return Outcome(loss=pairs.loss, size=len(excerpt), right=len(right.unique()), asked=len(asked.unique()))
