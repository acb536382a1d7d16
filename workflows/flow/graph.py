"""A recipe's flow: its ingredients go through its actions to the dish."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

from features.language.genres import is_cooking
from storage.document import TITLE, Document
from storage.errors import PipelineError
from storage.spelling import Spelling
from workflows.flow.dead_ends import around_dead_ends
from workflows.flow.edges import Edge, find_edges
from workflows.flow.histories import Histories, State
from workflows.flow.references import References
from workflows.flow.sources import find_sources
from workflows.flow.waste import Discard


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
    edges = around_dead_ends(find_edges(references, sources), references, sources)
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


def title_of(document: Document) -> str:
    return str(document.meta.get(TITLE) or document.id)
