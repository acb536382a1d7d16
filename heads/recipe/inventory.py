"""The inventory: what the links so far say is used up, what is still to hand, and what each thing contains.

It is followed for many samples of many windows at once, so a set of nodes is stored as bits. An array of sets is
[blocks, ...] of 64-bit numbers, in which node n is bit n % 64 of block n // 64. So `|` is the union of two sets, `&`
their intersection and `~` the complement, and these broadcast over the other dimensions.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from heads.recipe.matches import Matches
from heads.recipe.windows import Array
from heads.spans import STEP

NO_NODE = -1
"""The kind of the padding after a window's last node."""
_BLOCK_BITS = 64


def as_sets(is_member: Array) -> Array:
    """[..., nodes] of truth values to [blocks, ...] of sets."""
    padding = [(0, 0)] * is_member.ndim
    padding[-1] = (0, -is_member.shape[-1] % _BLOCK_BITS)  # Up to a whole number of blocks.
    as_bytes = np.packbits(np.pad(is_member, padding), axis=-1, bitorder="little")
    blocks = as_bytes.view("<u8")  # [..., blocks]
    return np.ascontiguousarray(np.moveaxis(blocks, -1, 0))


def meet(first: Array, second: Array) -> Array:
    """Whether two sets have a member in common: [blocks, ...] to [...]."""
    common = first & second
    any_block: Array = common[0] if len(common) == 1 else np.bitwise_or.reduce(common)
    return np.not_equal(any_block, 0)


def size(sets: Array) -> Array:
    """The number of members: [blocks, ...] to [...]."""
    counts: Array = np.bitwise_count(sets).sum(0, dtype=np.float32)
    return counts


def only_if(condition: Array, sets: Array) -> Array:
    """The sets where the condition holds, and empty sets elsewhere."""
    return np.where(condition, sets, np.uint64(0))


def _union_over_nodes(sets: Array) -> Array:
    """[blocks, ..., nodes] to [blocks, ..., 1]."""
    union: Array = np.bitwise_or.reduce(sets, axis=-1, keepdims=True)
    return union


@dataclass
class NodeSets:
    """The state of each sample as sets of nodes, each [blocks, windows, samples, 1]."""

    used: Array
    """A link points to it."""
    used_in_step: Array
    """A link from the current step does."""
    absorbed: Array
    """It has gone into a later mention, directly or not."""
    continued: Array
    """A later step has some of what it holds."""
    from_entity: Array
    """Its one antecedent is a mention. For a step, this and the next two say so of its first mention."""
    from_step: Array
    """Its one antecedent is a step."""
    from_several: Array
    """It has several antecedents."""
    held_in_step: Array
    """The mentions of the current step, and all that they hold."""
    held_before: Array
    """The step before, and all that it holds."""

    @classmethod
    def empty(cls, shape: tuple[int, ...]) -> Self:
        return cls(*(np.zeros(shape, dtype=np.uint64) for _ in fields(cls)))

    def of(self, windows: Array) -> Self:
        """A copy for some of the windows."""
        return type(self)(*(getattr(self, field.name)[:, windows] for field in fields(self)))

    @property
    def derived(self) -> Array:
        """It has an antecedent."""
        return np.bitwise_or(self.from_entity, self.from_step | self.from_several)


class Inventory:
    """Follows some samples of each of several windows, all at the same node. Windows are padded to `node_count`."""

    def __init__(self, matches: Sequence[Matches], samples: int) -> None:
        windows = [match.window for match in matches]
        self.samples = samples
        self.node_count = max(map(len, windows))

        # As in `StepWindow` and `Matches`: [windows, nodes] or [windows, nodes, nodes].
        self.kinds = self._padded([window.kinds for window in windows], fill=NO_NODE)
        self.step_numbers = self._padded([window.step_numbers for window in windows])
        self.first_nodes = self._padded([window.first_nodes for window in windows])
        self.step_nodes = self._padded([window.step_nodes for window in windows])
        self.candidates = self._padded([window.candidates for window in windows])
        self.holds_head = self._padded([match.holds_head for match in matches])
        self.same_verb = self._padded([match.same_verb for match in matches])
        self.head_cosine = self._padded([match.head_cosine for match in matches])
        earlier = self._padded([window.earlier for window in windows])
        same_head = self._padded([match.same_head for match in matches])
        shares_word = self._padded([match.shared_words > 0 for match in matches])
        is_step = (self.kinds == STEP)[:, None]  # [windows, 1, nodes]
        same_step = self.step_nodes[:, :, None] == self.step_nodes[:, None]

        # For each node, the set of itself, of the nodes before it and of those after it: [blocks, nodes].
        nodes = np.arange(self.node_count)
        self.itself = as_sets(nodes == nodes[:, None])
        self.before = as_sets(nodes < nodes[:, None])
        self.after = as_sets(nodes > nodes[:, None])

        # Sets that no link changes. The steps are [blocks, windows, 1, 1], and the rest [blocks, windows, 1, nodes].
        self.steps = as_sets(is_step)[:, :, None]
        self.earlier = as_sets(earlier)[:, :, None]
        self.earlier_with_same_head = as_sets(earlier & same_head)[:, :, None]
        self.earlier_with_shared_word = as_sets(earlier & shares_word & ~is_step)[:, :, None]
        self.mentions_of_step = as_sets(same_step & ~is_step)[:, :, None]

        # The state.
        shape = (math.ceil(self.node_count / _BLOCK_BITS), len(windows), samples)
        self.sets = NodeSets.empty((*shape, 1))
        self.sets.held_before[...] = self._set_of(0)  # Until a step ends, the first node stands in.
        only_itself = self.itself[:, None, None]  # [blocks, 1, 1, nodes]
        self.holds = np.broadcast_to(only_itself, (*shape, self.node_count)).copy()
        """[blocks, windows, samples, nodes]: the node and all that went into it."""
        self.names = self.holds.copy()
        """[blocks, windows, samples, nodes]: the node and the earlier mentions of the same thing."""
        own_likeness = np.where(earlier, self.head_cosine, 0).clip(min=0)  # [windows, later nodes, nodes]
        self.likeness = np.repeat(own_likeness[:, None], samples, axis=1)
        """[windows, samples, later nodes, nodes]: the best cosine between a later node's head and a node's names."""

    def link(self, anaphor: int, windows: Array, antecedents: Array, contents: Array, last: Array) -> None:
        """Give a mention its antecedents, in some of the windows.

        `antecedents`, and `contents`, which is all that they hold, are [blocks, windows, samples, 1]. `last` is
        [windows, samples]: one of the antecedents, if there are any.
        """
        sets = self.sets
        itself = self._set_of(anaphor)
        count = size(antecedents)  # [windows, samples, 1]
        has_step = meet(antecedents, self.steps[:, windows])
        is_same_thing = (count == 1) & ~has_step
        sets.from_entity[:, windows] |= only_if(is_same_thing, itself)
        sets.from_step[:, windows] |= only_if((count == 1) & has_step, itself)
        sets.from_several[:, windows] |= only_if(count > 1, itself)
        sets.used[:, windows] |= antecedents
        sets.used_in_step[:, windows] |= antecedents
        sets.absorbed[:, windows] |= contents
        sets.held_in_step[:, windows] |= contents | itself
        self.holds[:, windows, :, anaphor : anaphor + 1] |= contents

        rows, samples = np.nonzero(is_same_thing[..., 0])
        self._pass_on_names(anaphor, windows[rows], samples, last[rows, samples])

    def close_step(self, step: int, windows: Array) -> None:
        """A step holds all that its mentions do, and continues each node of an earlier step that had any of it."""
        sets = self.sets
        itself = self._set_of(step)
        first_nodes = self.first_nodes[windows, step]  # [windows]
        held = sets.held_in_step[:, windows] | itself  # [blocks, windows, samples, 1]
        sets.held_before[:, windows] = held
        self.holds[:, windows, :, step : step + 1] = held

        first_mention = self.itself[:, first_nodes, None, None]  # [blocks, windows, 1, 1]
        for origin in (sets.from_entity, sets.from_step, sets.from_several):
            first_is_in = meet(origin[:, windows], first_mention)  # [windows, samples, 1]
            origin[:, windows] |= only_if(first_is_in, itself)

        had_some = meet(self.holds[:, windows, :, :step], held)  # [windows, samples, nodes before the step]
        single_nodes = self.itself[:, None, None, :step]  # [blocks, 1, 1, nodes before the step]
        touched = _union_over_nodes(only_if(had_some, single_nodes))  # [blocks, windows, samples, 1]
        of_earlier_steps = self.before[:, first_nodes, None, None]  # [blocks, windows, 1, 1]
        sets.continued[:, windows] |= touched & of_earlier_steps

        sets.used_in_step[:, windows] = 0
        sets.held_in_step[:, windows] = 0

    def _set_of(self, node: int) -> Array:
        """[blocks, 1, 1, 1]: the set of this one node, which broadcasts over all windows and samples."""
        return self.itself[:, node].reshape(-1, 1, 1, 1)

    def _pass_on_names(self, anaphor: int, windows: Array, samples: Array, antecedents: Array) -> None:
        """The three arrays list the samples in which the anaphor is the same thing as its one antecedent."""
        self.names[:, windows, samples, anaphor] |= self.names[:, windows, samples, antecedents]
        likeness = self.likeness[:, :, anaphor:]  # A view of the nodes that are still to come.
        inherited = likeness[windows, samples, :, antecedents]
        likeness[windows, samples, :, anaphor] = np.maximum(likeness[windows, samples, :, anaphor], inherited)

    def _padded(self, arrays: Sequence[Array], fill: int = 0) -> Array:
        """The windows' [nodes] or [nodes, nodes] arrays as one."""
        shape = (self.node_count,) * arrays[0].ndim
        table = np.full((len(arrays), *shape), fill, dtype=arrays[0].dtype)
        for row, array in zip(table, arrays, strict=True):
            corner = tuple(slice(length) for length in array.shape)
            row[corner] = array
        return table
