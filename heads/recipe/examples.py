"""Training examples: every choice that a window's gold links make, each from the inventory that they left."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from heads.batches import join_indexes
from heads.recipe.matches import Matches
from heads.recipe.network import LinkChoices, WindowLayout, pair_numbers
from heads.recipe.rounds import Round, run_rounds
from heads.recipe.state_features import count_state_features
from heads.recipe.windows import Array
from heads.scheme import NO_RELATION
from heads.spans import ragged_range, run_starts


@dataclass(frozen=True)
class Example:
    """The rounds of one or more windows. A round's choices lie together, and its last is that of no antecedent.

    The `scores` that its methods take are the link head's outputs for `choices`: [choices, 1 + classes].
    """

    layout: WindowLayout
    choices: LinkChoices
    sizes: Tensor
    """[rounds]: the number of choices in each."""
    answers: Tensor
    """[rounds]: the right choice, counted from the round's first."""
    relations: Tensor
    """[rounds]: the class of the right choice, or `NO_RELATION` if that is no antecedent."""

    @classmethod
    def join(cls, examples: Sequence["Example"]) -> "Example":
        layouts = [example.layout for example in examples]
        pair_counts = [layout.pair_count for layout in layouts]
        node_counts = [len(layout.spans) for layout in layouts]
        return cls(
            layout=WindowLayout.join(layouts),
            choices=LinkChoices(
                pairs=join_indexes([example.choices.pairs for example in examples], pair_counts),
                lasts=join_indexes([example.choices.lasts for example in examples], node_counts),
                features=torch.cat([example.choices.features for example in examples]),
            ),
            sizes=torch.cat([example.sizes for example in examples]),
            answers=torch.cat([example.answers for example in examples]),
            relations=torch.cat([example.relations for example in examples]),
        )

    def needed(self) -> Tensor:
        """[choices]: whether each is the right one of its round, or the last."""
        is_needed = torch.zeros(len(self.choices), dtype=torch.bool)
        is_needed[self._right_rows] = True
        is_needed[self.sizes.cumsum(0) - 1] = True
        return is_needed

    def only(self, rows: Tensor) -> "Example":
        """With the choices at these ascending `rows`, which include those `needed`, and the pairs that they use."""
        choices = self.choices[rows]
        used_pairs, new_pairs = choices.pairs.unique(return_inverse=True)
        layout = replace(
            self.layout,
            pairs=self.layout.pairs.index_select(1, used_pairs),
            pair_features=self.layout.pair_features.index_select(0, used_pairs),
        )
        new_starts = torch.searchsorted(rows, run_starts(self.sizes))
        new_ends = torch.searchsorted(rows, self.sizes.cumsum(0))
        new_right_rows = torch.searchsorted(rows, self._right_rows)
        return Example(
            layout=layout,
            choices=replace(choices, pairs=new_pairs),
            sizes=new_ends - new_starts,
            answers=new_right_rows - new_starts,
            relations=self.relations,
        )

    def probabilities(self, scores: Tensor) -> Tensor:
        """[choices]: of each in its round."""
        return self._by_round(scores).softmax(1)[self._cells]

    def gold_probabilities(self, scores: Tensor) -> Tensor:
        """[rounds]: of the right choice, and of its relation too if it has one."""
        of_choices = self.probabilities(scores)[self._right_rows]
        by_class = scores[self._right_rows, 1:].softmax(1)  # [rounds, classes]
        of_relations = by_class[torch.arange(len(by_class)), self.relations]
        return torch.where(self.relations == NO_RELATION, of_choices, of_choices * of_relations)

    def loss(self, scores: Tensor) -> Tensor:
        """The negative log probability of the gold antecedents and of their relations, summed."""
        scores = scores.float()
        relation_logits = scores.index_select(0, self._right_rows)[:, 1:]  # [rounds, classes]
        of_antecedents = functional.cross_entropy(self._by_round(scores), self.answers, reduction="sum")
        of_relations = functional.cross_entropy(
            relation_logits, self.relations, ignore_index=NO_RELATION, reduction="sum"
        )
        return of_antecedents + of_relations

    def count_links(self, scores: Tensor, *, with_relations: bool = False) -> tuple[int, int, int]:
        """(right, chosen, gold) links if each round takes its best choice, with the earlier links given."""
        best = self._by_round(scores.float()).argmax(1)
        is_gold = self.relations != NO_RELATION
        is_chosen = best != self.sizes - 1
        is_right = is_gold & (best == self.answers)
        if with_relations:
            is_right &= scores[self._right_rows, 1:].argmax(1) == self.relations
        return int(is_right.sum()), int(is_chosen.sum()), int(is_gold.sum())

    @cached_property
    def _cells(self) -> tuple[Tensor, Tensor]:
        """For each choice, its round and its place in that."""
        return ragged_range(self.sizes)

    @cached_property
    def _right_rows(self) -> Tensor:
        return run_starts(self.sizes) + self.answers

    def _by_round(self, scores: Tensor) -> Tensor:
        """[rounds, most choices]: the choices' scores, padded with minus infinity."""
        table = torch.full((len(self.sizes), max(self.sizes.tolist(), default=1)), -torch.inf)
        return table.index_put(self._cells, scores[:, 0])


@dataclass(frozen=True)
class _GoldRound:
    """One round of one window. `pairs` is [choices], and `features` is [features, choices]."""

    pairs: Array
    last: int
    features: Array
    answer: int
    relation: int


def gold_examples(matches: Sequence[Matches], classes: Sequence[Array], groups: Collection[str]) -> list[Example]:
    """One for each window, whose gold `classes` are [nodes, nodes]."""
    numbers = [pair_numbers(match.window) for match in matches]
    rounds: list[list[_GoldRound]] = [[] for _ in matches]

    def follow_gold(this_round: Round) -> Array:
        picks = []
        for row, window in enumerate(this_round.choosers.windows):
            columns = np.flatnonzero(this_round.allowed[row])
            relations = classes[window][this_round.anaphor, columns]
            linked = np.flatnonzero(relations != NO_RELATION)
            answer = int(linked[-1]) if len(linked) else len(columns) - 1  # The latest antecedent left, or none.
            gold_round = _GoldRound(
                pairs=numbers[window][this_round.anaphor, columns],
                last=this_round.choosers.last[row],
                features=this_round.features[:, row, columns],
                answer=answer,
                relation=relations[answer],
            )
            rounds[window].append(gold_round)
            picks.append(columns[answer])
        return np.array(picks)

    run_rounds(matches, 1, groups, follow_gold)
    return [_example(match, its_rounds, groups) for match, its_rounds in zip(matches, rounds, strict=True)]


def _example(matches: Matches, rounds: Sequence[_GoldRound], groups: Collection[str]) -> Example:
    sizes = torch.tensor([len(gold_round.pairs) for gold_round in rounds], dtype=torch.long)
    pairs = np.zeros(int(sizes.sum()), dtype=np.int64)
    features = np.zeros((len(pairs), count_state_features(groups)), dtype=np.float32)
    for gold_round, start in zip(rounds, run_starts(sizes).tolist(), strict=True):
        rows = slice(start, start + len(gold_round.pairs))
        pairs[rows] = gold_round.pairs
        features[rows, : len(gold_round.features)] = gold_round.features.T
    last_of_round = torch.tensor([gold_round.last for gold_round in rounds], dtype=torch.long)
    lasts = last_of_round.repeat_interleave(sizes)  # [choices]
    return Example(
        layout=WindowLayout.of(matches, groups),
        choices=LinkChoices(torch.from_numpy(pairs), lasts, torch.from_numpy(features)),
        sizes=sizes,
        answers=torch.tensor([gold_round.answer for gold_round in rounds], dtype=torch.long),
        relations=torch.tensor([gold_round.relation for gold_round in rounds], dtype=torch.long),
    )
