"""Between a graph of single verbs, as a corpus gives it, and the flow between steps, which may hold several or none."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from storage.document import Action, Document, Transfer

VerbEdge = tuple[int, int]
"""The indexes of two words: food flows from the action of the first to that of the second."""


def with_actions(document: Document, successors: Mapping[int, Sequence[int]]) -> Document:
    """Add gold actions, each known by where it starts in the document's text, and the flow that they give the steps."""
    word_starts = [start for start, _ in document.offsets]
    places = sorted(successors)
    indexes = {place: index for index, place in enumerate(places)}
    actions = []
    for place in places:
        word = max(bisect_right(word_starts, place) - 1, 0)
        actions.append(Action(word, tuple(indexes[successor] for successor in successors[place])))
    return replace(document, actions=tuple(actions), flow=_flow_of(document, actions))


def _flow_of(document: Document, actions: Sequence[Action]) -> tuple[Transfer, ...]:
    steps = [document.sentence_index(action.word) for action in actions]
    pairs: set[tuple[int, int]] = set()
    for action, step in zip(actions, steps, strict=True):
        pairs.update((step, steps[successor]) for successor in action.successors if steps[successor] > step)
    flow = [Transfer(step, later) for step, later in sorted(pairs)]
    if flow:
        last_to_take_food = max(later for _, later in pairs)
        flow.append(Transfer(last_to_take_food, "dish"))
    return tuple(flow)


def verbs_of(document: Document) -> list[int]:
    """The word of each action, in order. Where the flow alone is given, every step is one action."""
    if document.actions:
        return sorted({action.word for action in document.actions})
    return [sentence.start for sentence in document.sentences]


def verb_edges(document: Document, verbs: Sequence[int]) -> set[VerbEdge]:
    """The edges of its actions if it has some, and else those that its flow gives these `verbs`.

    A step stands for the verbs in it, in their order. A step with none is passed through.
    """
    if document.actions:
        actions = document.actions
        return {(action.word, actions[successor].word) for action in actions for successor in action.successors}

    verbs_in_step = defaultdict(list)
    for verb in verbs:
        verbs_in_step[document.sentence_index(verb)].append(verb)
    later_steps = defaultdict(list)
    for transfer in document.flow:
        if isinstance(transfer.to, int):
            later_steps[transfer.step].append(transfer.to)

    edges: set[VerbEdge] = set()
    entries: dict[int, set[int]] = {}  # for each step, the verbs that first take what is given to it
    for step in reversed(range(len(document.sentences))):
        takers = {verb for later in later_steps[step] for verb in entries[later]}
        own = verbs_in_step[step]
        if own:
            edges.update(pairwise(own))
            edges.update((own[-1], taker) for taker in takers)
        entries[step] = {own[0]} if own else takers
    return edges
