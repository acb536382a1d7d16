"""Features of nodes and of pairs that no earlier decision changes. Saved weights follow the order of each table."""

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from heads.recipe.matches import Matches
from heads.recipe.windows import Array
from heads.spans import NULL, PHRASE, STEP

Facts = TypeVar("Facts")
Table = Mapping[str, Callable[[Facts], ArrayLike]]
"""How to compute each feature, by its name."""


def compute(features: Collection[Callable[[Facts], ArrayLike]], facts: Facts, shape: tuple[int, ...]) -> Array:
    """[features, *shape], each feature spread to `shape`."""
    table = np.empty((len(features), *shape), dtype=np.float32)
    for row, feature in zip(table, features, strict=True):
        row[...] = feature(facts)
    return table


def chosen(tables: Mapping[str, Table[Facts]], groups: Iterable[str]) -> Table[Facts]:
    wanted = set(groups)
    return {name: feature for group, table in tables.items() if group in wanted for name, feature in table.items()}


class PairFacts:
    """[nodes, nodes] matrices that are zero unless the second is `earlier`. The diagonal stands for choosing none."""

    def __init__(self, matches: Matches) -> None:
        self.matches, self.window = matches, matches.window
        self.nodes = np.arange(len(self.window))
        self.earlier = self.nodes < self.window.limits[:, None]
        self.is_step = self.window.kinds == STEP
        self.distance = self.window.steps[:, None] - self.window.steps
        self.own = dict(zip(NODE_FEATURES, compute(NODE_FEATURES.values(), self, self.nodes.shape), strict=True))

    @cached_property
    def same_head(self) -> Array:
        return np.logical_and(self.matches.same_head, self.earlier)

    @cached_property
    def holds_head(self) -> Array:
        return np.logical_and(self.matches.holds_head, self.earlier)

    @cached_property
    def overlap(self) -> Array:
        return np.multiply(self.matches.shared, self.earlier)

    @cached_property
    def sizes(self) -> Array:
        return np.diagonal(self.matches.shared).clip(1)

    @cached_property
    def gap(self) -> Array:
        """The words between the two, which is negative if they overlap."""
        return np.asarray(self.matches.starts[:, None] - self.matches.ends)

    def cosine(self, of: str) -> Array:
        return np.asarray(getattr(self.matches, f"{of}_cosine") * (3 * self.earlier))


def _followed(matches: Array) -> Array:
    """Whether a match comes after each candidate."""
    return np.asarray(np.cumsum(matches, axis=1) < matches.sum(1, keepdims=True))


def _below_best(values: Array) -> Array:
    return np.asarray(values.max(1, keepdims=True) - values)


def _each(names: Iterable[object], name: str, feature: Callable[..., ArrayLike]) -> Table[PairFacts]:
    def bound(value: object) -> Callable[[PairFacts], ArrayLike]:
        return lambda pairs: feature(pairs, value)

    return {name.format(value): bound(value) for value in names}


_ROLES: Table[PairFacts] = {
    "phrase": lambda p: p.window.kinds == PHRASE,
    "step": lambda p: p.is_step,
    "null": lambda p: p.window.kinds == NULL,
    "pronoun": lambda p: p.matches.pronouns,
    "first in its step": lambda p: p.nodes == p.window.firsts,
    "second in its step": lambda p: p.nodes == p.window.firsts + 1,
    "last in its step": lambda p: p.nodes == p.window.wholes - 1,
    "mentions in its step": lambda p: np.log1p(p.window.wholes - p.window.firsts),
    "its step has a null": lambda p: p.window.kinds[p.window.firsts] == NULL,
}
NODE_FEATURES: Table[PairFacts] = {
    **_ROLES,
    "in the first step": lambda p: p.window.steps == 0,
    "in the last step": lambda p: p.window.steps == p.window.steps[-1],
    "share of the steps before it": lambda p: p.window.steps / len(p.window.excerpt.sentences),
    "words": lambda p: np.log(p.matches.ends - p.matches.starts),
}

_COSINES = ("head", "best", "mean")
PAIR_FEATURES: Mapping[str, Table[PairFacts]] = {
    "places": {
        **_each(range(5), "{} steps back", lambda p, steps: p.distance == steps),
        "steps back": lambda p: np.log1p(p.distance.clip(0)),
        **_each(_ROLES, "anaphor: {}", lambda p, role: p.own[role][:, None]),
        **_each(_ROLES, "candidate: {}", lambda p, role: p.own[role] * p.earlier),
    },
    "strings": {
        "same head": lambda p: p.same_head,
        "holds the anaphor's head": lambda p: p.holds_head,
        "its head is in the anaphor": lambda p: p.matches.holds_head.T & p.earlier,
        "shares a word": lambda p: p.overlap > 0,
        "share of the anaphor's words": lambda p: p.overlap / p.sizes[:, None],
        "share of its own words": lambda p: p.overlap / p.sizes,
        "a later one has the same head": lambda p: _followed(p.same_head),
        "a later step holds the head": lambda p: _followed(p.holds_head & p.is_step),
        "a later one shares a word": lambda p: _followed((p.overlap > 0) & ~p.is_step),
        "any has the same head": lambda p: p.same_head.any(1, keepdims=True),
        "any holds the head": lambda p: p.holds_head.any(1, keepdims=True),
        "its step holds the head": lambda p: p.holds_head[:, p.window.wholes],
        "same verb": lambda p: p.matches.same_verb & p.earlier,
        "shares a word with the anaphor's step": lambda p: (p.matches.shared[p.window.wholes] > 0) & p.earlier,
        "its head was named before": lambda p: (p.matches.same_head & (p.distance < 0)).any(0) & p.earlier,
        "the anaphor's head is named later": lambda p: (p.matches.same_head & (p.distance < 0)).any(1, keepdims=True),
        "its head was named since": lambda p: (np.cumsum(p.same_head, axis=0) > p.same_head) & p.earlier,
    },
    "similarity": {
        **_each(_COSINES, "{} cosine", PairFacts.cosine),
        **_each(_COSINES, "{} cosine below the best", lambda p, of: _below_best(p.cosine(of))),
        "mean cosine of its step": lambda p: 3 * p.matches.mean_cosine[:, p.window.wholes] * p.earlier,
    },
    "gaps": {
        **_each(range(3), "{} words between", lambda p, words: (p.gap == words) & p.earlier),
        "words between": lambda p: np.log1p(p.gap.clip(0)) * p.earlier,
        "overlapping": lambda p: (p.gap < 0) & p.earlier,
        "the node before": lambda p: p.nodes[:, None] - p.nodes == 1,
        "nodes between": lambda p: np.log1p((p.nodes[:, None] - p.nodes).clip(0)),
    },
}
