"""A bidirectional LSTM over sequences that lie one after another."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from heads.layers.span import rows_of
from heads.spans import ragged_range

_LENGTH_STEP = 8
"""The CPU's library prepares a kernel for each new shape."""


def run_lstm(lstm: nn.LSTM, rows: Tensor, lengths: Sequence[int]) -> Tensor:
    """[rows, width] to [rows, 2 × hidden]. Each direction is one padded call, since a packed batch is not fused."""
    counts, longest = torch.tensor(lengths), -(-max(lengths) // _LENGTH_STEP) * _LENGTH_STEP
    owners, positions = ragged_range(counts)
    state, halves = [rows.new_zeros(1, len(counts), lstm.hidden_size)] * 2, []
    for weights, times in zip(lstm.all_weights, (positions, counts[owners] - 1 - positions), strict=True):
        places = times * len(counts) + owners
        sources = torch.zeros(longest * len(counts), dtype=torch.long).index_copy_(0, places, torch.arange(len(rows)))
        padded = rows_of(rows, sources).unflatten(0, (longest, -1))
        outputs = torch.lstm(padded, state, tuple(weights), True, 1, 0.0, lstm.training, False, False)[0]
        halves.append(rows_of(outputs.flatten(0, 1), places))
    return torch.cat(halves, dim=1)
