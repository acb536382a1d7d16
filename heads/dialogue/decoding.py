"""From antecedent scores to clusters, and to the earlier entities that a plural stands for."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from heads.speakers.entities import Constraints, Entities

_HIGHEST_LOG_ODDS = 600
"""Their sums still fit in a float."""
_LEAST_VOTE = 0.1
"""As a share of the threshold. Smaller votes for a plural's member are too many to count, and decide nothing."""


@dataclass(frozen=True)
class Ranking:
    """The scores of the candidate antecedents of `count` mentions."""

    count: int
    candidates: Tensor
    """[2, pairs] of (anaphor, antecedent), sorted by anaphor."""
    scores: Tensor
    """[pairs]: the log odds of the antecedent against none."""
    member_probabilities: Tensor | None = None
    """[pairs]: that the anaphor is a plural which includes the candidate, as "we" does "I"."""

    def clusters(self, *, threshold: float, by_cluster: bool, constraints: Constraints) -> list[list[int]]:
        """Read left to right: a mention joins the best antecedent that it may join, if that scores `threshold`.

        With `by_cluster`, the antecedents of one cluster pool their probability first, as they do in the loss.
        """
        anaphors, antecedents = self.candidates.numpy()
        odds = np.exp(np.minimum(self.scores.double().numpy() - threshold, _HIGHEST_LOG_ODDS))
        first_pairs = np.searchsorted(anaphors, np.arange(self.count + 1))
        entities = Entities(self.count, constraints)
        for mention in np.unique(anaphors).tolist():
            own_pairs = slice(first_pairs[mention], first_pairs[mention + 1])
            choices = entities.of_mention[antecedents[own_pairs]]
            support = odds[own_pairs]
            if by_cluster:
                is_same_cluster = choices[:, None] == choices
                support = is_same_cluster @ support
            best_first = np.argsort(-support, kind="stable")
            likely_enough = best_first[support[best_first] >= 1]
            entities.choose(mention, antecedents[own_pairs][likely_enough].tolist())
        return entities.clusters()

    def split_antecedents(self, clusters: Sequence[Sequence[int]], threshold: float) -> list[tuple[int, int]]:
        """(plural, member) indexes of `clusters`, for the plurals with two or more members of over this probability.

        The probability of a member is the mean vote of the plural's mentions.
        """
        members_of = defaultdict(list)
        for (plural, member), votes in sorted(self._member_votes(clusters, _LEAST_VOTE * threshold).items()):
            if sum(votes.values()) / len(clusters[plural]) > threshold:
                members_of[plural].append(member)
        return [(plural, member) for plural, members in members_of.items() if len(members) > 1 for member in members]

    def _member_votes(self, clusters: Sequence[Sequence[int]], least: float) -> dict[tuple[int, int], dict[int, float]]:
        """Each mention of a plural votes with its likeliest candidate in a cluster that began earlier."""
        assert self.member_probabilities is not None
        cluster_of = {mention: number for number, mentions in enumerate(clusters) for mention in mentions}
        is_likely = self.member_probabilities > least
        pairs = self.candidates[:, is_likely].T.tolist()
        probabilities = self.member_probabilities[is_likely].tolist()

        votes: dict[tuple[int, int], dict[int, float]] = defaultdict(dict)
        for (anaphor, antecedent), probability in zip(pairs, probabilities, strict=True):
            if anaphor not in cluster_of or antecedent not in cluster_of:
                continue
            plural, member = cluster_of[anaphor], cluster_of[antecedent]
            if clusters[member][0] < clusters[plural][0]:
                own_votes = votes[plural, member]
                own_votes[anaphor] = max(probability, own_votes.get(anaphor, 0))
        return votes
