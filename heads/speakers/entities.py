"""The entities that decoding has made so far, which only grow in ways that the constraints allow."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Constraints:
    """What must hold of a document's mentions, which are known by their indexes."""

    together: Sequence[Sequence[int]] = ()
    """The mentions of each group are one entity. Only the first of them chooses an antecedent."""
    apart: Sequence[Sequence[int]] = ()
    """No two mentions of a group are one entity."""
    antecedents: Mapping[int, Set[int]] = field(default_factory=dict)
    """For some mentions, the only antecedents that they may choose."""


class Entities:
    """A partition of the mentions. At first each stands alone, except for those that must be together."""

    def __init__(self, count: int, constraints: Constraints) -> None:
        self.of_mention = np.arange(count)
        """[mentions]: the entity of each, which is known by one of its mentions."""
        self._members = {mention: [mention] for mention in range(count)}
        self._apart_groups: dict[int, set[int]] = {mention: set() for mention in range(count)}
        for number, group in enumerate(constraints.apart):
            for mention in group:
                self._apart_groups[mention].add(number)
        self._antecedents = constraints.antecedents
        self._followers = {mention for group in constraints.together for mention in group[1:]}
        for group in constraints.together:
            for mention in group[1:]:
                self._join(group[0], mention)

    def choose(self, mention: int, antecedents: Iterable[int]) -> None:
        """Join the mention's entity with that of the first of these antecedents that the constraints allow."""
        if mention in self._followers:
            return
        if mention in self._antecedents:
            antecedents = [antecedent for antecedent in antecedents if antecedent in self._antecedents[mention]]
        own = self.of_mention[mention]
        for antecedent in antecedents:
            other = self.of_mention[antecedent]
            if other != own and self._apart_groups[own].isdisjoint(self._apart_groups[other]):
                self._join(mention, antecedent)
                return

    def clusters(self) -> list[list[int]]:
        """The mentions of each entity, in the order of their first mentions."""
        return sorted(sorted(members) for members in self._members.values())

    def _join(self, mention: int, other: int) -> None:
        """Make one entity of those of two mentions. The smaller is moved, so that long documents stay cheap."""
        both = {int(self.of_mention[mention]), int(self.of_mention[other])}
        if len(both) == 1:
            return
        smaller, larger = sorted(both, key=lambda entity: len(self._members[entity]))
        self.of_mention[self._members[smaller]] = larger
        self._members[larger] += self._members.pop(smaller)
        self._apart_groups[larger] |= self._apart_groups.pop(smaller)
