"""The probability of each link, as its share among sampled annotations of the whole window."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
import torch
from torch import Tensor

from heads.batches import Vectors, offsets_of
from heads.layers.span import rows_of
from heads.recipe.matches import Matches
from heads.recipe.network import Choices, Layout, LinkHead, pair_numbers
from heads.recipe.rounds import Round, run_rounds
from heads.recipe.windows import Array
from heads.trainer import require_finite

_CPU_BLOCK_CHOICES = 2048
"""Scored at a time, so that the hidden layers stay in the processor's cache."""
_GPU_BLOCK_CHOICES = 65_536
_HASH_MULTIPLIER = 0x61C8864680B583EB
"""Odd, and near 2⁶⁴ over the golden ratio squared, so that it spreads small numbers over all 64 bits."""


@torch.inference_mode()
def sample_links(
    heads: Sequence[LinkHead], matches: Sequence[Matches], vectors: Vectors, samples: int, beam: float = 0
) -> list[Array]:
    """For each window, [candidate pairs, classes]. Its draws are always the same, whatever else is in the batch.

    A choice is dropped if the first head gives it less than `beam` times the probability of its best.
    """
    sampler = _Sampler(heads, matches, vectors, samples, beam)
    run_rounds(matches, samples, heads[0].groups, sampler.draw)
    return sampler.link_probabilities()


@dataclass(frozen=True)
class _Options:
    """The cells of a round that may be chosen. Most samples agree on most of them, so those are scored once."""

    cells: Array
    """[cells]: indexes into the flattened [rows, columns]."""
    distinct: Choices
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
        self, heads: Sequence[LinkHead], matches: Sequence[Matches], vectors: Vectors, samples: int, beam: float
    ) -> None:
        self._heads = heads
        self._samples = samples
        self._beam = beam
        self._windows = [match.window for match in matches]
        layouts = [Layout.of(match, heads[0].groups) for match in matches]
        layout = Layout.join(layouts)
        self._encoded = [head.encode(vectors, layout) for head in heads]
        self._block_choices = _CPU_BLOCK_CHOICES if vectors.words.is_cpu else _GPU_BLOCK_CHOICES

        # Where each window's nodes and pairs are in the joined layout.
        self._node_count = len(layout.spans)
        self._first_nodes = np.array(offsets_of(layout.node_counts))
        widest = max(layout.node_counts)
        self._pair_numbers = np.zeros((len(matches), widest, widest), dtype=np.int64)
        for index, first_pair in enumerate(offsets_of(own.pair_count for own in layouts)):
            window = self._windows[index]
            self._pair_numbers[index, : len(window), : len(window)] = first_pair + pair_numbers(window)

        self._totals = torch.zeros(len(self._windows[0].scheme.classes), layout.pair_count)  # [classes, pairs]
        self._rounds_drawn = np.zeros(len(matches), dtype=np.int64)

    def draw(self, round: Round) -> Array:
        """A column for each row."""
        options = self._options(round)
        outputs = self._outputs(0, options.distinct)  # [distinct choices, 1 + classes]
        if self._beam and len(self._heads) > 1:
            table = options.table(_finite(outputs[:, 0].cpu()), round.allowed.shape)
            is_likely = table >= table.max(1, keepdims=True) + math.log(self._beam)
            options, still_used = options.only(is_likely.ravel()[options.cells])
            outputs = rows_of(outputs, still_used)
        for head in range(1, len(self._heads)):
            outputs += self._outputs(head, options.distinct)
        scores = _finite(outputs.T.contiguous().cpu()) / len(self._heads)  # [1 + classes, distinct choices]
        probabilities = torch.from_numpy(options.table(scores[0], round.allowed.shape)).softmax(1).numpy()

        summed_over_samples = np.bincount(options.copies, weights=probabilities.ravel()[options.cells])
        by_class = scores[1:].softmax(0) * torch.from_numpy(summed_over_samples).float()
        self._totals.index_add_(1, options.distinct.pairs, by_class)

        points = self._next_random_numbers(round)  # [rows]
        picks: Array = np.count_nonzero(probabilities.cumsum(1) <= points[:, None], axis=1)
        return picks

    def link_probabilities(self) -> list[Array]:
        shares = self._totals.numpy().T / self._samples  # [pairs, classes]
        return [
            shares[numbers[: len(window), : len(window)][window.candidates]]
            for window, numbers in zip(self._windows, self._pair_numbers, strict=True)
        ]

    def _options(self, round: Round) -> _Options:
        windows = round.choosers.windows
        column_count = round.anaphor + 1
        cells = np.flatnonzero(round.allowed)
        pairs = self._pair_numbers[windows, round.anaphor, :column_count].ravel()[cells]
        lasts = (self._first_nodes[windows] + round.choosers.last)[cells // column_count]
        features = round.features.reshape(len(round.features), round.allowed.size)  # [features, rows × columns]

        hashes = _hash_columns(features, cells) + (pairs * self._node_count + lasts) * _HASH_MULTIPLIER
        distinct_hashes, copies = np.unique(hashes, return_inverse=True)
        one_of_each = np.empty(len(distinct_hashes), dtype=np.int64)
        one_of_each[copies] = np.arange(len(cells))
        distinct = Choices(
            pairs=torch.from_numpy(pairs[one_of_each]),
            lasts=torch.from_numpy(lasts[one_of_each]),
            features=torch.from_numpy(features.T[cells[one_of_each]]),
        )
        return _Options(cells, distinct, copies)

    def _outputs(self, head: int, choices: Choices) -> Tensor:
        """[choices, 1 + classes] by one of the heads."""
        blocks = [self._heads[head](self._encoded[head], block) for block in choices.split(self._block_choices)]
        return blocks[0] if len(blocks) == 1 else torch.cat(blocks)

    def _next_random_numbers(self, round: Round) -> Array:
        """[rows], between 0 and 1. Each window goes through the same list, at its own pace."""
        windows = round.choosers.windows
        turns = self._rounds_drawn[windows]
        self._rounds_drawn[windows] = turns + 1
        rounds = 2 ** int(turns.max()).bit_length()  # The next power of two, so that few lists are made.
        return np.asarray(_random_numbers(self._samples, rounds)[turns, round.choosers.samples])


def _finite(scores: Tensor) -> Tensor:
    """This runs in every round, and NumPy tells it several times as fast as torch."""
    return scores if np.isfinite(scores.numpy()).all() else require_finite(scores)


@lru_cache(maxsize=32)
def _random_numbers(samples: int, rounds: int) -> Array:
    """[rounds, samples]. One from each of as many equal slices as there are samples covers the choices evenly."""
    random = np.random.default_rng(0)
    return np.stack([(random.permutation(samples) + random.random(samples)) / samples for _ in range(rounds)])


def _hash_columns(features: Array, columns: Array) -> Array:
    """64 bits for each of some columns of [features, all columns]: the bits of two random projections, side by side."""
    projected = _projections(len(features)) @ torch.from_numpy(features)  # [2, all columns]
    low_bits, high_bits = projected.numpy().view(np.uint32).take(columns, axis=1)
    return np.asarray(high_bits.astype(np.int64) << 32 | low_bits)


@cache
def _projections(feature_count: int) -> Tensor:
    return torch.randn(2, feature_count, generator=torch.Generator().manual_seed(0))
