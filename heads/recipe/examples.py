"""Training examples: every choice that a window's gold links make, each from the inventory that they left."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from heads.recipe.layout import Layout, pair_numbers
from heads.recipe.matches import Matches
from heads.recipe.network import Choices
from heads.recipe.rounds import Round, run_rounds
from heads.recipe.state_features import STATE_FEATURES
from heads.recipe.windows import Array
from heads.scheme import NO_RELATION
from heads.spans import ragged_range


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
    def join(cls, examples: Sequence["Example"]) -> "Example":
        pairs = accumulate((each.layout.pairs.shape[1] for each in examples), initial=0)
        nodes = accumulate((len(each.layout.spans) for each in examples), initial=0)
        return cls(
            Layout.join([each.layout for each in examples]),
            Choices(
                torch.cat([each.choices.pairs + offset for each, offset in zip(examples, pairs, strict=False)]),
                torch.cat([each.choices.lasts + offset for each, offset in zip(examples, nodes, strict=False)]),
                torch.cat([each.choices.features for each in examples]),
            ),
            torch.cat([each.sizes for each in examples]),
            torch.cat([each.answers for each in examples]),
            torch.cat([each.relations for each in examples]),
        )

    def needed(self) -> Tensor:
        """The right row of each round, and its last."""
        ends = self.sizes.cumsum(0)
        marks = torch.zeros(len(self.choices.pairs), dtype=torch.bool)
        return marks.index_fill_(0, torch.cat([ends - 1, ends - self.sizes + self.answers]), True)

    def only(self, rows: Tensor) -> "Example":
        """With some of the choices, which include those `needed`, and the pairs that they use."""
        ends, (used, pairs) = self.sizes.cumsum(0), self.choices.pairs[rows].unique(return_inverse=True)
        first, answer, end = (
            torch.searchsorted(rows, x) for x in (ends - self.sizes, ends - self.sizes + self.answers, ends)
        )
        layout = replace(self.layout, pairs=self.layout.pairs[:, used], pair_features=self.layout.pair_features[used])
        choices = Choices(pairs, self.choices.lasts[rows], self.choices.features[rows])
        return Example(layout, choices, end - first, answer - first, self.relations)

    def probabilities(self, scores: Tensor) -> Tensor:
        """Of each choice in its round."""
        return self._by_round(scores).softmax(1)[ragged_range(self.sizes)]

    def loss(self, scores: Tensor) -> Tensor:
        """The negative log probability of the gold sets and of their relations, summed."""
        scores = scores.float().cpu()
        answered = scores.index_select(0, self.sizes.cumsum(0) - self.sizes + self.answers)
        sets = functional.cross_entropy(self._by_round(scores), self.answers, reduction="sum")
        relations = functional.cross_entropy(answered[:, 1:], self.relations, ignore_index=NO_RELATION, reduction="sum")
        return sets + relations

    def counts(self, scores: Tensor) -> tuple[int, int]:
        """(right links, chosen and gold links) for the best choice of each round, with the earlier links given."""
        best, linked = self._by_round(scores.float().cpu()).argmax(1), self.relations != NO_RELATION
        return int((linked & (best == self.answers)).sum()), int((best != self.sizes - 1).sum() + linked.sum())

    def _by_round(self, scores: Tensor) -> Tensor:
        table = torch.full((len(self.sizes), max(self.sizes.tolist(), default=1)), -torch.inf)
        return table.index_put(ragged_range(self.sizes), scores[:, 0])


def gold_examples(matches: Sequence[Matches], classes: Sequence[Array], groups: Collection[str]) -> list[Example]:
    """One for each window, whose gold `classes` are [nodes, nodes]."""
    numbers, rounds = pair_numbers([each.window for each in matches]), defaultdict(list)

    def follow_gold(round: Round) -> Array:
        picks = np.full(len(round.window), round.anaphor)
        for row, window in enumerate(round.window):
            columns, gold = np.flatnonzero(round.allowed[row]), classes[window][round.anaphor]
            answer = max(np.flatnonzero(gold[columns] != NO_RELATION), default=len(columns) - 1)
            picks[row] = columns[answer]
            pairs, lasts = numbers[window, round.anaphor, columns], np.full(len(columns), round.last[row])
            features = round.features[:, row, columns].T
            rounds[window].append((pairs, lasts, features, [len(columns)], [answer], [gold[picks[row]]]))
        return picks

    run_rounds(matches, 1, groups, follow_gold)
    none, width = np.zeros(0, np.int64), sum(len(table) for group, table in STATE_FEATURES.items() if group in groups)
    empty, examples = (none, none, np.zeros((0, width), np.float32), none, none, none), []
    for window, each in enumerate(matches):
        parts = [
            torch.from_numpy(np.concatenate(part)).contiguous() for part in zip(empty, *rounds[window], strict=True)
        ]
        examples.append(Example(Layout.of(each, groups), Choices(*parts[:3]), *parts[3:]))
    return examples
