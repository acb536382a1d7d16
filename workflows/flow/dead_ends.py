"""Lead a recipe's edges around its dead ends, the steps that only throw something away."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from features.language.ingredients import have_same_head
from workflows.flow.edges import Edge, labels_of_links
from workflows.flow.references import References
from workflows.flow.sources import Source
from workflows.flow.waste import Waste

_STEPS_SEARCHED = 20
"""For one that names a food again."""


def around_dead_ends(edges: Sequence[Edge], references: References, sources: Sequence[Source]) -> list[Edge]:
    """No edge leaves a dead end. The food that came there to lose something goes on past it."""
    dish = len(references.in_step)
    labels = labels_of_links(references)
    with_food, with_waste = _entering_steps(sources, references)
    dead_ends = references.waste.dead_ends - with_food
    # A step that starts a path has food even if no ingredient was found in it, as with a protocol's sample.
    first_steps = {edge.source for edge in edges} - {edge.target for edge in edges}
    with_food |= first_steps - with_waste

    edges_from: defaultdict[int, list[Edge]] = defaultdict(list)
    for edge in edges:
        if edge.source not in dead_ends or edge.target not in dead_ends:
            edges_from[edge.source].append(edge)

    kept = []
    for step in sorted(set(range(dish)) - dead_ends):
        targets = {edge.target for edge in edges_from[step]}
        kept += edges_from[step]
        if step not in with_food:
            continue
        if targets and targets <= dead_ends:
            taker = _step_after(max(targets), step, edges_from, dead_ends, references)
            label = labels.get((step, taker))
            kept.append(Edge(step, taker, label or "", assumed=label is None and taker != dish))
            targets.add(taker)
        with_food |= targets
    kept.sort(key=lambda edge: (edge.target, edge.source))
    return [_without_waste_label(edge, references.waste) for edge in kept]


def _entering_steps(sources: Sequence[Source], references: References) -> tuple[set[int], set[int]]:
    """The steps that take in an ingredient of the dish, and those that take in one which is later thrown away."""
    with_food: set[int] = set()
    with_waste: set[int] = set()
    for source in sources:
        if source.discarded_in(references) is None:
            with_food |= source.entering_steps(references)
        else:
            with_waste |= source.entering_steps(references)
    return with_food, with_waste


def _step_after(
    dead_end: int, giver: int, edges_from: Mapping[int, Sequence[Edge]], dead_ends: set[int], references: References
) -> int:
    """Where the edges say that it leads, or else the next step that names the giver's food, or that has any."""
    if edges_from[dead_end]:
        return min(edge.target for edge in edges_from[dead_end])
    dish = len(references.in_step)
    later_steps = [step for step in range(dead_end + 1, dish) if edges_from[step] and step not in dead_ends]
    foods = _foods_of(giver, references)
    for step in later_steps[:_STEPS_SEARCHED]:
        if any(have_same_head(food, other) for food in foods for other in _foods_of(step, references)):
            return step
    return later_steps[0] if later_steps else dish


def _foods_of(step: int, references: References) -> list[str]:
    """The words of its mentions, and of those that they stand for."""
    own = references.handled(step)
    meant = [earlier for index in own for earlier in references.meant(index)]
    return [references.texts[index] for index in [*own, *meant] if references.is_spoken(index)]


def _without_waste_label(edge: Edge, waste: Waste) -> Edge:
    """It is the melon that goes to `remove the seeds` and on from there, so that edge is not called `the seeds`."""
    names_waste = any((discard.step, discard.name) == (edge.target, edge.label) for discard in waste.discards)
    return replace(edge, label="") if names_waste and edge.target not in waste.dead_ends else edge
