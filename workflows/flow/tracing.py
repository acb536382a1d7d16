"""Follow a recipe's ingredients along its links, and assume the edges without which some would not reach the dish."""

from collections import defaultdict

from features.language.ingredients import food_words
from storage.document import TITLE, Document
from storage.errors import PipelineError
from storage.lexicon import word_set
from storage.spelling import Spelling
from workflows.flow.graph import Edge, FlowGraph, Ingredient, State
from workflows.flow.references import References
from workflows.flow.sources import Source, find_sources

_ADDING = word_set("add cover deglaze drizzle fold garnish return season serve sprinkle stir throw top toss")


def flow_graph(document: Document) -> FlowGraph:
    """The flow graph of a recipe with links, predicted or gold."""
    if not isinstance(document, Document):
        raise PipelineError(f"A flow graph is made of one document, not of a {type(document).__name__}.")
    if document.clusters and not document.links:
        raise PipelineError(f"'{document.id}' has clusters, and a flow graph needs a recipe's links. Use text or csv.")
    references, spelling = References(document), Spelling(document)
    sources = find_sources(references)
    actions = tuple(spelling.phrase(step.start, step.end) for step in document.sentences)
    edges = _linked_edges(references)
    edges += _assumed_edges(references, sources, edges)
    histories = _histories(references, sources, edges, actions)
    found = (
        Ingredient(
            each.name,
            each.listed,
            tuple(sorted({*each.steps, *(references.steps[index] for index in each.mentions)})),
            tuple(each.mentions),
            tuple(histories[each]),
        )
        for each in sources
    )
    ordered = sorted(edges, key=lambda edge: (edge.target, edge.source))
    return FlowGraph(str(document.meta.get(TITLE) or document.id), tuple(found), actions, tuple(ordered))


def _linked_edges(references: References) -> list[Edge]:
    labels: defaultdict[tuple[int, int], dict[str, None]] = defaultdict(dict)
    for target in range(len(references.in_step)):
        for index in references.handled(target):
            for link in references.links[index]:
                if (source := references.steps[link.antecedent]) < target:
                    labels[source, target][references.texts[index] if references.is_spoken(index) else ""] = None
    return [Edge(*ends, ", ".join(filter(None, names))) for ends, names in labels.items()]


def _assumed_edges(references: References, sources: list[Source], linked: list[Edge]) -> list[Edge]:
    """What no link takes from a step goes on with its vessel, to its food's next mention, or to the next addition."""
    count, steps = len(references.in_step), references.steps
    taken, fed = {edge.source for edge in linked}, {edge.target for edge in linked}
    fresh = {steps[index] for each in sources for index in each.mentions}.union(*(each.steps for each in sources))
    next_use = _next_uses(references)
    edges, joining = [], [count] * (count + 1)
    for step in reversed(range(count)):
        joins = step in fed or _adds(references, step, is_fresh=step in fresh)
        joining[step] = step if joins else joining[step + 1]
    for step in (step for step in range(count) if step not in taken):
        has_food = step in fed or step in fresh
        uses = [next_use[index] for index in references.in_step[step] if index in next_use]
        vessels = [at for at in uses if references.is_tool(at)]
        chosen = min([at for at in uses if at not in vessels] or vessels, key=steps.__getitem__, default=None)
        if chosen is not None:
            edges.append(Edge(step, steps[chosen], references.texts[chosen], assumed=True))
        elif has_food:
            edges.append(Edge(step, joining[step + 1], assumed=joining[step + 1] < count))
        if has_food:
            fed.add(edges[-1].target)
    return edges


def _adds(references: References, step: int, *, is_fresh: bool) -> bool:
    """Whether a step without a link works on something that is there already."""
    document, sentence = references.document, references.document.sentences[step]
    first_words = {word.lower() for word in document.words[sentence.start : sentence.end][:2]}
    unnamed = any(not references.is_spoken(index) for index in references.in_step[step])
    new_vessel = any(
        references.is_tool(at) and references.texts[at].lower()[:2] in ("a ", "an") for at in references.in_step[step]
    )
    return (bool(first_words & _ADDING) and not new_vessel) or (
        not is_fresh and (unnamed or bool(references.handled(step)))
    )


def _next_uses(references: References) -> dict[int, int]:
    """For a vessel, the mention that links to it; for a food, the next that has `the` and the same words."""
    uses: dict[int, int] = {}
    latest: dict[tuple[str, ...], int] = {}
    for step, mentions in enumerate(references.in_step):
        for index in mentions:
            words = tuple(food_words(references.texts[index]))
            if references.is_tool(index):
                earlier = [link.antecedent for link in references.links[index]]
            else:
                is_definite = references.texts[index].lower().startswith("the ") and not references.links[index]
                earlier = [latest[words]] if words and is_definite and words in latest else []
                latest[words] = index
            uses |= {at: index for at in earlier if references.steps[at] < step and at not in uses}
    return uses


def _histories(
    references: References, sources: list[Source], edges: list[Edge], actions: tuple[str, ...]
) -> dict[Source, list[State]]:
    """A link takes its antecedent's ingredients. Those of a step that no link takes follow its first edge."""
    document = references.document
    holds: defaultdict[int, set[Source]] = defaultdict(set)
    arriving: defaultdict[int, set[Source]] = defaultdict(set)
    for source in sources:
        for index in source.mentions:
            holds[index].add(source)
        for step in source.steps:
            arriving[step].add(source)
    onward = {edge.source: edge.target for edge in sorted(edges, key=lambda edge: -edge.target)}
    takers: defaultdict[int, list[int]] = defaultdict(list)
    for step in range(len(actions)):
        for link in (link for index in references.handled(step) for link in references.links[index]):
            if references.steps[link.antecedent] < step:
                takers[references.steps[link.antecedent]].append(link.anaphor)
    histories: dict[Source, list[State]] = {source: [] for source in sources}
    for step, mentions in enumerate(references.in_step):
        present = arriving.pop(step, set()).union(*(holds[index] for index in mentions))
        for source in present:
            names = (references.texts[at] for at in mentions if source in holds[at] and references.is_spoken(at))
            histories[source].append(State(step, actions[step], next(names, None)))
        left = set(present)
        for index in takers[step]:
            for at in (x.antecedent for x in references.links[index] if references.steps[x.antecedent] == step):
                passed = present if document.mentions[at].kind == "step" else holds[at]
                holds[index] |= passed
                left -= passed
        if takers[step]:
            holds[takers[step][0]] |= left
        elif (target := onward.get(step, len(actions))) < len(actions):
            arriving[target] |= left
            for index in [at for at in references.handled(target) if not references.links[at] and not holds[at]][:1]:
                holds[index] |= left
    return histories
