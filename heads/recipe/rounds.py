"""Go through windows mention by mention. Each takes its antecedents in rounds, latest first, until it takes none."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np

from heads.recipe.matches import Matches
from heads.recipe.pair_features import compute
from heads.recipe.state import Inventory
from heads.recipe.state_features import INVENTORY_FEATURES, SET_FEATURES, InventoryFacts, SetFacts
from heads.recipe.windows import Array
from heads.spans import STEP


@dataclass(frozen=True)
class Round:
    """A row for each sample that is still choosing, and a column for each node up to the `anaphor`, which means none.

    `last` is the antecedent that a row chose last, or else the anaphor. `features` is [features, rows, columns].
    """

    anaphor: int
    window: Array
    sample: Array
    last: Array
    allowed: Array
    features: Array
    known: int
    """The features after this many are all zero."""


def run_rounds(
    matches: Sequence[Matches], samples: int, groups: Collection[str], choose: Callable[[Round], Array]
) -> None:
    """`choose` gives a column for each row. Training chooses the gold links, and prediction draws them."""
    inventory = Inventory(matches, samples)
    for node in range(inventory.width):
        kinds = inventory.kinds[:, node]
        if len(steps := np.flatnonzero(kinds == STEP)):
            inventory.close(node, steps)
        if len(mentions := np.flatnonzero((kinds != STEP) & (kinds >= 0))):
            inventory.link(node, mentions, *_antecedents(inventory, node, mentions, groups, choose))


def _antecedents(
    inventory: Inventory, anaphor: int, windows: Array, groups: Collection[str], choose: Callable[[Round], Array]
) -> tuple[Array, Array, Array]:
    shape, columns = (len(windows), inventory.samples), np.arange(anaphor + 1)
    of_state = [*INVENTORY_FEATURES.values()] if "inventory" in groups else []
    of_set = [*SET_FEATURES.values()] if "set" in groups else []
    facts = InventoryFacts(inventory, anaphor, windows)
    features = compute([*of_state, *[lambda _: 0] * len(of_set)], facts, (*shape, anaphor + 1))
    features = features.reshape(len(features), shape[0] * shape[1], anaphor + 1)

    window, sample = np.repeat(windows, inventory.samples), np.tile(np.arange(inventory.samples), len(windows))
    chosen, contents = np.zeros((2, len(inventory.only), len(window), 1), dtype=np.uint64)
    last, rows, count = np.full(len(window), anaphor), np.arange(len(window)), 0
    going = inventory.candidates[window, anaphor].any(1)
    while going.any():
        if not going.all():
            rows, features = rows[going], features.compress(going, axis=1)
        row = window[rows], sample[rows], last[rows]
        if count and of_set:
            so_far = SetFacts(inventory, anaphor, *row, contents[:, rows], count)
            features[len(of_state) :] = compute(of_set, so_far, features.shape[1:])
        allowed = inventory.candidates[row[0], anaphor, : anaphor + 1] & (columns < last[rows, None])
        allowed[:, anaphor] = True
        picks = choose(Round(anaphor, *row, allowed, features, len(features) if count else len(of_state)))
        going, count = picks < anaphor, count + 1
        linked, picks = rows[going], picks[going]
        last[linked] = picks
        chosen[:, linked, 0] |= inventory.only[:, picks]
        contents[:, linked, 0] |= inventory.holds[:, window[linked], sample[linked], picks]
    return chosen.reshape(-1, *shape, 1), contents.reshape(-1, *shape, 1), last.reshape(shape)
