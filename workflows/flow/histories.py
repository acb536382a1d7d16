"""Follow one ingredient through a recipe, from mention to mention.

A link takes along the ingredients that its antecedent holds, and a link to a whole step takes all of that step's.
What no link takes goes with the step's first link, or along its first edge if it has no link.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from storage.document import Link
from workflows.flow.edges import Edge
from workflows.flow.references import References
from workflows.flow.sources import Source


@dataclass(frozen=True)
class State:
    """An ingredient in a step, counted from 0: what the step calls it or the mixture that holds it, if anything."""

    step: int
    action: str
    called: str | None


class Histories:
    def __init__(
        self, references: References, sources: Sequence[Source], edges: Sequence[Edge], actions: Sequence[str]
    ) -> None:
        self._references = references
        self._actions = actions

        self._links_to: defaultdict[int, list[Link]] = defaultdict(list)
        """For each step, the links by which later steps take food from it."""
        for step in range(len(actions)):
            for anaphor in references.handled(step):
                for link in references.links[anaphor]:
                    if references.steps[link.antecedent] < step:
                        self._links_to[references.steps[link.antecedent]].append(link)

        self._onward: dict[int, int] = {}
        """For each step that no link takes from, the step to which its edge leads, unless that is the dish."""
        for edge in edges:
            if not self._links_to[edge.source] and edge.target < len(actions):
                self._onward[edge.source] = edge.target

        self._receivers = self._find_receivers(sources)

    def of(self, source: Source) -> Iterator[State]:
        """The steps that handle an ingredient, alone or in a mixture."""
        references = self._references
        ahead: dict[int, set[int]] = defaultdict(set)  # The steps still to visit, and the mentions that hold it there.
        for step in source.steps:
            ahead[step] = set()
        for mention in source.mentions:
            ahead[references.steps[mention]].add(mention)

        while ahead:
            step = min(ahead)
            holders = ahead.pop(step)
            spoken = [index for index in references.in_step[step] if index in holders and references.is_spoken(index)]
            yield State(step, self._actions[step], references.texts[spoken[0]] if spoken else None)

            for anaphor in self._takers(step, holders):
                ahead[references.steps[anaphor]].add(anaphor)
            if step in self._onward:
                next_step = self._onward[step]
                ahead.setdefault(next_step, set())  # It is visited even if no mention there receives the food.
                if step in self._receivers:
                    ahead[next_step].add(self._receivers[step])

    def _takers(self, step: int, holders: set[int]) -> list[int]:
        """The anaphors that take from a step an ingredient which these mentions hold."""
        mentions = self._references.document.mentions
        links = self._links_to[step]
        taking = [link for link in links if link.antecedent in holders or mentions[link.antecedent].kind == "step"]
        if not taking:
            taking = links[:1]  # What no link takes goes with the first.
        return [link.anaphor for link in taking]

    def _find_receivers(self, sources: Sequence[Source]) -> dict[int, int]:
        """For food that goes onward without a link, the first mention there that has no link and no food of its own."""
        references = self._references
        holders = {mention for source in sources for mention in source.mentions}
        with_food = {step for source in sources for step in source.steps}
        receivers = {}
        for step, mentions in enumerate(references.in_step):
            if step not in with_food and holders.isdisjoint(mentions):
                continue
            holders.update(self._takers(step, holders))
            if step in self._onward:
                target = self._onward[step]
                with_food.add(target)
                unlinked = [index for index in references.handled(target) if not references.links[index]]
                free = [index for index in unlinked if index not in holders]
                if free:
                    receivers[step] = free[0]
                    holders.add(free[0])
        return receivers
