"""Features of a candidate that depend on the links chosen so far.

Saved weights follow their order, so add a group and change none. The candidates are the nodes up to the anaphor, whose
own column stands for choosing no further antecedent.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from heads.recipe.inventory import Inventory, meet, size
from heads.recipe.pair_features import COSINE_SCALE, Features
from heads.recipe.windows import Array
from heads.spans import STEP

_GROUP_SIZES = {"inventory": 26, "set": 18}


def count_state_features(groups: Collection[str]) -> int:
    return sum(count for group, count in _GROUP_SIZES.items() if group in groups)


def inventory_features(inventory: Inventory, anaphor: int, windows: Array) -> Features:
    """What earlier mentions did with each candidate. Each is [windows, samples, candidates], or broadcasts to that."""
    candidates = slice(anaphor + 1)
    of_anaphor = slice(anaphor, anaphor + 1)
    sets = inventory.sets.of(windows)
    steps = inventory.steps[:, windows]

    # Sets of nodes that belong to the anaphor.
    earlier = inventory.earlier[:, windows, :, of_anaphor]
    same_head = inventory.earlier_with_same_head[:, windows, :, of_anaphor]
    shared_word = inventory.earlier_with_shared_word[:, windows, :, of_anaphor]

    # Sets of nodes that belong to each candidate.
    itself = inventory.itself[:, None, None, candidates]
    its_step = inventory.itself[:, inventory.step_nodes[windows, None, candidates]]
    first_of_its_step = inventory.itself[:, inventory.first_nodes[windows, None, candidates]]
    mentions_of_its_step = inventory.mentions_of_step[:, windows, :, candidates]
    holds = inventory.holds[:, windows, :, candidates]
    names = inventory.names[:, windows, :, candidates]
    between = inventory.after[:, None, None, candidates] & earlier

    was_so_named = meet(names, same_head)
    used_of_its_step = size(mentions_of_its_step & sets.used)
    return {
        "used": meet(itself, sets.used),
        "used in this step": meet(itself, sets.used_in_step),
        "live": meet(itself, ~sets.absorbed),
        "its step is used": meet(its_step, sets.used),
        "the first of its step is used": meet(first_of_its_step, sets.used),
        "a mention of its step is used": used_of_its_step > 0,
        "share of its step that is used": used_of_its_step / np.maximum(size(mentions_of_its_step), 1),
        "from one entity": meet(itself, sets.from_entity),
        "from one step": meet(itself, sets.from_step),
        "from several": meet(itself, sets.from_several),
        "was named by the anaphor's head": was_so_named,
        "any live one was so named": (was_so_named & meet(itself, earlier & ~sets.absorbed)).any(-1, keepdims=True),
        "holds one so named": meet(holds, same_head),
        "a name shares a word": meet(names, shared_word),
        "holds one that shares a word": meet(holds, shared_word),
        "best cosine of its names": COSINE_SCALE * inventory.likeness[windows, :, anaphor, candidates],
        "ingredients held": np.log(1 + size(holds & ~(sets.derived | steps))),
        "names": np.log(size(names)),
        "live mentions after it": np.log(1 + size(between & ~(sets.absorbed | steps))),
        "steps after it that are not continued": np.log(1 + size(between & (steps & ~sets.continued))),
        "continued": meet(itself, sets.continued),
        "its step is continued": meet(its_step, sets.continued),
        "holds any of the step before": meet(holds, sets.held_before),
        "holds any of this step": meet(holds, sets.held_in_step),
        "this step has a link": sets.used_in_step.any(0),
        "this step has a link to a step": meet(sets.used_in_step, steps),
    }


@dataclass(frozen=True)
class Choosers:
    """The samples that are still choosing antecedents for one anaphor, a row each."""

    windows: Array
    """[rows]."""
    samples: Array
    """[rows]."""
    last: Array
    """[rows]: the antecedent that it chose last, or the anaphor before the first."""
    contents: Array
    """[blocks, rows, 1]: the set of all that its antecedents so far hold."""


def set_features(inventory: Inventory, anaphor: int, choosers: Choosers, chosen_count: int) -> Features:
    """How each candidate stands to the antecedents chosen so far. Each is [rows, candidates], or broadcasts to that."""
    windows, samples, last = choosers.windows, choosers.samples, choosers.last
    candidates = slice(anaphor + 1)
    last_is_step = inventory.kinds[windows, last, None] == STEP
    first_of_last_step = inventory.first_nodes[windows, last, None]
    steps_back = inventory.step_numbers[windows, last, None] - inventory.step_numbers[windows, candidates]

    # Sets of nodes that belong to each row.
    steps = inventory.steps[:, windows, 0]
    of_last_kind = np.where(last_is_step, steps, ~steps)
    derived = inventory.sets.derived[:, windows, samples]
    taken = inventory.sets.absorbed[:, windows, samples] | choosers.contents
    open_before_last = inventory.before[:, last, None] & ~taken

    # Sets of nodes that belong to each candidate.
    itself = inventory.itself[:, None, candidates]
    after = inventory.after[:, None, candidates]
    holds = inventory.holds[:, windows, samples, candidates]

    return {
        "one is chosen": 1.0,
        "several are chosen": chosen_count > 1,
        "chosen": np.log1p(chosen_count),
        "the last is a step": last_is_step,
        "of the last's kind": meet(itself, of_last_kind),
        "in the last's step": steps_back == 0,
        "in the step before the last's": steps_back == 1,
        "steps before the last": np.log(1 + steps_back.clip(0).astype(np.float32)),
        "the node before the last": np.arange(anaphor + 1) == last[:, None] - 1,
        "open ones passed over": np.log(1 + size(after & (open_before_last & of_last_kind))),
        "held by the chosen": meet(itself, choosers.contents),
        "holds any of the chosen": meet(holds, choosers.contents),
        "the last has antecedents": meet(inventory.itself[:, last, None], derived),
        "the first of the last's step has antecedents": meet(inventory.itself[:, first_of_last_step], derived),
        "the last is first in its step": last[:, None] == first_of_last_step,
        "the last holds the anaphor's head": inventory.holds_head[windows, anaphor, last, None],
        "same verb as the last": inventory.same_verb[windows, last, candidates],
        "head cosine with the last": COSINE_SCALE * inventory.head_cosine[windows, last, candidates],
    }
