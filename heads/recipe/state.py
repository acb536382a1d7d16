"""The inventory: what the links so far say is used up, what is still to hand, and what each thing contains."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from heads.recipe.matches import Matches
from heads.recipe.windows import Array
from heads.spans import STEP


def as_sets(members: Array) -> Array:
    """[..., nodes] of truth values, where the nodes are a multiple of 64, to [nodes / 64, ...] of bits."""
    return np.ascontiguousarray(np.moveaxis(np.packbits(members, axis=-1, bitorder="little").view("<u8"), -1, 0))


def meet(first: Array, second: Array) -> Array:
    """Whether two sets have a member in common."""
    common: Array = np.bitwise_or.reduce(first & second) if len(first) > 1 else first[0] & second[0]
    return np.not_equal(common, 0)


def size(members: Array) -> Array:
    counts: Array = np.bitwise_count(members).sum(0, dtype=np.float32)
    return counts


def union(sets: Array) -> Array:
    """Of the sets along the last axis, which is kept."""
    joined: Array = np.bitwise_or.reduce(sets, axis=-1, keepdims=True)
    return joined


@dataclass
class Sets:
    """The state of each sample as sets of nodes, [nodes / 64, windows, samples, 1].

    A node is `used` once a link points to it, and `absorbed` once it has gone into a later mention in any way. It is
    `continued` once a later step has any of what it holds. The `from_` sets say what a node's antecedents were.
    """

    used: Array
    used_in_step: Array
    absorbed: Array
    continued: Array
    from_entity: Array
    from_step: Array
    from_several: Array
    held_in_step: Array
    held_before: Array

    def of(self, windows: Array) -> Self:
        return type(self)(*(getattr(self, each.name)[:, windows] for each in fields(self)))

    @property
    def derived(self) -> Array:
        return np.bitwise_or(self.from_entity, self.from_step | self.from_several)


class Inventory:
    """Follows some samples of each of several windows, all at the same node.

    `holds[:, w, s, n]` is the set of all that went into node n, and `names` that of the mentions of the same thing.
    `likeness[w, s, a, n]` is the best head cosine between a later node a and the names of n.
    """

    def __init__(self, matches: Sequence[Matches], samples: int) -> None:
        self.samples, self.width = samples, max(len(each.window) for each in matches)
        self._matches, nodes = matches, np.arange(-(-self.width // 64) * 64)
        self.kinds = self.padded(lambda m: m.window.kinds, fill=-1)
        self.steps, self.firsts = self.padded(lambda m: m.window.steps), self.padded(lambda m: m.window.firsts)
        self.wholes, self.candidates = (
            self.padded(lambda m: m.window.wholes),
            self.padded(lambda m: m.window.candidates),
        )
        self.holds_head, self.same_verb = self.padded(lambda m: m.holds_head), self.padded(lambda m: m.same_verb)
        self.head_cosine = self.padded(lambda m: m.head_cosine)

        def sets(members: Array) -> Array:
            return as_sets(np.pad(members, [(0, 0)] * (members.ndim - 1) + [(0, len(nodes) - self.width)]))[:, :, None]

        is_step = self.kinds == STEP
        earlier = nodes[: self.width] < self.padded(lambda m: m.window.limits)[..., None]
        self.only, self.before = as_sets(nodes == nodes[:, None]), as_sets(nodes < nodes[:, None])
        self.after, self.earlier = ~(self.only | self.before), sets(earlier)
        self.all_steps = sets(is_step[:, None])
        self.same_head = sets(self.padded(lambda m: m.same_head) & earlier)
        self.sharing = sets((self.padded(lambda m: m.shared) > 0) & ~is_step[:, None] & earlier)
        self.siblings = sets((self.wholes[..., None] == self.wholes[:, None]) & ~is_step[:, None])

        shape = len(self.only), len(matches), samples
        self.holds = np.broadcast_to(self.only[:, None, None, : self.width], (*shape, self.width)).copy()
        self.names = self.holds.copy()
        self.likeness = np.repeat((self.head_cosine * earlier).clip(0)[:, None], samples, axis=1)
        self.sets = Sets(*np.zeros((len(fields(Sets)), *shape, 1), dtype=np.uint64))
        self.sets.held_before[0] = 1

    def padded(self, of: Callable[[Matches], Array], fill: int = 0) -> Array:
        """The windows' [nodes] or [nodes, nodes] arrays as one."""
        arrays = list(map(of, self._matches))
        table = np.full((len(arrays), *[self.width] * arrays[0].ndim), fill, dtype=arrays[0].dtype)
        for row, array in zip(table, arrays, strict=True):
            row[tuple(map(slice, array.shape))] = array
        return table

    def link(self, anaphor: int, windows: Array, chosen: Array, contents: Array, last: Array) -> None:
        """Give a mention the set of its antecedents and of all that they hold. `last` is one of them, if any."""
        sets, own = self.sets, self.only[:, anaphor, None, None, None]
        count, from_step = size(chosen), meet(chosen, self.all_steps[:, windows])
        same = (count == 1) & ~from_step
        sets.from_entity[:, windows] |= own * same
        sets.from_step[:, windows] |= own * ((count == 1) & from_step)
        sets.from_several[:, windows] |= own * (count > 1)
        sets.used[:, windows] |= chosen
        sets.used_in_step[:, windows] |= chosen
        sets.absorbed[:, windows] |= contents
        sets.held_in_step[:, windows] |= contents | own
        self.holds[:, windows, :, anaphor : anaphor + 1] |= contents
        row, sample = np.nonzero(same[..., 0])
        window, antecedent = windows[row], last[row, sample]
        self.names[:, window, sample, anaphor] |= self.names[:, window, sample, antecedent]
        later = self.likeness[:, :, anaphor:]
        later[window, sample, :, anaphor] = np.maximum(
            later[window, sample, :, anaphor], later[window, sample, :, antecedent]
        )

    def close(self, step: int, windows: Array) -> None:
        """A step holds all that its mentions do, and continues each earlier node that had any of it."""
        sets, own, first = self.sets, self.only[:, step, None, None, None], self.firsts[windows, step]
        held = sets.held_before[:, windows] = sets.held_in_step[:, windows] | own
        self.holds[:, windows, :, step : step + 1] = held
        for origin in (sets.from_entity, sets.from_step, sets.from_several):
            origin[:, windows] |= own * meet(origin[:, windows], self.only[:, first, None, None])
        touched = union(self.only[:, None, None, :step] * meet(self.holds[:, windows, :, :step], held))
        sets.continued[:, windows] |= touched & self.before[:, first, None, None]
        sets.used_in_step[:, windows] = sets.held_in_step[:, windows] = 0
