"""Scores for a recipe's flow: the edges between its gold actions, however the prediction cut it into steps."""

from itertools import pairwise

from heads.metrics.counts import Counts, match
from storage.action_graph import verb_edges, verbs_of
from storage.document import Document

FLOW_METRICS = {"action_edges": "action edges", "far_edges": "far edges", "chain_edges": "action edges of a chain"}
"""The title of each. A far edge does not go to the next action, and a chain joins each action to the next."""


def has_flow(document: Document) -> bool:
    return bool(document.flow or document.actions)


def has_flow_alone(document: Document) -> bool:
    """Whether its flow is labelled, and its mentions and links are not."""
    return has_flow(document) and not document.links and all(mention.kind == "step" for mention in document.mentions)


def count_flow(gold: Document, predicted: Document) -> dict[str, Counts]:
    """A gold document whose flow is not labelled counts for nothing."""
    if not has_flow(gold):
        return dict.fromkeys(FLOW_METRICS, Counts())
    verbs = verbs_of(gold)
    chain = set(pairwise(verbs))
    gold_edges = verb_edges(gold, verbs)
    predicted_edges = verb_edges(predicted, verbs) if has_flow(predicted) else set()
    return {
        "action_edges": match(gold_edges, predicted_edges),
        "far_edges": match(gold_edges - chain, predicted_edges - chain),
        "chain_edges": match(gold_edges, chain),
    }
