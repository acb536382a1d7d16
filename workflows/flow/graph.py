"""A recipe's flow: its ingredients go through its actions to the dish."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

from features.language.genres import is_cooking
from storage.document import TITLE, Document
from storage.errors import PipelineError
from storage.spelling import Spelling
from workflows.flow.edges import Edge, find_edges
from workflows.flow.histories import Histories, State
from workflows.flow.references import References
from workflows.flow.sources import Source, find_sources
from workflows.flow.waste import Discard, Waste


@dataclass(frozen=True)
class Ingredient:
    """`name` is its line of the ingredient list if it is `listed`, and else its first mention.

    `steps` are those that take it fresh, and `mentions` indexes the document's. `history` has every step that handles
    it, alone or in a mixture.
    """

    name: str
    listed: bool
    steps: tuple[int, ...]
    mentions: tuple[int, ...]
    history: tuple[State, ...]
    subheading: str = ""
    """The one under which the list has it, such as `Crust`."""

    @property
    def label(self) -> str:
        return f"{self.name} ({self.subheading})" if self.subheading else self.name


@dataclass(frozen=True)
class Flow:
    """`actions` has the text of each step. An edge to `len(actions)` ends at the `dish`. Talk is not counted."""

    dish: str
    ingredients: tuple[Ingredient, ...]
    actions: tuple[str, ...]
    edges: tuple[Edge, ...]
    discards: tuple[Discard, ...] = ()


def trace_flow(document: Document, *, longest_history: int | None) -> Flow:
    """The flow of a recipe with links, predicted or gold.

    Whole histories grow with the ingredients times the steps, so a caller asks only for as many steps as it shows.
    """
    if document.clusters and not document.links:
        raise PipelineError(f"'{document.id}' has clusters, and a flow graph needs a recipe's links. Use text or csv.")
    spelling = Spelling(document)
    actions = tuple(spelling.phrase(step.start, step.end) for step in document.sentences)
    references = References(document)
    sources = find_sources(references)
    edges = _around_dead_ends(find_edges(references, sources), references, sources)
    edges = [_without_waste_label(edge, references.waste) for edge in edges]
    histories = Histories(references, sources, edges, actions)
    if not is_cooking(document):  # Its things pass from step to step, but only its own list makes them ingredients.
        sources = [source for source in sources if source.listed]

    ingredients = []
    for source in sources:
        ingredient = Ingredient(
            name=source.name,
            listed=source.listed,
            steps=tuple(sorted(source.entering_steps(references))),
            mentions=tuple(source.mentions),
            history=tuple(islice(histories.of(source), longest_history)),
            subheading=source.subheading,
        )
        ingredients.append(ingredient)
    flow = Flow(title_of(document), tuple(ingredients), actions, tuple(edges), tuple(references.waste.discards))
    return _only_steps(flow, list(document.step_numbers))


def _only_steps(flow: Flow, sentences: Sequence[int]) -> Flow:
    """A flow over all of a document's sentences, as one over these alone."""
    dish = len(flow.actions)
    steps = {sentence: step for step, sentence in enumerate([*sentences, dish])}
    ingredients = []
    for ingredient in flow.ingredients:
        entering = tuple(steps[sentence] for sentence in ingredient.steps if sentence in steps)
        history = tuple(replace(state, step=steps[state.step]) for state in ingredient.history if state.step in steps)
        ingredients.append(replace(ingredient, steps=entering, history=history))
    edges = [edge for edge in flow.edges if edge.source in steps and edge.target in steps]
    return Flow(
        flow.dish,
        tuple(ingredients),
        tuple(flow.actions[sentence] for sentence in sentences),
        tuple(replace(edge, source=steps[edge.source], target=steps[edge.target]) for edge in edges),
        tuple(replace(discard, step=steps[discard.step]) for discard in flow.discards),
    )


def _around_dead_ends(edges: Sequence[Edge], references: References, sources: Sequence[Source]) -> list[Edge]:
    """No edge leaves a step that only throws something away. The food that came there to lose it goes on past it."""
    dish = len(references.in_step)
    kept_sources = [source for source in sources if source.discarded_in(references) is None]
    with_food = {step for source in kept_sources for step in source.entering_steps(references)}
    dead_ends = references.waste.dead_ends - with_food
    edges_from: defaultdict[int, list[Edge]] = defaultdict(list)
    for edge in edges:
        edges_from[edge.source].append(edge)

    def next_live_step(dead_end: int) -> int:
        """Where the edges said that it led, or else the next step that passes anything on."""
        said = [edge.target for edge in edges_from[dead_end] if edge.target not in dead_ends]
        later = (step for step in range(dead_end + 1, dish) if edges_from[step] and step not in dead_ends)
        return min(said) if said else next(later, dish)

    kept = []
    for step in sorted(set(range(dish)) - dead_ends):
        own = edges_from[step]
        targets = {edge.target for edge in own}
        if step in with_food and targets and targets <= dead_ends:
            target = next_live_step(max(targets))
            own = [*own, Edge(step, target, assumed=target != dish)]
        if step in with_food:
            with_food.update(edge.target for edge in own)
        kept += own
    return sorted(kept, key=lambda edge: (edge.target, edge.source))


def _without_waste_label(edge: Edge, waste: Waste) -> Edge:
    """It is the melon that goes to `remove the seeds` and on from there, so that edge is not called `the seeds`."""
    names_waste = any((discard.step, discard.name) == (edge.target, edge.label) for discard in waste.discards)
    return replace(edge, label="") if names_waste and edge.target not in waste.dead_ends else edge


def title_of(document: Document) -> str:
    return str(document.meta.get(TITLE) or document.id)
