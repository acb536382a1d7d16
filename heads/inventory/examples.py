"""Training examples: every choice that a recipe's gold links make, each from the inventory that they left."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from heads.chop_and_change.graph import NO_RELATION
from heads.inventory.network import Choices, Layout
from heads.inventory.nodes import Nodes
from heads.inventory.state import INVENTORY_CLUES, SET_CLUES, Inventory
from heads.settings import InventorySettings
from heads.spans import STEP, SpanKey, ragged_range


@dataclass(frozen=True)
class Example:
    """`choices` come in rounds of `sizes` rows, whose last row is the choice of no further antecedent.

    `answers` holds the right row of each round, counted from its start, and `relations` the relation of that row.
    """

    layout: Layout
    choices: Choices
    sizes: Tensor
    answers: Tensor
    relations: Tensor

    @classmethod
    def of(cls, nodes: Nodes, gold: dict[tuple[SpanKey, SpanKey], int], settings: InventorySettings) -> "Example":
        index = {key: number for number, key in enumerate(nodes.keys)}
        antecedents: dict[int, dict[int, int]] = defaultdict(dict)
        inventory = Inventory(nodes, readings=1)
        for (anaphor, antecedent), relation in gold.items():
            if anaphor in index and index.get(antecedent, len(nodes)) < inventory.firsts[index[anaphor]]:
                antecedents[index[anaphor]][index[antecedent]] = relation

        pairs, lasts = [np.zeros(0, dtype=np.int64)], [np.zeros(0, dtype=np.int64)]
        clues = [np.zeros((0, INVENTORY_CLUES + SET_CLUES), dtype=np.float32)]
        answers, relations, offset = [], [], 0
        for node, count in enumerate(inventory.firsts.tolist()):
            if nodes.kinds[node] == STEP:
                inventory.close(node)
                continue
            state, chosen, last = inventory.clues(node)[0], np.zeros((1, len(nodes)), dtype=bool), node
            for answer in [*sorted(antecedents[node], reverse=True), None]:
                rows = np.append(np.arange(min(last, count)), count)
                pairs.append(offset + rows)
                lasts.append(np.full(len(rows), last))
                clues.append(np.hstack([state, inventory.set_clues(node, chosen, np.array([last]))[0]])[rows])
                answers.append(len(rows) - 1 if answer is None else answer)
                relations.append(NO_RELATION if answer is None else antecedents[node][answer])
                if answer is not None:
                    chosen[0, answer], last = True, answer
            inventory.link(node, chosen)
            offset += count + 1
        choices = Choices(*(torch.from_numpy(np.concatenate(part)) for part in (pairs, lasts, clues)))
        rounds = (torch.tensor(part, dtype=torch.long) for part in ([len(p) for p in pairs[1:]], answers, relations))
        return cls(Layout.of(nodes, settings), choices, *rounds)

    @classmethod
    def join(cls, examples: Sequence["Example"]) -> "Example":
        pairs = accumulate((each.layout.pairs.shape[1] for each in examples), initial=0)
        nodes = accumulate((len(each.layout.spans) for each in examples), initial=0)
        return cls(
            Layout.join([each.layout for each in examples]),
            Choices(
                torch.cat([each.choices.pairs + offset for each, offset in zip(examples, pairs, strict=False)]),
                torch.cat([each.choices.lasts + offset for each, offset in zip(examples, nodes, strict=False)]),
                torch.cat([each.choices.clues for each in examples]),
            ),
            torch.cat([each.sizes for each in examples]),
            torch.cat([each.answers for each in examples]),
            torch.cat([each.relations for each in examples]),
        )

    def loss(self, scores: Tensor) -> Tensor:
        """The negative log probability of the gold sets and of their relations, summed."""
        answered = scores.index_select(0, self.sizes.cumsum(0) - self.sizes + self.answers)
        sets = functional.cross_entropy(self._by_round(scores), self.answers, reduction="sum")
        relations = functional.cross_entropy(answered[:, 1:], self.relations, ignore_index=NO_RELATION, reduction="sum")
        return sets + relations

    def counts(self, scores: Tensor) -> tuple[int, int]:
        """(right links, chosen and gold links) for the best choice of each round, with the earlier links given."""
        best, linked = self._by_round(scores).argmax(1), self.relations != NO_RELATION
        return int((linked & (best == self.answers)).sum()), int((best != self.sizes - 1).sum() + linked.sum())

    def _by_round(self, scores: Tensor) -> Tensor:
        table = torch.full((len(self.sizes), max(self.sizes.tolist(), default=1)), -torch.inf)
        return table.index_put(ragged_range(self.sizes), scores[:, 0])
