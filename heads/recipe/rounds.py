"""Go through windows mention by mention. Each takes its antecedents in rounds, latest first, until it takes none."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np

from heads.recipe.inventory import NO_NODE, Inventory
from heads.recipe.matches import Matches
from heads.recipe.pair_features import stack_features
from heads.recipe.state_features import Choosers, inventory_features, set_features
from heads.recipe.windows import Array
from heads.spans import STEP


@dataclass(frozen=True)
class Round:
    """One choice to make. It has a row for each of the `choosers`, and a column for each node up to the `anaphor`.

    The anaphor's own column stands for choosing no further antecedent.
    """

    anaphor: int
    choosers: Choosers
    allowed: Array
    """[rows, columns]."""
    features: Array
    """[features, rows, columns]. In a mention's first round, those of the `set` group would be 0, and are left off."""


Choose = Callable[[Round], Array]
"""Gives a column for each row. Training chooses the gold links, and prediction draws them."""


def run_rounds(matches: Sequence[Matches], samples: int, groups: Collection[str], choose: Choose) -> None:
    """Annotate each window `samples` times, all side by side. `groups` names the features that `choose` is given."""
    inventory = Inventory(matches, samples)
    for node in range(inventory.node_count):
        kinds = inventory.kinds[:, node]
        windows_at_step = np.flatnonzero(kinds == STEP)
        windows_at_mention = np.flatnonzero((kinds != STEP) & (kinds != NO_NODE))
        if len(windows_at_step):
            inventory.close_step(node, windows_at_step)
        if len(windows_at_mention):
            _link_mention(inventory, node, windows_at_mention, groups, choose)


def _link_mention(inventory: Inventory, anaphor: int, windows: Array, groups: Collection[str], choose: Choose) -> None:
    # A row for each sample of each window.
    row_windows = np.repeat(windows, inventory.samples)
    row_samples = np.tile(np.arange(inventory.samples), len(windows))
    last = np.full(len(row_windows), anaphor)
    antecedents = np.zeros((len(inventory.itself), len(row_windows), 1), dtype=np.uint64)  # [blocks, rows, 1]
    contents = np.zeros_like(antecedents)

    columns = np.arange(anaphor + 1)
    of_inventory = inventory_features(inventory, anaphor, windows) if "inventory" in groups else {}
    fixed_features = stack_features(of_inventory, (len(windows), inventory.samples, len(columns)))
    fixed_features = fixed_features.reshape(len(of_inventory), len(row_windows), len(columns))

    rows = np.flatnonzero(inventory.candidates[row_windows, anaphor].any(1))  # Those that are still choosing.
    chosen_count = 0
    while len(rows):
        choosers = Choosers(row_windows[rows], row_samples[rows], last[rows], contents[:, rows])
        allowed = inventory.candidates[choosers.windows, anaphor, : anaphor + 1] & (columns < choosers.last[:, None])
        allowed[:, anaphor] = True
        features = fixed_features if len(rows) == len(last) else fixed_features.take(rows, axis=1)
        if chosen_count and "set" in groups:
            of_set = set_features(inventory, anaphor, choosers, chosen_count)
            features = np.concatenate([features, stack_features(of_set, allowed.shape)])

        picks = choose(Round(anaphor, choosers, allowed, features))
        took_one = picks < anaphor
        rows, picks = rows[took_one], picks[took_one]
        last[rows] = picks
        antecedents[:, rows, 0] |= inventory.itself[:, picks]
        contents[:, rows, 0] |= inventory.holds[:, row_windows[rows], row_samples[rows], picks]
        chosen_count += 1

    shape = (len(windows), inventory.samples)
    inventory.link(
        anaphor, windows, antecedents.reshape(-1, *shape, 1), contents.reshape(-1, *shape, 1), last.reshape(shape)
    )
