"""The nodes and pairs of windows as tensors, with the features that no decision changes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor

from heads.recipe.matches import Matches
from heads.recipe.pair_features import PAIR_FEATURES, PairFacts, chosen, compute
from heads.recipe.windows import Array, Window
from heads.spans import STEP, Spans


def scored_pairs(window: Window) -> Array:
    """[nodes, nodes]: each mention with its candidates, and with itself for choosing none."""
    return np.asarray(window.candidates | np.diag(window.kinds != STEP))


@dataclass(frozen=True)
class Layout:
    """`pairs` is [2, pairs], row by row of `scored_pairs`."""

    lengths: Tensor
    spans: Spans
    steps: Tensor
    node_counts: list[int]
    node_features: Tensor
    pairs: Tensor
    pair_features: Tensor

    @classmethod
    def of(cls, matches: Matches, groups: Collection[str]) -> "Layout":
        window, facts = matches.window, PairFacts(matches)
        scored = scored_pairs(window)
        features = compute(chosen(PAIR_FEATURES, groups).values(), facts, scored.shape)
        return cls(
            window.excerpt.lengths,
            window.spans,
            torch.from_numpy(window.steps),
            [len(window)],
            torch.from_numpy(np.stack(list(facts.own.values()), axis=1)),
            torch.from_numpy(np.stack(np.nonzero(scored))),
            torch.from_numpy(np.ascontiguousarray(features[:, scored].T)),
        )

    @classmethod
    def join(cls, layouts: Sequence["Layout"]) -> "Layout":
        words = accumulate((int(each.lengths.sum()) for each in layouts), initial=0)
        steps = accumulate((len(each.lengths) for each in layouts), initial=0)
        nodes = accumulate((len(each.spans) for each in layouts), initial=0)
        return cls(
            torch.cat([each.lengths for each in layouts]),
            Spans.join([each.spans.shifted(offset) for each, offset in zip(layouts, words, strict=False)]),
            torch.cat([each.steps + offset for each, offset in zip(layouts, steps, strict=False)]),
            [count for each in layouts for count in each.node_counts],
            torch.cat([each.node_features for each in layouts]),
            torch.cat([each.pairs + offset for each, offset in zip(layouts, nodes, strict=False)], dim=1),
            torch.cat([each.pair_features for each in layouts]),
        )


def pair_numbers(windows: Sequence[Window]) -> Array:
    """[windows, nodes, nodes]: the place of each scored pair in its own window's layout."""
    numbers = np.zeros((len(windows), *[max(map(len, windows))] * 2), dtype=np.int64)
    for table, window in zip(numbers, windows, strict=True):
        table[: len(window), : len(window)] = scored_pairs(window).cumsum().reshape(len(window), -1) - 1
    return numbers
