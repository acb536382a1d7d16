"""A recipe's flow: its ingredients go through its actions to the dish."""

from dataclasses import dataclass
from itertools import islice

from storage.document import TITLE, Document
from storage.errors import PipelineError
from storage.spelling import Spelling
from workflows.flow.edges import Edge, find_edges
from workflows.flow.histories import Histories, State
from workflows.flow.references import References
from workflows.flow.sources import find_sources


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


@dataclass(frozen=True)
class Flow:
    """`actions` has the text of each step. An edge to `len(actions)` ends at the `dish`."""

    dish: str
    ingredients: tuple[Ingredient, ...]
    actions: tuple[str, ...]
    edges: tuple[Edge, ...]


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
    edges = find_edges(references, sources)
    histories = Histories(references, sources, edges, actions)

    ingredients = []
    for source in sources:
        ingredient = Ingredient(
            name=source.name,
            listed=source.listed,
            steps=tuple(sorted(source.entering_steps(references))),
            mentions=tuple(source.mentions),
            history=tuple(islice(histories.of(source), longest_history)),
        )
        ingredients.append(ingredient)
    return Flow(title_of(document), tuple(ingredients), actions, tuple(edges))


def title_of(document: Document) -> str:
    return str(document.meta.get(TITLE) or document.id)
