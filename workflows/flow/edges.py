"""The edges between a recipe's steps: those that links give, and those assumed so that all food reaches the dish."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from features.language.ingredients import food_words
from storage.document import Document, Transfer
from storage.lexicon import word_set
from workflows.flow.references import References
from workflows.flow.sources import Source, find_sources

_ADDING = word_set("add cover deglaze drizzle fold garnish return season serve sprinkle stir throw top toss")
_NEW_VESSEL_STARTS = ("a ", "an ", "another ")


@dataclass(frozen=True)
class Edge:
    """Step `target` takes something from step `source`, and calls it `label`. An `assumed` edge has no link."""

    source: int
    target: int
    label: str = ""
    assumed: bool = False


def find_edges(references: References, sources: Sequence[Source]) -> list[Edge]:
    """In the order of their targets. The dish counts as a step after the last."""
    linked = _linked_edges(references)
    assumed = _assumed_edges(references, sources, linked)
    return sorted(linked + assumed, key=lambda edge: (edge.target, edge.source))


def with_assumed_flow(document: Document) -> Document:
    """For a document that has links and no flow, add the one that its flow graph shows."""
    if document.flow or not document.links:
        return document
    references = References(document)
    dish = len(document.sentences)
    edges = find_edges(references, find_sources(references))
    flow = [Transfer(edge.source, "dish" if edge.target == dish else edge.target) for edge in edges]
    return replace(document, flow=tuple(flow))


def _linked_edges(references: References) -> list[Edge]:
    """One edge for all the links between two steps, labelled with their spoken anaphors."""
    anaphors: defaultdict[tuple[int, int], list[int]] = defaultdict(list)
    for target in range(len(references.in_step)):
        for anaphor in references.handled(target):
            for link in references.links[anaphor]:
                source = references.steps[link.antecedent]
                if source < target:
                    anaphors[source, target].append(anaphor)

    edges = []
    for (source, target), indexes in anaphors.items():
        names = [references.texts[index] for index in indexes if references.is_spoken(index)]
        edges.append(Edge(source, target, ", ".join(dict.fromkeys(names))))
    return edges


def _assumed_edges(references: References, sources: Sequence[Source], linked: Sequence[Edge]) -> list[Edge]:
    """What no link takes from a step goes to its food's next mention, on with its vessel, or to the next addition."""
    dish = len(references.in_step)
    taken_from = {edge.source for edge in linked}
    fed = {edge.target for edge in linked}
    fresh = {step for source in sources for step in source.entering_steps(references)}
    next_uses = _next_uses(references)
    next_additions = _next_additions(references, fed, fresh)

    edges = []
    for step in range(dish):
        if step in taken_from:
            continue
        has_food = step in fed or step in fresh
        use = _first_later_use(references, step, next_uses)
        if use is not None:
            edge = Edge(step, references.steps[use], references.texts[use], assumed=True)
        elif has_food:
            target = next_additions[step]
            edge = Edge(step, target, assumed=target != dish)
        else:
            continue
        edges.append(edge)
        if has_food:
            fed.add(edge.target)
    return edges


def _first_later_use(references: References, step: int, next_uses: dict[int, int]) -> int | None:
    """The first later mention of one of a step's foods, or else of one of its vessels."""
    uses = [next_uses[index] for index in references.in_step[step] if index in next_uses]
    foods = [use for use in uses if not references.is_tool(use)]
    return min(foods or uses, key=lambda use: references.steps[use], default=None)


def _next_uses(references: References) -> dict[int, int]:
    """For a vessel, the mention that links to it; for a food, the next that has `the` and the same words."""
    next_uses: dict[int, int] = {}
    latest_mention: dict[tuple[str, ...], int] = {}
    for index in references.in_order:
        text, links = references.texts[index], references.links[index]
        if references.is_tool(index):
            earlier = [link.antecedent for link in links]
        else:
            food = tuple(food_words(text))
            is_known = bool(food) and food in latest_mention and text.lower().startswith("the ")
            earlier = [latest_mention[food]] if is_known and not links else []
            latest_mention[food] = index
        for mention in earlier:
            if references.steps[mention] < references.steps[index]:
                next_uses.setdefault(mention, index)
    return next_uses


def _next_additions(references: References, fed: set[int], fresh: set[int]) -> dict[int, int]:
    """For each step, the next that works on something which is there already, or else the dish."""
    next_additions = {}
    following = len(references.in_step)
    for step in reversed(range(len(references.in_step))):
        next_additions[step] = following
        if step in fed or _adds(references, step, is_fresh=step in fresh):
            following = step
    return next_additions


def _adds(references: References, step: int, *, is_fresh: bool) -> bool:
    """Whether a step without a link works on something that is there already. A fresh one has a new ingredient."""
    sentence = references.document.sentences[step]
    mentions = references.in_step[step]
    first_words = references.document.words[sentence.start : sentence.end][:2]
    has_adding_verb = any(word.lower() in _ADDING for word in first_words)
    tools = [references.texts[index].lower() for index in mentions if references.is_tool(index)]
    has_new_vessel = any(tool.startswith(_NEW_VESSEL_STARTS) for tool in tools)
    if has_adding_verb and not has_new_vessel:
        return True
    if is_fresh:
        return False
    has_unspoken = not all(references.is_spoken(index) for index in mentions)
    return has_unspoken or bool(references.handled(step))
