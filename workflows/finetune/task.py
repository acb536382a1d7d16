"""The `task` objective: an encoder learns a corpus's mentions and links through heads on the layers that are cached."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from features.checkpoints import Checkpoint
from features.finetuning.objective import Objective, Outcome
from features.finetuning.word_vectors import TunableEncoder
from heads.batches import Passage
from workflows.finetune.heads import DialogueHeads, RecipeHeads, TaskHeads
from workflows.finetune.split import Split

_PASSAGES_FOR_SCALE = 12


class TaskObjective(Objective):
    scaffold: TaskHeads

    def __init__(self, checkpoint: Checkpoint, split: Split, *, batch_size: int) -> None:
        self._encoder, self._batch_size = TunableEncoder(checkpoint), batch_size
        self.model, self.blocks = self._encoder.model, self._encoder.blocks
        self.scaffold = (RecipeHeads if split.task == "recipes" else DialogueHeads)(self._encoder.width)
        train, held = (
            [passage for document in part for passage in self.scaffold.cut(document)]
            for part in (split.train, split.held_out)
        )
        self._passages, self._train_count = train + held, len(train)
        self.held_out = self._grouped(range(len(train), len(self._passages)))
        with torch.no_grad():
            sample = torch.randperm(len(train))[:_PASSAGES_FOR_SCALE].tolist()
            self.scaffold.standardise.fit(self._encode([train[index]])[0] for index in sample)

    def batches(self, generator: torch.Generator) -> list[list[int]]:
        return self._grouped(torch.randperm(self._train_count, generator=generator).tolist())

    def attempt(self, batch: Sequence[int], *, training: bool) -> Outcome:
        passages = [self._passages[index] for index in batch]
        vectors = self._encode(passages)
        with torch.autocast("cpu", enabled=False):
            outcomes = [self.scaffold(passage, words) for passage, words in zip(passages, vectors, strict=True)]
        return Outcome.total(outcomes)

    def save(self, folder: Path) -> None:
        self._encoder.save(folder)

    def _encode(self, passages: Sequence[Passage]) -> list[Tensor]:
        return self._encoder.encode([passage.document.words[passage.start : passage.end] for passage in passages])

    def _grouped(self, indexes: Sequence[int]) -> list[list[int]]:
        return [list(indexes[start : start + self._batch_size]) for start in range(0, len(indexes), self._batch_size)]
