"""Features of a candidate that depend on the links chosen so far. Saved weights follow the order of each table."""

from collections.abc import Mapping

import numpy as np

from heads.recipe.pair_features import Table
from heads.recipe.state import Inventory, meet, size
from heads.recipe.windows import Array
from heads.spans import STEP


class InventoryFacts:
    """For [windows, samples, nodes up to the anaphor], whose own column stands for choosing no further antecedent."""

    def __init__(self, inventory: Inventory, anaphor: int, windows: Array) -> None:
        upto = slice(anaphor + 1)
        self.sets, self.steps = inventory.sets.of(windows), inventory.all_steps[:, windows]
        self.holds, self.names = inventory.holds[:, windows, :, upto], inventory.names[:, windows, :, upto]
        self.likeness = inventory.likeness[windows, :, anaphor, upto]
        self.own, self.siblings = inventory.only[:, None, None, upto], inventory.siblings[:, windows, :, upto]
        self.whole = inventory.only[:, inventory.wholes[windows, None, upto]]
        self.first = inventory.only[:, inventory.firsts[windows, None, upto]]
        earlier, self.same_head, self.sharing = (
            each[:, windows, :, anaphor : anaphor + 1]
            for each in (inventory.earlier, inventory.same_head, inventory.sharing)
        )
        self.later = inventory.after[:, None, None, upto] & earlier
        self.named = meet(self.names, self.same_head)
        self.named_and_live = self.named & meet(self.own, earlier & ~self.sets.absorbed)


class SetFacts:
    """For [rows, nodes up to the anaphor]. A row is a sample that has chosen `count` antecedents, down to `last`."""

    def __init__(
        self, inventory: Inventory, anaphor: int, window: Array, sample: Array, last: Array, contents: Array, count: int
    ) -> None:
        upto, sets = slice(anaphor + 1), inventory.sets
        self.inventory, self.anaphor, self.window, self.last, self.count = inventory, anaphor, window, last, count
        self.upto, self.contents, self.holds = upto, contents, inventory.holds[:, window, sample, upto]
        self.derived, self.first = sets.derived[:, window, sample], inventory.firsts[window, last, None]
        self.last_is_step = inventory.kinds[window, last, None] == STEP
        self.gap = (inventory.steps[window, last, None] - inventory.steps[window, upto]).astype(np.float32)
        steps = inventory.all_steps[:, window, 0]
        self.like_last = np.where(self.last_is_step, steps, ~steps)
        self.open = ~(sets.absorbed[:, window, sample] | contents) & inventory.before[:, last, None]
        self.own, self.later = inventory.only[:, None, upto], inventory.after[:, None, upto]


INVENTORY_FEATURES: Table[InventoryFacts] = {
    "used": lambda i: meet(i.own, i.sets.used),
    "used in this step": lambda i: meet(i.own, i.sets.used_in_step),
    "live": lambda i: meet(i.own, ~i.sets.absorbed),
    "its step is used": lambda i: meet(i.whole, i.sets.used),
    "the first of its step is used": lambda i: meet(i.first, i.sets.used),
    "a mention of its step is used": lambda i: meet(i.siblings, i.sets.used),
    "share of its step that is used": lambda i: size(i.siblings & i.sets.used) / np.maximum(size(i.siblings), 1),
    "from one entity": lambda i: meet(i.own, i.sets.from_entity),
    "from one step": lambda i: meet(i.own, i.sets.from_step),
    "from several": lambda i: meet(i.own, i.sets.from_several),
    "was named by the anaphor's head": lambda i: i.named,
    "any live one was so named": lambda i: i.named_and_live.any(-1, keepdims=True),
    "holds one so named": lambda i: meet(i.holds, i.same_head),
    "a name shares a word": lambda i: meet(i.names, i.sharing),
    "holds one that shares a word": lambda i: meet(i.holds, i.sharing),
    "best cosine of its names": lambda i: 3 * i.likeness,
    "ingredients held": lambda i: np.log(1 + size(i.holds & ~(i.sets.derived | i.steps))),
    "names": lambda i: np.log(size(i.names)),
    "live mentions after it": lambda i: np.log(1 + size(i.later & ~(i.sets.absorbed | i.steps))),
    "steps after it that are not continued": lambda i: np.log(1 + size(i.later & (i.steps & ~i.sets.continued))),
    "continued": lambda i: meet(i.own, i.sets.continued),
    "its step is continued": lambda i: meet(i.whole, i.sets.continued),
    "holds any of the step before": lambda i: meet(i.holds, i.sets.held_before),
    "holds any of this step": lambda i: meet(i.holds, i.sets.held_in_step),
    "this step has a link": lambda i: i.sets.used_in_step.any(0),
    "this step has a link to a step": lambda i: meet(i.sets.used_in_step, i.steps),
}

SET_FEATURES: Table[SetFacts] = {
    "one is chosen": lambda s: 1.0,
    "several are chosen": lambda s: s.count > 1,
    "chosen": lambda s: np.log1p(s.count),
    "the last is a step": lambda s: s.last_is_step,
    "of the last's kind": lambda s: meet(s.own, s.like_last),
    "in the last's step": lambda s: s.gap == 0,
    "in the step before the last's": lambda s: s.gap == 1,
    "steps before the last": lambda s: np.log(1 + np.maximum(s.gap, 0)),
    "the node before the last": lambda s: np.arange(s.anaphor + 1) == s.last[:, None] - 1,
    "open ones passed over": lambda s: np.log(1 + size(s.later & (s.open & s.like_last))),
    "held by the chosen": lambda s: meet(s.own, s.contents),
    "holds any of the chosen": lambda s: meet(s.holds, s.contents),
    "the last has antecedents": lambda s: meet(s.inventory.only[:, s.last, None], s.derived),
    "the first of the last's step has antecedents": lambda s: meet(s.inventory.only[:, s.first], s.derived),
    "the last is first in its step": lambda s: s.last[:, None] == s.first,
    "the last holds the anaphor's head": lambda s: s.inventory.holds_head[s.window, s.anaphor, s.last, None],
    "same verb as the last": lambda s: s.inventory.same_verb[s.window, s.last, s.upto],
    "head cosine with the last": lambda s: 3 * s.inventory.head_cosine[s.window, s.last, s.upto],
}
"""All are zero until the first antecedent is chosen."""

STATE_FEATURES: Mapping[str, Table[InventoryFacts] | Table[SetFacts]] = {
    "inventory": INVENTORY_FEATURES,
    "set": SET_FEATURES,
}
