"""The English recipe flow graph corpus (Yamakata, Mori and Carroll, 2020), in the columns of CoNLL-U.

A block of rows is a whole recipe. Of its graph we keep the actions, and the edges by which food flows between them.
"""

import re
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass

from storage.formats.columns.blocks import Block, first_row, read_blocks
from storage.formats.passage import Passage, RawText
from storage.formats.reader import Reader
from storage.formats.textfile import TextFile

_COLUMNS = 9
_ACTION_TAG = "B-Ac"
_BASE_FORM = "VV0"
_FOOD_EDGES = frozenset(("t", "d", "a", "f-eq", "f-part-of", "f-set", "f-comp"))
"""The other labels join tools, or say how or until when something is done."""
_ACTION_ROW = re.compile(r"^ *\d+(?:[ \t]+\S+){3}[ \t]+B-Ac[ \t]+\S+[ \t]+\d+[ \t]", re.M)
_FURTHER_EDGE = re.compile(r"""\(\s*(\d+)\s*,\s*['"]([^'"]*)['"]\s*\)""")
_NO_SPACE_BEFORE = frozenset(".,;:!?)")


@dataclass(frozen=True)
class _Node:
    """A row. `flows_into` holds the numbers of the rows to which its food goes."""

    word: str
    is_action: bool
    flows_into: tuple[int, ...]


class FlowGraphReader(Reader):
    """Gives the raw text, so that a recipe is cut into steps as a user's would be."""

    name = "flow-graphs"

    def recognises(self, start: str) -> bool:
        return len(first_row(start)) >= _COLUMNS and bool(_ACTION_ROW.search(start))

    def read(self, file: TextFile) -> Iterator[RawText]:
        for number, block in enumerate(read_blocks(file, _COLUMNS), start=1):
            nodes = _nodes(file, block)
            text, starts = _spelled(nodes)
            actions = {row for row, node in nodes.items() if node.is_action}
            successors = {}
            for action in actions:
                successors[starts[action]] = [starts[row] for row in _next_actions(action, nodes, actions)]
            yield RawText(
                id=f"{file.stem}-{number}",
                text=text,
                passages=[Passage(text)],
                kind="recipe",
                line=block.first_line,
                actions=successors,
            )


def _nodes(file: TextFile, block: Block) -> dict[int, _Node]:
    """By their numbers, from 1."""
    numbers = {str(number): number for number in range(1, len(block.rows) + 1)}
    nodes = {}
    for number, (line, row) in enumerate(block.rows, start=1):
        written_number, word, _, part_of_speech, tag, _, head, label, further = row[:_COLUMNS]
        if numbers.get(written_number) != number:
            raise file.error(line, f"word {number} of this recipe is numbered {written_number}. Correct it.")
        further_edges = _FURTHER_EDGE.findall(" ".join([further, *row[_COLUMNS:]]))
        flows_into = []
        for target, edge_label in [(head, label), *further_edges]:
            if edge_label not in _FOOD_EDGES:
                continue
            if target in numbers:
                flows_into.append(numbers[target])
            else:
                file.fault(line, f"an edge leads to '{target}', which is no word of this recipe, and is left out")
        is_action = tag == _ACTION_TAG and not _is_participle(word, part_of_speech)
        nodes[number] = _Node(word, is_action, tuple(flows_into))
    return nodes


def _is_participle(word: str, part_of_speech: str) -> bool:
    """As `grated` and `stirring`, but not `bring`. The corpus's own tagger often takes `set` or `cut` for one."""
    return word.lower().endswith(("ed", "ing")) and part_of_speech != _BASE_FORM


def _spelled(nodes: Mapping[int, _Node]) -> tuple[str, dict[int, int]]:
    """The text as it would be written, and where each node's word starts in it."""
    pieces: list[str] = []
    starts = {}
    length = 0
    for number, node in nodes.items():
        is_attached = not pieces or pieces[-1].endswith("(") or node.word in _NO_SPACE_BEFORE
        space = "" if is_attached else " "
        starts[number] = length + len(space)
        pieces.append(space + node.word)
        length += len(pieces[-1])
    return "".join(pieces), starts


def _next_actions(action: int, nodes: Mapping[int, _Node], actions: Set[int]) -> Sequence[int]:
    """Those that its food reaches through other nodes alone."""
    reached = set()
    waiting = list(nodes[action].flows_into)
    while waiting:
        node = waiting.pop()
        if node not in reached and node not in actions:
            waiting += nodes[node].flows_into
        reached.add(node)
    return sorted((reached & actions) - {action})
