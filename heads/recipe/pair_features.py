"""Features of nodes and of pairs that no earlier decision changes.

Each function gives one group of features by name. Saved weights follow their order, so add a group and change none.
A pair's features are [nodes, nodes] with the anaphor first, or broadcast to that. The diagonal stands for choosing no
antecedent.
"""

from collections.abc import Collection, Mapping

import numpy as np
from numpy.typing import ArrayLike

from heads.recipe.matches import Matches
from heads.recipe.windows import Array
from heads.spans import NULL, PHRASE, STEP

Features = Mapping[str, ArrayLike]

COSINE_SCALE = 3
"""Brings cosines to about the spread of the other features."""
NODE_FEATURE_COUNT = 13


def stack_features(features: Features, shape: tuple[int, ...]) -> Array:
    """[features, *shape], with each feature broadcast to `shape`."""
    table = np.empty((len(features), *shape), dtype=np.float32)
    for row, values in zip(table, features.values(), strict=True):
        row[...] = values
    return table


def node_features(matches: Matches) -> Array:
    """[nodes, features]."""
    window = matches.window
    features = {
        **_roles(matches),
        "in the first step": window.step_numbers == 0,
        "in the last step": window.step_numbers == len(window.steps) - 1,
        "share of the steps before it": window.step_numbers / len(window.steps),
        "words": np.log(matches.ends - matches.starts),
    }
    return np.ascontiguousarray(stack_features(features, (len(window),)).T)


def pair_features(matches: Matches, groups: Collection[str]) -> Array:
    """[features, nodes, nodes] of these groups."""
    features: dict[str, ArrayLike] = {}
    for group, (_, compute) in _GROUPS.items():
        if group in groups:
            features |= compute(matches)
    return stack_features(features, (len(matches.window), len(matches.window)))


def count_pair_features(groups: Collection[str]) -> int:
    return sum(count for group, (count, _) in _GROUPS.items() if group in groups)


def _roles(matches: Matches) -> dict[str, Array]:
    """Of each node: what it is, and where it stands in its step."""
    window = matches.window
    nodes = np.arange(len(window))
    return {
        "phrase": window.kinds == PHRASE,
        "step": window.kinds == STEP,
        "null": window.kinds == NULL,
        "pronoun": matches.is_pronoun,
        "first in its step": nodes == window.first_nodes,
        "second in its step": nodes == window.first_nodes + 1,
        "last in its step": nodes == window.step_nodes - 1,
        "mentions in its step": np.log1p(window.step_nodes - window.first_nodes),
        "its step has a null": window.kinds[window.first_nodes] == NULL,
    }


def _places(matches: Matches) -> Features:
    window = matches.window
    steps_back = window.step_numbers[:, None] - window.step_numbers
    roles = _roles(matches)
    return {
        **{f"{count} steps back": steps_back == count for count in range(5)},
        "steps back": np.log1p(steps_back.clip(0)),
        **{f"anaphor: {name}": role[:, None] for name, role in roles.items()},
        **{f"candidate: {name}": np.where(window.earlier, role, 0) for name, role in roles.items()},
    }


def _strings(matches: Matches) -> Features:
    window = matches.window
    earlier = window.earlier
    is_step = window.kinds == STEP
    same_head = matches.same_head & earlier
    holds_head = matches.holds_head & earlier
    shared_words = np.where(earlier, matches.shared_words, 0)
    word_counts = np.diagonal(matches.shared_words).clip(1)
    same_head_in_later_step = matches.same_head & (window.step_numbers[:, None] < window.step_numbers)
    return {
        "same head": same_head,
        "holds the anaphor's head": holds_head,
        "its head is in the anaphor": matches.holds_head.T & earlier,
        "shares a word": shared_words > 0,
        "share of the anaphor's words": shared_words / word_counts[:, None],
        "share of its own words": shared_words / word_counts,
        "a later one has the same head": _any_to_the_right(same_head),
        "a later step holds the head": _any_to_the_right(holds_head & is_step),
        "a later one shares a word": _any_to_the_right((shared_words > 0) & ~is_step),
        "any has the same head": same_head.any(1, keepdims=True),
        "any holds the head": holds_head.any(1, keepdims=True),
        "its step holds the head": holds_head[:, window.step_nodes],
        "same verb": matches.same_verb & earlier,
        "shares a word with the anaphor's step": (matches.shared_words[window.step_nodes] > 0) & earlier,
        "its head was named before": same_head_in_later_step.any(0) & earlier,
        "the anaphor's head is named later": same_head_in_later_step.any(1, keepdims=True),
        "its head was named since": _any_above(same_head) & earlier,
    }


def _similarity(matches: Matches) -> Features:
    def of_candidates(cosines: Array) -> Array:
        return np.where(matches.window.earlier, COSINE_SCALE * cosines.astype(np.float64), 0)

    cosines = {
        "head cosine": of_candidates(matches.head_cosine),
        "best cosine": of_candidates(matches.best_cosine),
        "mean cosine": of_candidates(matches.mean_cosine),
    }
    return {
        **cosines,
        **{f"{name} below the best": values.max(1, keepdims=True) - values for name, values in cosines.items()},
        "mean cosine of its step": of_candidates(matches.mean_cosine[:, matches.window.step_nodes]),
    }


def _gaps(matches: Matches) -> Features:
    """For corpora whose links can stay inside a sentence."""
    earlier = matches.window.earlier
    nodes = np.arange(len(matches.window))
    nodes_back = nodes[:, None] - nodes
    words_between = matches.starts[:, None] - matches.ends
    return {
        **{f"{count} words between": (words_between == count) & earlier for count in range(3)},
        "words between": np.where(earlier, np.log1p(words_between.clip(0)), 0),
        "overlapping": (words_between < 0) & earlier,
        "the node before": nodes_back == 1,
        "nodes between": np.log1p(nodes_back.clip(0)),
    }


def _any_to_the_right(matrix: Array) -> Array:
    """Whether a later candidate of the same anaphor is true."""
    return np.asarray(matrix.cumsum(1) < matrix.sum(1, keepdims=True))


def _any_above(matrix: Array) -> Array:
    """Whether the same candidate is true for an earlier anaphor."""
    return np.asarray(matrix.cumsum(0) > matrix)


_GROUPS = {"places": (24, _places), "strings": (17, _strings), "similarity": (7, _similarity), "gaps": (7, _gaps)}
"""The number of features in each group, and its function."""
