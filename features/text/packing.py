"""Run passages of unequal length end to end in one row, so that no arithmetic is spent on padding."""

from collections.abc import Sequence
from typing import Any

import torch

from features import pretrained
from features.text.tokens import Passage, first_position

# In these, attention is the only step that mixes tokens, and `position_ids` alone tell a token its place.
_FAMILIES = ("bert", "distilbert", "electra", "roberta", "xlm-roberta")


def enable_packing(model: Any) -> bool:
    """Switch a model over to packed inputs, if it is of a family that allows it."""
    if model.config.model_type not in _FAMILIES or getattr(model.config, "is_decoder", False):
        return False
    pretrained.set_attention(model, "within_passages", _attend_within_passages)
    return True


def pack(model: Any, passages: Sequence[Passage]) -> dict[str, Any]:
    """The inputs of such a model: one row of all tokens."""
    lengths = [len(passage.ids) for passage in passages]
    return {
        "input_ids": torch.tensor([[token for passage in passages for token in passage.ids]]),
        "position_ids": torch.cat([torch.arange(length) for length in lengths])[None] + first_position(model),
        "passage_lengths": lengths,
    }


def _attend_within_passages(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    mask: None,
    *,
    scaling: float,
    passage_lengths: list[int],
    **unused: object,
) -> tuple[torch.Tensor, None]:
    """From three of [1, heads, tokens, size] to [1, tokens, heads, size]."""
    passages = zip(*(tensor.split(passage_lengths, dim=2) for tensor in (query, key, value)), strict=True)
    attended = [torch.nn.functional.scaled_dot_product_attention(q, k, v, scale=scaling) for q, k, v in passages]
    return torch.cat([part.transpose(1, 2) for part in attended], dim=1), None
