"""From a document's words to the token ids that a model reads, cut into windows that fit it."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import torch

from features import pretrained
from features.checkpoints import Checkpoint
from storage.cache.identity import EncoderIdentity
from storage.errors import PipelineError

_USUAL_WINDOW = 512
_LONGEST_WINDOW = 8192


@dataclass(frozen=True, slots=True)
class Window:
    """One input of the model. Windows overlap, and each word's vector is taken from the one that has it in `kept`.

    `word_starts` holds the position in `ids` of the first sub-token of each kept word.
    """

    ids: list[int]
    kept: range
    word_starts: list[int]


class WordTokenizer:
    """Gives every word at least one token, and no more than fit in a window."""

    def __init__(self, checkpoint: Checkpoint, identity: EncoderIdentity, model: Any) -> None:
        self._checkpoint = checkpoint
        self._case_options = {key: value for key, value in identity.settings.items() if key == "do_lower_case"}
        # With these, a word on its own gets the ids that it has in running text, even if it spells `[SEP]`.
        tokenizer = pretrained.load_tokenizer(
            checkpoint, add_prefix_space=True, split_special_tokens=True, **self._case_options
        )
        if len(tokenizer) > model.get_input_embeddings().num_embeddings:
            raise PipelineError(
                f"Model '{checkpoint.name}' has a tokenizer with more tokens than its weights know. "
                "Save the model together with its own tokenizer."
            )
        self._tokenizer = tokenizer
        self.size: int = len(tokenizer)
        self.special_ids: list[int] = tokenizer.all_special_ids
        self.mask_id: int | None = tokenizer.mask_token_id
        self._pad_id: int = tokenizer.pad_token_id or 0
        self._unknown_id: int = self._pad_id if tokenizer.unk_token_id is None else tokenizer.unk_token_id
        self._opening, self._closing = _framing_tokens(tokenizer)
        self._room = _window_tokens(model, tokenizer) - len(self._opening) - len(self._closing)

    def windows(self, words: Sequence[str], *, overlap: float = 0.25) -> list[Window]:
        pieces = self._split(words)
        windows = []
        for inside, kept in cut_windows([len(piece) for piece in pieces], self._room, overlap=overlap):
            ids = list(self._opening)
            word_starts = []
            for word in inside:
                if word in kept:
                    word_starts.append(len(ids))
                ids += pieces[word]
            windows.append(Window(ids + self._closing, kept, word_starts))
        return windows

    def pad(self, windows: Sequence[Window]) -> tuple[torch.Tensor, torch.Tensor]:
        """Ids and the mask of real tokens, both [windows, longest]."""
        lengths = torch.tensor([len(window.ids) for window in windows])
        is_real = torch.arange(int(lengths.max())) < lengths[:, None]
        ids = torch.full(is_real.shape, self._pad_id)
        ids[is_real] = torch.tensor([token for window in windows for token in window.ids])
        return ids, is_real

    def save(self, folder: Path) -> None:
        """Write the tokenizer as other programs expect it, without our options for single words."""
        pretrained.save(pretrained.load_tokenizer(self._checkpoint, **self._case_options), folder)

    def _split(self, words: Sequence[str]) -> list[list[int]]:
        """The token ids of each word."""
        distinct = list(dict.fromkeys(words))
        if not distinct:
            return []
        # JSON can carry a lone surrogate, which the tokenizer refuses.
        texts = [word.encode(errors="replace").decode() for word in distinct]
        all_ids = self._tokenizer(texts, add_special_tokens=False, verbose=False)["input_ids"]
        pieces = {}
        for word, ids in zip(distinct, all_ids, strict=True):
            pieces[word] = ids[: self._room] if ids else [self._unknown_id]
        return [pieces[word] for word in words]


def cut_windows(lengths: Sequence[int], room: int, *, overlap: float = 0.25) -> list[tuple[range, range]]:
    """Cut words of these lengths into windows of at most `room` tokens. No word may be longer than that.

    Returns for each window the words inside it, and those of them that it keeps. A word is kept in the window where it
    has most context: the most tokens on its poorer side.
    """
    offsets = [0, *accumulate(lengths)]  # the tokens before each word
    spans: list[range] = []
    end = 0
    while end < len(lengths):
        # Step back by the overlap, but never so far that the next word would not fit.
        earliest_token = max(offsets[end] - int(room * overlap), offsets[end + 1] - room)
        start = bisect_left(offsets, earliest_token)
        end = bisect_right(offsets, offsets[start] + room) - 1
        spans.append(range(start, end))

    def context(word: int, span: range) -> int:
        return min(offsets[word] - offsets[span.start], offsets[span.stop] - offsets[word + 1])

    cuts = [0]  # the first word that each window keeps
    for left, right in pairwise(spans):
        word = max(right.start, cuts[-1])
        while word < left.stop and context(word, right) <= context(word, left):
            word += 1
        cuts.append(word)
    cuts.append(len(lengths))
    return [(span, range(cuts[index], cuts[index + 1])) for index, span in enumerate(spans)]


def first_position(model: Any) -> int:
    """Usually 0, but RoBERTa counts positions from just after its padding index."""
    try:
        padding: int | None = model.base_model.embeddings.position_embeddings.padding_idx
    except AttributeError:  # The model has no table of positions.
        return 0
    return 0 if padding is None else padding + 1


def _framing_tokens(tokenizer: Any) -> tuple[list[int], list[int]]:
    """The special tokens that go before and after a text, such as `[CLS]` and `[SEP]`."""
    sample = tokenizer("a", return_special_tokens_mask=True)
    ids = sample["input_ids"]
    ordinary = [position for position, is_special in enumerate(sample["special_tokens_mask"]) if not is_special]
    return ids[: ordinary[0]], ids[ordinary[-1] + 1 :]


def _window_tokens(model: Any, tokenizer: Any) -> int:
    """The most tokens that one input may have."""
    positions: int = getattr(model.config, "max_position_embeddings", 0)
    if positions <= 0:
        positions = _USUAL_WINDOW
    return min(positions - first_position(model), int(tokenizer.model_max_length), _LONGEST_WINDOW)
