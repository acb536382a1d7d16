"""Masked language modelling on whole documents, cut into tokens exactly as extraction cuts them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from features import pretrained
from features.checkpoints import Checkpoint
from features.finetuning.objective import Objective, Tally, in_batches
from features.text.encoder import TextEncoder
from features.text.tokens import Window, WordTokenizer
from storage.errors import PipelineError

_HIDDEN_SHARE = 0.15

Words = Sequence[str]


class MaskedLM(Objective):
    """An example is one window of a document."""

    def __init__(
        self, checkpoint: Checkpoint, train: Sequence[Words], held_out: Sequence[Words], *, batch_size: int
    ) -> None:
        identity = TextEncoder(checkpoint).identity
        self.model = pretrained.load_model(checkpoint, head="masked-lm")
        self.blocks = pretrained.find_blocks(self.model, identity.depth)
        self._tokenizer = WordTokenizer(checkpoint, identity, self.model)
        if self._tokenizer.mask_id is None:
            raise PipelineError(f"Model '{checkpoint.name}' has no mask token. Choose a model like BERT.")
        self._mask_id = self._tokenizer.mask_id
        self._special_ids = torch.tensor(self._tokenizer.special_ids)
        self._batch_size = batch_size

        train_windows, held_out_windows = self._cut(train), self._cut(held_out)
        if not train_windows or not held_out_windows:
            raise PipelineError(f"Model '{checkpoint.name}' knows too few of these words. Choose one for the language.")
        self._windows = train_windows + held_out_windows
        self._train_count = len(train_windows)
        self.held_out = self._batches_by_length(range(self._train_count, len(self._windows)))

    def batches(self, generator: torch.Generator) -> list[list[int]]:
        shuffled = torch.randperm(self._train_count, generator=generator).tolist()
        batches = self._batches_by_length(shuffled)
        return [batches[index] for index in torch.randperm(len(batches), generator=generator)]

    def attempt(self, batch: Sequence[int], *, training: bool) -> Tally:
        ids, is_real = self._tokenizer.pad([self._windows[index] for index in batch])  # both [windows, tokens]
        is_eligible = is_real & ~torch.isin(ids, self._special_ids)
        shown, is_hidden = hide_tokens(ids, is_eligible, mask_id=self._mask_id, vocabulary=self._tokenizer.size)
        device = self.model.device

        def keep_hidden(module: torch.nn.Module, inputs: object, output: Any) -> None:
            output.last_hidden_state = output.last_hidden_state[is_hidden.to(device)][None]  # [1, hidden, width]

        # The head scores the whole vocabulary, so it is shown only the positions that have a loss.
        with self.model.base_model.register_forward_hook(keep_hidden):
            output = self.model(input_ids=shown.to(device), attention_mask=is_real.long().to(device))
        return Tally.of_classes(output.logits[0], ids[is_hidden].to(device))

    def save(self, folder: Path) -> None:
        pretrained.save(self.model, folder)
        self._tokenizer.save(folder)

    def _cut(self, documents: Sequence[Words]) -> list[Window]:
        """The windows that have a token to predict. One of unknown words alone has none."""
        special = set(self._tokenizer.special_ids)
        windows = []
        for words in documents:
            windows += self._tokenizer.windows(words, overlap=0)
        return [window for window in windows if not special.issuperset(window.ids)]

    def _batches_by_length(self, indexes: Sequence[int]) -> list[list[int]]:
        """Windows of like length go together, and so need little padding."""
        return in_batches(sorted(indexes, key=lambda index: len(self._windows[index].ids)), self._batch_size)


def hide_tokens(
    ids: torch.Tensor, is_eligible: torch.Tensor, *, mask_id: int, vocabulary: int
) -> tuple[torch.Tensor, torch.Tensor]:
    """Choose 15% of each row's eligible tokens, at least one. Returns the ids to show, and the mask of the chosen.

    As in BERT's pre-training, 80% of the chosen become the mask token, 10% a random token, and 10% stay.
    """
    draws = torch.rand(ids.shape).masked_fill(~is_eligible, 2)  # [rows, tokens]; the others sort last
    ranks = draws.argsort().argsort()
    counts = (_HIDDEN_SHARE * is_eligible.sum(1, keepdim=True)).round().clamp(min=1)  # [rows, 1]
    is_hidden = ranks < counts

    fate = torch.rand(ids.shape)
    stand_ins = torch.where(fate < 0.8, mask_id, torch.randint(vocabulary, ids.shape))
    shown = torch.where(is_hidden & (fate < 0.9), stand_ins, ids)
    return shown, is_hidden
