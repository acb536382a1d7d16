"""The public flow graph, which can draw itself, and its text in Graphviz's language."""

import textwrap

from pipeline.render.views.svg import to_svg
from storage.document import Document
from storage.errors import PipelineError
from storage.spelling import one_line
from workflows.flow.graph import Flow, trace_flow

_LINE_CHARACTERS = 36
_MOST_CHARACTERS = 1000
_DOT_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


class FlowGraph(Flow):
    """A recipe's ingredients, which go through its actions to the dish. It shows itself in a notebook.

    `dish` is the recipe's title, or else its id. `actions` has the text of each step, and steps count from 0.

    Each of the `ingredients` has a `name`, whether it is `listed` in the ingredient list and under which `subheading`,
    the `steps` that take it fresh, their `mentions`, and a `history`. For each step that handles it, that has the
    `step`, its `action`, what the ingredient is `called` there or which `part` of it is named, whether it is
    `uncertain` that it gets there, and whether it is `discarded` there.

    Each of the `edges` has a `source` and a `target` step, a `label`, and whether it is `assumed`, which means that
    no link gives it. The dish is step `len(actions)`. The edges are those of the document's `flow`, if it has one.

    Each of the `discards` has the `step` in which it leaves the recipe, a `name` unless the step gives none, and
    whether it is `saved` for another use.
    """

    def to_dot(self) -> str:
        """The graph in Graphviz's language."""
        return to_dot(self)

    def to_svg(self) -> str:
        """The graph as the text of an SVG file. Drawing it needs no Graphviz."""
        return to_svg(self)

    _repr_svg_ = to_svg


def flow_graph(document: Document) -> FlowGraph:
    """The flow graph of a recipe with links, predicted or gold."""
    if not isinstance(document, Document):
        raise PipelineError(f"A flow graph is made of one document, not of a {type(document).__name__}.")
    flow = trace_flow(document, longest_history=None)
    return FlowGraph(flow.dish, flow.ingredients, flow.actions, flow.edges, flow.discards)


def to_dot(flow: Flow) -> str:
    def node(step: int) -> str:
        return f"step{step + 1}" if step < len(flow.actions) else "dish"

    lines = [
        'node [shape=box, style="rounded,filled", fillcolor="#eef0f3", fontname="sans-serif"]',
        'edge [fontname="sans-serif", fontsize=11]',
    ]
    for number, ingredient in enumerate(flow.ingredients, 1):
        lines.append(f'ingredient{number} [label={_quoted(ingredient.label)}, fillcolor="#ccefe3"]')
    for step, action in enumerate(flow.actions):
        label = _quoted(f"{step + 1}. {action}")
        lines.append(f"{node(step)} [label={label}]")
    lines.append(f'dish [label={_quoted(flow.dish)}, fillcolor="#fce6b8"]')

    for number, ingredient in enumerate(flow.ingredients, 1):
        lines += [f"ingredient{number} -> {node(step)}" for step in ingredient.steps]
    for edge in flow.edges:
        style = "dashed" if edge.assumed else "solid"
        lines.append(f"{node(edge.source)} -> {node(edge.target)} [label={_quoted(edge.label)}, style={style}]")
    for number, discard in enumerate(flow.discards, 1):
        lines.append(f'discard{number} [label={_quoted(discard.label)}, fillcolor="#fbe3e0"]')
        lines.append(f"{node(discard.step)} -> discard{number}")
    return "digraph recipe {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def _quoted(text: str) -> str:
    """Graphviz reads backslashes and HTML entities in a label, and refuses a very long one."""
    if len(text) > _MOST_CHARACTERS:
        text = text[:_MOST_CHARACTERS] + "…"
    lines = [line.translate(_DOT_ESCAPES) for line in textwrap.wrap(one_line(text), _LINE_CHARACTERS)]
    return '"' + "\\n".join(lines) + '"'
