"""The probability of each link, as its share among sampled annotations of the whole window."""

import math
from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np
import torch
from torch import Tensor

from heads.batches import Vectors
from heads.recipe.layout import Layout, pair_numbers
from heads.recipe.matches import Matches
from heads.recipe.network import ChoiceNetwork, Choices, Ensemble
from heads.recipe.rounds import Round, run_rounds
from heads.recipe.windows import Array
from heads.trainer import require_finite


@torch.inference_mode()
def sample_links(
    networks: Sequence[ChoiceNetwork], matches: Sequence[Matches], vectors: Vectors, samples: int, beam: float = 0
) -> list[Array]:
    """For each window, [candidate pairs, classes]. Its draws are always the same, whatever else is in the batch.

    Adding up the probabilities that a sample drew from, and not the draws, makes a few samples enough.
    A choice is dropped if the first network gives it less than `beam` times the probability of its best.
    """
    windows, groups = [each.window for each in matches], networks[0].groups
    layouts = [Layout.of(each, groups) for each in matches]
    layout = Layout.join(layouts)
    first = networks[0].encode(vectors, layout)
    ensemble = Ensemble(networks, first, (network.encode(vectors, layout) for network in networks[1:]))
    coarse = Ensemble(networks[:1], first) if beam and len(networks) > 1 else None
    del first
    first_pairs = np.cumsum([0, *(each.pairs.shape[1] for each in layouts)])
    first_nodes, numbers = np.cumsum([0, *layout.node_counts]), pair_numbers(windows) + first_pairs[:-1, None, None]
    total = torch.zeros(len(windows[0].scheme.classes), first_pairs[-1])
    rounds_drawn = np.zeros(len(windows), dtype=np.int64)

    def draw(round: Round) -> Array:
        cells = np.flatnonzero(round.allowed)
        pairs = numbers[round.window, round.anaphor, : round.anaphor + 1].ravel()[cells]
        lasts = (first_nodes[round.window] + round.last)[cells // (round.anaphor + 1)]
        features = round.features[: round.known].reshape(round.known, round.allowed.size)
        kept, copies = _distinct(features, cells, pairs * first_nodes[-1] + lasts)
        choices = pairs[kept], lasts[kept], features.take(cells[kept], axis=1).T
        if coarse:
            table = _by_row(round, cells, _scores(coarse, *choices)[0, copies])
            likely = (table >= table.max(1, keepdims=True) + math.log(beam)).ravel()[cells]
            kept, copies = np.unique(copies[likely], return_inverse=True)
            cells, choices = cells[likely], (choices[0][kept], choices[1][kept], choices[2][kept])

        scores = _scores(ensemble, *choices)
        chances = torch.from_numpy(_by_row(round, cells, scores[0, copies])).softmax(1).numpy()
        shares = torch.from_numpy(np.bincount(copies, chances.ravel()[cells]).astype(np.float32))
        total.index_add_(1, torch.from_numpy(choices[0]), torch.from_numpy(scores[1:]).softmax(0).mul_(shares))
        turns = rounds_drawn[round.window]
        rounds_drawn[round.window] = turns + 1
        draws = _draws(samples, 1 << int(turns.max()).bit_length())[turns, round.sample]
        picks: Array = (chances.cumsum(1) <= draws[:, None]).sum(1)
        return picks

    run_rounds(matches, samples, groups, draw)
    shares = total.numpy().T / samples
    return [shares[table[: len(w), : len(w)][w.candidates]] for table, w in zip(numbers, windows, strict=True)]


def _scores(ensemble: Ensemble, *choices: Array) -> Array:
    scores = ensemble(Choices(*map(torch.from_numpy, choices)))
    if not np.isfinite(scores.numpy()).all():  # NumPy tells this several times as fast.
        require_finite(scores)
    return scores.numpy()


def _by_row(round: Round, cells: Array, scores: Array) -> Array:
    table = np.full(round.allowed.shape, -np.inf, dtype=np.float32)
    table.ravel()[cells] = scores
    return table


def _distinct(features: Array, cells: Array, keys: Array) -> tuple[Array, Array]:
    """One of each set of cells with the same key and features, and for each cell which of those it is like.

    Most samples agree on most candidates. Two random projections tell features apart as a hash of 64 bits does.
    """
    low, high = (_projections(len(features)) @ torch.from_numpy(features)).numpy().view(np.uint32).take(cells, axis=1)
    hashes = high.astype(np.int64) << 32 | low
    distinct, copies = np.unique(hashes + keys * 0x61C8864680B583EB, return_inverse=True)
    kept = np.empty(len(distinct), dtype=np.int64)
    kept[copies] = np.arange(len(cells))
    return kept, copies


@cache
def _projections(features: int) -> Tensor:
    return torch.randn(2, features, generator=torch.Generator().manual_seed(0))


@lru_cache(maxsize=32)
def _draws(samples: int, rounds: int) -> Array:
    """[rounds, samples]. One draw from each of as many equal slices as there are samples covers the choices evenly."""
    random = np.random.default_rng(0)
    return np.stack([(random.permutation(samples) + random.random(samples)) / samples for _ in range(rounds)])
