"""The edges between a recipe's steps: those of its flow, or else those that its links suggest."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from storage.document import Document, Transfer
from workflows.flow.references import References
from workflows.flow.sources import Source, find_sources


@dataclass(frozen=True)
class Edge:
    """Step `target` takes something from step `source`, and calls it `label`. An `assumed` edge has no link."""

    source: int
    target: int
    label: str = ""
    assumed: bool = False


def find_edges(references: References, sources: Sequence[Source]) -> list[Edge]:
    """In the order of their targets. The dish counts as a step after the last."""
    dish = len(references.in_step)
    labels = labels_of_links(references)
    flow = references.document.flow or _assumed_flow(references, sources, labels)
    edges = set()
    for transfer in flow:
        if isinstance(transfer.to, int):
            label = labels.get((transfer.step, transfer.to))
            edges.add(Edge(transfer.step, transfer.to, label or "", assumed=label is None))
        elif transfer.to == "dish":
            edges.add(Edge(transfer.step, dish))
    return sorted(edges, key=lambda edge: (edge.target, edge.source))


def with_assumed_flow(document: Document) -> Document:
    """For a document that has links and no flow, add the one that they suggest."""
    if document.flow or not document.links:
        return document
    references = References(document)
    flow = _assumed_flow(references, find_sources(references), labels_of_links(references))
    return replace(document, flow=tuple(flow))


def labels_of_links(references: References) -> dict[tuple[int, int], str]:
    """For each earlier and later step that links join, the spoken anaphors of those links."""
    anaphors: defaultdict[tuple[int, int], list[int]] = defaultdict(list)
    for target in range(len(references.in_step)):
        for anaphor in references.handled(target):
            for link in references.links[anaphor]:
                source = references.steps[link.antecedent]
                if source < target:
                    anaphors[source, target].append(anaphor)

    labels = {}
    for steps, indexes in anaphors.items():
        names = [references.texts[index] for index in indexes if references.is_spoken(index)]
        labels[steps] = ", ".join(dict.fromkeys(names))
    return labels


def _assumed_flow(
    references: References, sources: Sequence[Source], linked: Mapping[tuple[int, int], str]
) -> list[Transfer]:
    """A result goes to the steps that link to it, or else to the next step that handles food."""
    givers = {giver for giver, _ in linked}
    with_food = givers | {step for step in range(len(references.in_step)) if references.handled(step)}
    for source in sources:
        with_food |= source.entering_steps(references)

    flow = [Transfer(giver, taker) for giver, taker in linked]
    in_order = sorted(with_food)
    flow += [Transfer(step, following) for step, following in pairwise(in_order) if step not in givers]
    if in_order:
        flow.append(Transfer(in_order[-1], "dish"))
    return flow
