"""The `task` objective: an encoder learns a corpus's mentions and links through heads on the layers that are cached."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import torch

from features.checkpoints import Checkpoint
from features.finetuning.objective import Objective, Tally, in_batches
from features.finetuning.word_vectors import TrainableWordVectors
from heads.batches import Excerpt, Vectors
from heads.chop_and_change.resolver import ChopAndChange
from heads.chop_and_change.settings import ChopAndChangeSettings
from heads.dialogue.resolver import Dialogue
from heads.dialogue.settings import CoreferenceSettings
from heads.resolver import Inputs, PairLoss, TunesEncoder
from heads.scheme import learn_scheme
from heads.tasks import CLUSTERS, LINKS, Task
from storage.document import Document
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
    """An example is an excerpt: a whole recipe, or about 400 words of a dialogue."""

    scaffold: TunesEncoder

    def __init__(self, checkpoint: Checkpoint, split: Split, task: Task, *, batch_size: int) -> None:
        self._word_vectors = TrainableWordVectors(checkpoint)
        self.model = self._word_vectors.model
        self.blocks = self._word_vectors.blocks
        scheme = learn_scheme([task.as_links(document) for document in (*split.train, *split.held_out)])
        self.scaffold = _HEADS[task](Inputs(task=task, layer_width=self._word_vectors.width, scheme=scheme))

        train = self._cut(split.train)
        self._excerpts = train + self._cut(split.held_out)
        self._train_count = len(train)
        self._batch_size = batch_size
        self.held_out = in_batches(range(len(train), len(self._excerpts)), batch_size)

        # The heads read standardised vectors. Their mean and scale are taken once, from the untuned encoder.
        sample = torch.randperm(len(train))[:_EXCERPTS_FOR_SCALE].tolist()
        with torch.no_grad():
            self.scaffold.standard_words.fit(self._encode([train[index]]).words for index in sample)

    def batches(self, generator: torch.Generator) -> list[list[int]]:
        return in_batches(torch.randperm(self._train_count, generator=generator).tolist(), self._batch_size)

    def attempt(self, batch: Sequence[int], *, training: bool) -> Tally:
        excerpts = [self._excerpts[index] for index in batch]
        encode = self.scaffold.standardised(self._encode)
        all_words = encode(excerpts).words  # [words of all excerpts, width]
        words_by_excerpt = all_words.split([len(excerpt) for excerpt in excerpts])

        tallies = []
        with torch.autocast("cpu", enabled=False):  # The heads stay in fp32.
            for excerpt, words in zip(excerpts, words_by_excerpt, strict=True):
                pairs = self.scaffold.joint_loss(excerpt, Vectors(words, excerpt.lengths))
                tallies.append(_tally(excerpt, pairs))
        return Tally.total(tallies)

    def save(self, folder: Path) -> None:
        self._word_vectors.save(folder)

    def _cut(self, documents: Sequence[Document]) -> list[Excerpt]:
        return [excerpt for document in documents for excerpt in self.scaffold.examples(document)]

    def _encode(self, excerpts: Sequence[Excerpt]) -> Vectors:
        """The trainable encoder as a `FeatureSource`."""
        texts = [excerpt.document.words[excerpt.start : excerpt.end] for excerpt in excerpts]
        words = torch.cat(self._word_vectors.encode(texts))
        return Vectors(words, torch.cat([excerpt.lengths for excerpt in excerpts]))


def _tally(excerpt: Excerpt, pairs: PairLoss) -> Tally:
    """Each anaphor with a true antecedent is a question. It is answered right if its best pair is a true one."""
    anaphors = pairs.anaphors  # [pairs]
    mention_count = int(anaphors.max()) + 1 if len(anaphors) else 0
    best_scores = torch.full((mention_count,), -torch.inf).scatter_reduce(0, anaphors, pairs.scores, "amax")
    is_best = pairs.scores == best_scores[anaphors]  # [pairs]
    asked = anaphors[pairs.true].unique()
    right = anaphors[pairs.true & is_best].unique()
    return Tally(loss=pairs.loss, size=len(excerpt), right=len(right), asked=len(asked))
