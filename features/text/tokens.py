"""Words to the token ids that a model reads, a window at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import Any

import torch

from features import pretrained
from features.checkpoints import Checkpoint
from features.text.windows import cut_windows
from storage.errors import PipelineError

_USUAL_WINDOW = 512
_LONGEST_WINDOW = 8192


@dataclass(frozen=True, slots=True)
class Passage:
    """One input of the model. `firsts` holds the position in `ids` of the first sub-token of each word in `kept`."""

    ids: list[int]
    kept: range
    firsts: list[int]


class WordTokenizer:
    """Gives every word at least one token, and no more than fit in a window."""

    def __init__(self, checkpoint: Checkpoint, model: Any) -> None:
        self._tokenizer = tokenizer = pretrained.load_tokenizer(checkpoint)
        self.size: int = len(tokenizer)
        if self.size > model.get_input_embeddings().num_embeddings:
            raise PipelineError(
                f"Model '{checkpoint.name}' has a tokenizer with more tokens than its weights know. "
                "Save the model together with its own tokenizer."
            )
        self.special_ids: list[int] = tokenizer.all_special_ids
        self.mask_id: int | None = tokenizer.mask_token_id
        self._pad_id: int = tokenizer.pad_token_id or 0
        self._unknown_id: int = self._pad_id if tokenizer.unk_token_id is None else tokenizer.unk_token_id
        sample = tokenizer("a", return_special_tokens_mask=True)
        ids, special = sample["input_ids"], sample["special_tokens_mask"]
        self._opening: list[int] = ids[: special.index(0)]
        self._closing: list[int] = ids[len(ids) - special[::-1].index(0) :]
        self._room = _window_tokens(model, tokenizer.model_max_length) - len(self._opening) - len(self._closing)

    def passages(self, words: Sequence[str], *, overlap: float = 0.25) -> list[Passage]:
        pieces = self._split(words)
        passages = []
        for window in cut_windows([len(piece) for piece in pieces], self._room, overlap=overlap):
            inside = pieces[window.words.start : window.words.stop]
            starts = list(accumulate(map(len, inside), initial=len(self._opening)))
            firsts = [starts[word - window.words.start] for word in window.kept]
            passages.append(
                Passage([*self._opening, *chain.from_iterable(inside), *self._closing], window.kept, firsts)
            )
        return passages

    def pad(self, passages: Sequence[Passage]) -> tuple[torch.Tensor, torch.Tensor]:
        """Ids and the mask of real tokens, both [passages, longest]."""
        lengths = torch.tensor([len(passage.ids) for passage in passages])
        real = torch.arange(int(lengths.max())) < lengths[:, None]
        ids = torch.full(real.shape, self._pad_id)
        ids[real] = torch.tensor([token for passage in passages for token in passage.ids])
        return ids, real

    def _split(self, words: Sequence[str]) -> list[list[int]]:
        distinct = list(dict.fromkeys(words))
        if not distinct:
            return []
        # JSON can carry a lone surrogate, which the tokenizer refuses.
        texts = [word.encode(errors="replace").decode() for word in distinct]
        ids = self._tokenizer(texts, add_special_tokens=False, verbose=False)["input_ids"]
        pieces = {word: piece[: self._room] or [self._unknown_id] for word, piece in zip(distinct, ids, strict=True)}
        return [pieces[word] for word in words]


def first_position(model: Any) -> int:
    """Usually 0, but RoBERTa counts positions from just after its padding index."""
    table = getattr(getattr(model.base_model, "embeddings", None), "position_embeddings", None)
    padding: int | None = getattr(table, "padding_idx", None)
    return 0 if padding is None else padding + 1


def _window_tokens(model: Any, tokenizer_limit: int) -> int:
    positions: int = max(getattr(model.config, "max_position_embeddings", 0), 0) or _USUAL_WINDOW
    return min(positions - first_position(model), int(tokenizer_limit), _LONGEST_WINDOW)
