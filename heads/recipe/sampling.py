"""The probability of each link, as its share among sampled annotations of the whole window."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache

import numpy as np
import torch
from torch import Tensor

from heads.batches import Vectors, offsets_of
from heads.crossing import to_cpu, to_device
from heads.layers.span import rows_of
from heads.recipe.channel import FrameAttention
from heads.recipe.matches import Matches
from heads.recipe.network import LinkChoices, LinkHead, WindowLayout, pair_numbers
from heads.recipe.rounds import Round, run_rounds
from heads.recipe.state_features import Choosers
from heads.recipe.windows import Array
from heads.trainer import require_finite

_CPU_BLOCK_CHOICES = 2048
"""Scored at a time, so that the hidden layers stay in the processor's cache."""
_GPU_BLOCK_CHOICES = 65_536
_HASH_MULTIPLIER = 0x61C8864680B583EB
"""Odd, and near 2⁶⁴ over the golden ratio squared, so that it spreads small numbers over all 64 bits."""


@torch.inference_mode()
def sample_links(
    heads: Sequence[LinkHead],
    matches: Sequence[Matches],
    vectors: Vectors,
    samples: int,
    beam: float = 0,
    channel: FrameAttention | None = None,
) -> list[Array]:
    """For each window, [candidate pairs, classes]. Its draws are always the same, whatever else is in the batch.

    A choice is dropped if the first head gives it less than `beam` times the probability of its best.
    """
    sampler = _Sampler(heads, matches, vectors, samples, beam, channel)
    run_rounds(matches, samples, heads[0].groups, sampler.draw)
    return sampler.link_probabilities()


@dataclass(frozen=True)
class _Options:
    """The cells of a round that may be chosen. Most samples agree on most of them, so those are scored once."""

    cells: Array
    """[cells]: indexes into the flattened [rows, columns]."""
    distinct: LinkChoices
    copies: Array
    """[cells]: which of the `distinct` choices each is."""

    def only(self, is_kept: Array) -> tuple["_Options", Tensor]:
        """With some of the cells, and the indexes of the distinct choices that those still use."""
        used, copies = np.unique(self.copies[is_kept], return_inverse=True)
        still_used = torch.from_numpy(used)
        return _Options(self.cells[is_kept], self.distinct[still_used], copies), still_used

    def table(self, scores: Tensor, shape: tuple[int, ...]) -> Array:
        """[rows, columns] from the scores of the distinct choices, with minus infinity in the other cells."""
        table = np.full(shape, -np.inf, dtype=np.float32)
        table.ravel()[self.cells] = scores.numpy()[self.copies]
        return table


class _Sampler:
    """Draws the choices of some windows by the mean score of the heads, and keeps count of their probabilities.

    Adding up the probabilities that a sample drew from, and not the draws, makes a few samples enough.
    """

    def __init__(
        self,
        heads: Sequence[LinkHead],
        matches: Sequence[Matches],
        vectors: Vectors,
        samples: int,
        beam: float,
        channel: FrameAttention | None,
    ) -> None:
        self._heads = heads
        self._samples = samples
        self._beam = beam
        self._windows = [match.window for match in matches]
        layouts = [WindowLayout.of(match, heads[0].groups) for match in matches]
        self._device = vectors.words.device
        vectors, layout = to_device((vectors, WindowLayout.join(layouts)), self._device)
        self._encoded = [head.encode(vectors, layout) for head in heads]
        if channel is not None and channel.is_open:
            added = channel(vectors, layout)
            self._encoded = [replace(encoded, outputs=encoded.outputs + added) for encoded in self._encoded]
        self._block_choices = _CPU_BLOCK_CHOICES if vectors.words.is_cpu else _GPU_BLOCK_CHOICES

        # Where each window's nodes and pairs are in the joined layout.
        self._node_count = len(layout.spans)
        self._first_nodes = np.array(offsets_of(layout.node_counts))
        widest = max(layout.node_counts)
        self._pair_numbers = np.zeros((len(matches), widest, widest), dtype=np.int64)
        for index, first_pair in enumerate(offsets_of(part.pair_count for part in layouts)):
            window = self._windows[index]
            self._pair_numbers[index, : len(window), : len(window)] = first_pair + pair_numbers(window)

        self._totals = torch.zeros(len(self._windows[0].scheme.classes), layout.pair_count)  # [classes, pairs]
        self._rounds_drawn = np.zeros(len(matches), dtype=np.int64)

    def draw(self, this_round: Round) -> Array:
        """A column for each row."""
        options, outputs = self._summed_outputs(self._options(this_round), this_round.allowed.shape)
        scores = _finite(outputs.T.contiguous()) / len(self._heads)  # [1 + classes, distinct choices]
        score_table = options.table(scores[0], this_round.allowed.shape)  # [rows, columns]
        probabilities = torch.from_numpy(score_table).softmax(1).numpy()

        of_cells = probabilities.ravel()[options.cells]
        summed_over_samples = np.bincount(options.copies, weights=of_cells)  # [distinct choices]
        by_class = scores[1:].softmax(0) * torch.from_numpy(summed_over_samples).float()  # [classes, distinct choices]
        self._totals.index_add_(1, options.distinct.pairs, by_class)

        # Each row takes the column in which its cumulative probability passes its random point.
        points = self._next_random_numbers(this_round.choosers)  # [rows]
        picks: Array = np.count_nonzero(probabilities.cumsum(1) <= points[:, None], axis=1)
        return picks

    def link_probabilities(self) -> list[Array]:
        shares = self._totals.numpy().T / self._samples  # [pairs, classes]
        by_window = []
        for window, padded_numbers in zip(self._windows, self._pair_numbers, strict=True):
            numbers = padded_numbers[: len(window), : len(window)]
            by_window.append(shares[numbers[window.candidates]])
        return by_window

    def _options(self, this_round: Round) -> _Options:
        windows = this_round.choosers.windows  # [rows]
        column_count = this_round.anaphor + 1
        pair_table = self._pair_numbers[windows, this_round.anaphor, :column_count]  # [rows, columns]
        last_of_row = self._first_nodes[windows] + this_round.choosers.last  # [rows]
        features = this_round.features.reshape(len(this_round.features), pair_table.size)  # [features, rows × columns]

        # From here on, [cells]. Cells with the same pair, last antecedent and features are the same choice.
        cells = np.flatnonzero(this_round.allowed)
        pairs = pair_table.ravel()[cells]
        lasts = last_of_row[cells // column_count]
        pair_and_last = pairs * self._node_count + lasts
        hashes = _hash_columns(features, cells) + _hash_numbers(pair_and_last)

        one_of_each, copies = _group_equal(hashes)
        distinct = LinkChoices(
            pairs=torch.from_numpy(pairs[one_of_each]),
            lasts=torch.from_numpy(lasts[one_of_each]),
            features=torch.from_numpy(features.T[cells[one_of_each]]),
        )
        return _Options(cells, distinct, copies)

    def _summed_outputs(self, options: _Options, shape: tuple[int, ...]) -> tuple[_Options, Tensor]:
        """The options within the beam, and the sum of the heads' outputs for them: [distinct choices, 1 + classes]."""
        if self._device.type == "cpu":
            of_first = self._outputs(0, options.distinct)
            options, outputs = self._within_beam(options, of_first[:, 0], of_first, shape)
            for head in range(1, len(self._heads)):
                outputs += self._outputs(head, options.distinct)
            return options, outputs
        # On a GPU, a second trip would cost more than the beam saves, so all heads score all the choices.
        choices = to_device(options.distinct, self._device)
        by_head = to_cpu(torch.stack([self._outputs(head, choices) for head in range(len(self._heads))]))
        return self._within_beam(options, by_head[0, :, 0], by_head.sum(0), shape)

    def _within_beam(
        self, options: _Options, scores_of_first: Tensor, outputs: Tensor, shape: tuple[int, ...]
    ) -> tuple[_Options, Tensor]:
        """The options that the first head finds likely, and their rows of `outputs`."""
        if not self._beam or len(self._heads) == 1:
            return options, outputs
        first_scores = options.table(_finite(scores_of_first), shape)  # [rows, columns]
        is_likely = first_scores >= first_scores.max(1, keepdims=True) + math.log(self._beam)
        options, still_used = options.only(is_likely.ravel()[options.cells])
        return options, rows_of(outputs, still_used)

    def _outputs(self, head: int, choices: LinkChoices) -> Tensor:
        """[choices, 1 + classes] by one of the heads."""
        blocks = [self._heads[head](self._encoded[head], block) for block in choices.split(self._block_choices)]
        return blocks[0] if len(blocks) == 1 else torch.cat(blocks)

    def _next_random_numbers(self, choosers: Choosers) -> Array:
        """[rows], between 0 and 1. Each window goes through the same list, at its own pace."""
        turns = self._rounds_drawn[choosers.windows]  # [rows]
        takes_part = np.zeros(len(self._windows), dtype=bool)
        takes_part[choosers.windows] = True
        self._rounds_drawn[takes_part] += 1

        # A longer list begins like a shorter one, so a few lengths serve all turns and stay in the cache.
        list_length = _power_of_two_above(int(turns.max()))
        numbers = _random_numbers(self._samples, list_length)  # [list_length, samples]
        return np.asarray(numbers[turns, choosers.samples])


def _finite(scores: Tensor) -> Tensor:
    """This runs in every round, and NumPy tells it several times as fast as torch."""
    return scores if np.isfinite(scores.numpy()).all() else require_finite(scores)


@lru_cache(maxsize=32)
def _random_numbers(samples: int, rounds: int) -> Array:
    """[rounds, samples]. One from each of as many equal slices as there are samples covers the choices evenly."""
    random = np.random.default_rng(0)
    return np.stack([(random.permutation(samples) + random.random(samples)) / samples for _ in range(rounds)])


def _power_of_two_above(number: int) -> int:
    return 1 << number.bit_length()


def _group_equal(values: Array) -> tuple[Array, Array]:
    """One index into `values` for each distinct value, and for each of `values`, which distinct one it is."""
    distinct, groups = np.unique(values, return_inverse=True)
    # Each value writes its index into its group's place, and any one may stay. With `return_index`, `unique` would
    # find the first, by a slower sort.
    one_of_each = np.empty(len(distinct), dtype=np.int64)
    one_of_each[groups] = np.arange(len(values))
    return one_of_each, groups


def _hash_numbers(numbers: Array) -> Array:
    """64 bits for each. The product is meant to overflow: NumPy keeps its low 64 bits, which differ for all numbers."""
    return numbers * _HASH_MULTIPLIER


def _hash_columns(features: Array, columns: Array) -> Array:
    """64 bits for each of some columns of [features, all columns].

    Two random weighted sums of a column tell it from other columns, and one product of matrices gives them all. Each
    sum is a float of 32 bits, and the hash is those bits side by side.
    """
    sums = _projections(len(features)) @ torch.from_numpy(features)  # [2, all columns]
    bits_of_sums = sums.numpy().view(np.uint32)
    low_bits, high_bits = bits_of_sums.take(columns, axis=1)  # each [columns]
    return np.asarray((high_bits.astype(np.int64) << 32) | low_bits)


@cache
def _projections(feature_count: int) -> Tensor:
    return torch.randn(2, feature_count, generator=torch.Generator().manual_seed(0))
