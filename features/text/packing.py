"""Run windows of unequal length end to end in one row, so that no arithmetic is spent on padding."""

from collections.abc import Sequence
from typing import Any

import torch

from features import pretrained
from features.text.tokens import Window, first_position

# In these, attention is the only step that mixes tokens, and `position_ids` alone tell a token its place.
_FAMILIES = ("bert", "distilbert", "electra", "roberta", "xlm-roberta")


def enable_packing(model: Any) -> bool:
    """Switch a model over to packed inputs, if it is of a family that allows it. Returns whether it is."""
    if model.config.model_type not in _FAMILIES or getattr(model.config, "is_decoder", False):
        return False
    pretrained.set_attention(model, "within_windows", _attend_within_windows)
    return True


def pack(model: Any, windows: Sequence[Window]) -> dict[str, Any]:
    """The inputs of such a model. Its ids and positions are [1, tokens of all windows]."""
    lengths = [len(window.ids) for window in windows]
    ids = torch.tensor([token for window in windows for token in window.ids])
    positions = torch.cat([torch.arange(length) for length in lengths]) + first_position(model)
    return {
        "input_ids": ids[None].to(model.device),
        "position_ids": positions[None].to(model.device),
        "window_lengths": lengths,
    }


def packed_word_positions(windows: Sequence[Window]) -> list[int]:
    """Where in the row each kept word begins."""
    positions = []
    tokens_before = 0
    for window in windows:
        positions += [tokens_before + start for start in window.word_starts]
        tokens_before += len(window.ids)
    return positions


def _attend_within_windows(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    mask: None,
    *,
    scaling: float,
    window_lengths: list[int],
    **unused: object,
) -> tuple[torch.Tensor, None]:
    """From three of [1, heads, tokens, size] to [1, tokens, heads, size]."""
    results = []
    start = 0
    for length in window_lengths:
        own = slice(start, start + length)
        attended = torch.nn.functional.scaled_dot_product_attention(
            query[:, :, own], key[:, :, own], value[:, :, own], scale=scaling
        )
        results.append(attended.transpose(1, 2))
        start += length
    return torch.cat(results, dim=1), None
