"""A flow graph in Graphviz's language."""

import textwrap

from storage.spelling import one_line
from workflows.flow.graph import FlowGraph

_LINE_CHARACTERS, _MOST_CHARACTERS = 36, 1000


def to_dot(graph: FlowGraph) -> str:
    def node(step: int) -> str:
        return f"step{step + 1}" if step < len(graph.actions) else "dish"

    lines = ['node [shape=box, style="rounded,filled", fillcolor="#eef0f3", fontname="sans-serif"]']
    lines += ['edge [fontname="sans-serif", fontsize=11]']
    for number, each in enumerate(graph.ingredients, 1):
        lines += [f'ingredient{number} [label={_quoted(each.name)}, fillcolor="#ccefe3"]']
    lines += [f"{node(step)} [label={_quoted(f'{step + 1}. {action}')}]" for step, action in enumerate(graph.actions)]
    lines += [f'dish [label={_quoted(graph.dish)}, fillcolor="#fce6b8"]']
    for number, each in enumerate(graph.ingredients, 1):
        lines += [f"ingredient{number} -> {node(step)}" for step in each.steps]
    for edge in graph.edges:
        style = "dashed" if edge.assumed else "solid"
        lines += [f"{node(edge.source)} -> {node(edge.target)} [label={_quoted(edge.label)}, style={style}]"]
    return "digraph recipe {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def _quoted(text: str) -> str:
    """Graphviz reads backslashes and HTML entities in a label, and refuses a very long one."""
    shown = one_line(text if len(text) <= _MOST_CHARACTERS else text[:_MOST_CHARACTERS] + "…")
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(line.translate(escapes) for line in textwrap.wrap(shown, _LINE_CHARACTERS)) + '"'
