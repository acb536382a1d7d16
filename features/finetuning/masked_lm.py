"""Masked language modelling on whole documents, cut into tokens exactly as extraction cuts them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from features import pretrained
from features.checkpoints import Checkpoint
from features.finetuning.objective import Classifier
from features.text.encoder import TextEncoder
from features.text.tokens import Window, WordTokenizer
from storage.errors import PipelineError

_HIDDEN_SHARE = 0.15

Words = Sequence[str]


class MaskedLM(Classifier):
    def __init__(self, checkpoint: Checkpoint, train: Sequence[Words], held_out: Sequence[Words], *, batch_size: int):
        self._batch_size = batch_size
        identity = TextEncoder(checkpoint).identity
        self.model = pretrained.load_model(checkpoint, head="masked-lm")
        self.blocks: Sequence[torch.nn.Module] = pretrained.find_blocks(self.model, identity.depth)
        self._tokenizer = WordTokenizer(checkpoint, identity, self.model)
        if self._tokenizer.mask_id is None:
            raise PipelineError(f"Model '{checkpoint.name}' has no mask token. Choose a model like BERT.")
        self._mask_id = self._tokenizer.mask_id
        self._special_ids = torch.tensor(self._tokenizer.special_ids)
        self._windows = self._cut(train)
        self._train_count = len(self._windows)
        self._windows += self._cut(held_out)
        if not 0 < self._train_count < len(self._windows):
            raise PipelineError(f"Model '{checkpoint.name}' knows too few of these words. Choose one for the language.")
        self.held_out: Sequence[Sequence[int]] = self._by_length(range(self._train_count, len(self._windows)))

    def batches(self, generator: torch.Generator) -> list[list[int]]:
        batches = self._by_length(torch.randperm(self._train_count, generator=generator).tolist())
        return [batches[index] for index in torch.randperm(len(batches), generator=generator)]

    def predict(self, batch: Sequence[int], *, training: bool) -> tuple[torch.Tensor, torch.Tensor]:
        ids, real = self._tokenizer.pad([self._windows[index] for index in batch])
        shown, hidden = hide_tokens(
            ids, real & ~torch.isin(ids, self._special_ids), mask_id=self._mask_id, vocabulary=self._tokenizer.size
        )
        ids, real, shown, hidden = (tensor.to(self.model.device) for tensor in (ids, real, shown, hidden))

        def keep_hidden(module: torch.nn.Module, inputs: object, output: Any) -> None:
            output.last_hidden_state = output.last_hidden_state[hidden][None]

        # The head scores the whole vocabulary, so it is shown only the positions that have a loss.
        with self.model.base_model.register_forward_hook(keep_hidden):
            return self.model(input_ids=shown, attention_mask=real.long()).logits[0], ids[hidden]

    def save(self, folder: Path) -> None:
        pretrained.save(self.model, folder)
        self._tokenizer.save(folder)

    def _cut(self, documents: Sequence[Words]) -> list[Window]:
        special = set(self._tokenizer.special_ids)
        windows = (window for words in documents for window in self._tokenizer.windows(words, overlap=0))
        return [window for window in windows if not special.issuperset(window.ids)]

    def _by_length(self, indexes: Sequence[int]) -> list[list[int]]:
        order = sorted(indexes, key=lambda index: len(self._windows[index].ids))
        return [order[start : start + self._batch_size] for start in range(0, len(order), self._batch_size)]


def hide_tokens(
    ids: torch.Tensor, eligible: torch.Tensor, *, mask_id: int, vocabulary: int
) -> tuple[torch.Tensor, torch.Tensor]:
    """Choose 15% of each row's eligible tokens, at least one; return the ids to show and the mask of the chosen.

    As in BERT's pre-training, 80% of the chosen become the mask token, 10% a random token, and 10% stay.
    """
    ranks = torch.rand(ids.shape).masked_fill(~eligible, 2).argsort().argsort()
    hidden = ranks < (_HIDDEN_SHARE * eligible.sum(1, keepdim=True)).round().clamp(min=1)
    fate = torch.rand(ids.shape)
    stand_ins = torch.where(fate < 0.8, mask_id, torch.randint(vocabulary, ids.shape))
    return torch.where(hidden & (fate < 0.9), stand_ins, ids), hidden
