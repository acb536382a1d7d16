"""From antecedent scores to clusters."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor


@dataclass(frozen=True)
class Ranking:
    """The `scores` of [2, pairs] `candidates`, sorted by anaphor, among `count` mentions.

    `member_chances` are the probabilities that the anaphor is a plural which includes the candidate.
    """

    count: int
    candidates: Tensor
    scores: Tensor
    member_chances: Tensor | None = None

    def clusters(self, *, threshold: float, by_cluster: bool) -> list[list[int]]:
        """Read left to right: a mention joins its best antecedent if that scores over `threshold`, or stands alone.

        With `by_cluster`, the antecedents of one cluster pool their probability first, as they do in the loss.
        """
        anaphors, antecedents = self.candidates.numpy()
        odds = np.exp(np.minimum(self.scores.double().numpy() - threshold, 600))
        bounds = np.searchsorted(anaphors, np.arange(self.count + 1))
        first_members = np.arange(self.count)
        for mention in np.unique(anaphors):
            mine = slice(bounds[mention], bounds[mention + 1])
            choices, support = first_members[antecedents[mine]], odds[mine]
            if by_cluster:
                support = (choices[:, None] == choices) @ support
            best = support.argmax()
            if support[best] > 1:
                first_members[mention] = choices[best]
        clusters: dict[int, list[int]] = {}
        for member, first in enumerate(first_members.tolist()):
            clusters.setdefault(first, []).append(member)
        return list(clusters.values())
