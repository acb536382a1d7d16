"""Follow one ingredient through a recipe, along the edges of its flow graph.

A link takes along the ingredients that its antecedent holds, and a link to a whole step takes all of that step's.
An edge without a link takes everything. What nothing takes goes along the step's first edge.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from storage.document import Link
from workflows.flow.edges import Edge
from workflows.flow.paths import Paths
from workflows.flow.references import References
from workflows.flow.sources import Source

_SURE_LINK = 0.5
_SURE_TRANSFER = 0.8
"""The probabilities from which a link or a transfer counts as sure. Links are rarely given much more."""


@dataclass(frozen=True)
class State:
    """An ingredient in a step, counted from 0: what the step calls it or the mixture that holds it, if anything."""

    step: int
    action: str
    called: str | None
    part: str | None = None
    """What the step calls a part of it, if it names only that."""
    uncertain: bool = False
    """Whether only a guess, an assumed edge or a doubtful link brings it here."""
    discarded: bool = False
    """Whether all of it leaves the recipe here."""


@dataclass
class _Visit:
    """How an ingredient reaches a step: the mentions that hold it there, and whether any way to it is sure."""

    holders: set[int] = field(default_factory=set)
    is_sure: bool = False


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

        self._edges_from: defaultdict[int, list[Edge]] = defaultdict(list)
        for edge in edges:
            if edge.target < len(actions):
                self._edges_from[edge.source].append(edge)

        flow = references.document.flow
        self._sure_transfers = {(move.step, move.to) for move in flow if _is_sure(move.probability, _SURE_TRANSFER)}
        self._receivers = self._find_receivers(sources, edges)

    def of(self, source: Source) -> Iterator[State]:
        """The steps that handle an ingredient, alone or in a mixture."""
        references = self._references
        last_step = source.discarded_in(references)
        ahead = {step: _Visit() for step in source.steps}
        for mention in source.mentions:
            ahead.setdefault(references.steps[mention], _Visit(is_sure=True)).holders.add(mention)
        if last_step is not None:
            ahead.setdefault(last_step, _Visit(is_sure=True))
        takers: defaultdict[int, set[int]] = defaultdict(set)  # For each later step, its anaphors that take the food.

        while ahead:
            step = min(ahead)
            visit = ahead.pop(step)
            visit.holders |= takers.pop(step, set())
            visit.holders |= self._anaphors_within(step, visit.holders)
            yield self._state(step, visit, source, is_last=step == last_step)
            if step == last_step:
                return

            taking = self._taking_links(step, visit.holders)
            for link in taking:
                takers[references.steps[link.anaphor]].add(link.anaphor)
            surely_taking = {
                references.steps[link.anaphor] for link in taking if _is_sure(link.probability, _SURE_LINK)
            }
            for edge in self._onward_edges(step, taking):
                following = ahead.setdefault(edge.target, _Visit())
                is_sure = edge.target in surely_taking or (step, edge.target) in self._sure_transfers
                following.is_sure |= visit.is_sure and is_sure
                if (step, edge.target) in self._receivers:
                    following.holders.add(self._receivers[step, edge.target])

    def _state(self, step: int, visit: _Visit, source: Source, *, is_last: bool) -> State:
        references = self._references
        spoken = [index for index in references.in_step[step] if index in visit.holders and references.is_spoken(index)]
        wholes = [index for index in spoken if index in source.mentions or not references.is_part(index)]
        visit.is_sure |= is_last or any(source.is_named_by(references.texts[index]) for index in wholes)
        return State(
            step,
            self._actions[step],
            called=references.texts[wholes[0]] if wholes else None,
            part=references.texts[spoken[0]] if spoken and not wholes and not is_last else None,
            uncertain=not visit.is_sure,
            discarded=is_last,
        )

    def _anaphors_within(self, step: int, holders: set[int]) -> set[int]:
        """The mentions of a step that refer to these in the same step, as `them` does in `take the leeks, cut them`."""
        found: set[int] = set()
        for index in self._references.in_step[step]:
            if any(link.antecedent in holders or link.antecedent in found for link in self._references.links[index]):
                found.add(index)
        return found

    def _taking_links(self, step: int, holders: set[int]) -> list[Link]:
        """The links that take from a step an ingredient which these mentions hold."""
        mentions = self._references.document.mentions
        links = self._links_to[step]
        return [link for link in links if link.antecedent in holders or mentions[link.antecedent].kind == "step"]

    def _onward_edges(self, step: int, taking: Sequence[Link]) -> list[Edge]:
        """A step that only throws something away is reached by a link, and is never the only way on."""
        dead_ends = self._references.waste.dead_ends
        linked_steps = {self._references.steps[link.anaphor] for link in taking}
        live = [edge for edge in self._edges_from[step] if edge.target not in dead_ends]
        onward = [edge for edge in live if edge.assumed or edge.target in linked_steps] or live[:1]
        return onward + [edge for edge in self._edges_from[step] if edge.target in dead_ends & linked_steps]

    def _find_receivers(self, sources: Sequence[Source], edges: Sequence[Edge]) -> dict[tuple[int, int], int]:
        """For an assumed edge, the first mention at its end that has no link or food of its own, and fits its food."""
        references = self._references
        paths = Paths(references.document, [(edge.source, edge.target) for edge in edges])
        taken = {mention for source in sources for mention in source.mentions} | references.waste.named
        receivers = {}
        assumed_edges = [edge for edge in edges if edge.assumed]
        for edge in assumed_edges:
            for index in references.handled(edge.target):
                is_free = not (references.links[index] or index in taken or references.is_part(index))
                if is_free and not paths.lacks_namesake(edge.source, references.texts[index], edge.target):
                    receivers[edge.source, edge.target] = index
                    taken.add(index)
                    break
        return receivers


def _is_sure(probability: float | None, least: float) -> bool:
    """People's labels have no probability."""
    return probability is None or probability >= least
