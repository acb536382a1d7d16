"""Part credit for split antecedents, as the Universal Anaphora scorer gives it.

A split antecedent is a set of clusters, so a gold and a predicted one can be compared by the very metric that is being
computed. They are then paired one to one by that F1, and each pair counts as that fraction of a shared mention.
"""

from collections import defaultdict
from collections.abc import Mapping
from itertools import product

from heads.metrics.counts import Counts
from heads.metrics.entities import Entities
from heads.metrics.matching import Pair, best_matching
from heads.metrics.overlap import Metric, Overlap

_FULL_CREDIT = Counts(1, 1, 1, 1)


def compare_plurals(gold: Entities, predicted: Entities, shared: Mapping[Pair, int]) -> dict[Pair, Overlap]:
    """The overlap of the members of each gold and each predicted plural, where there is any."""
    gold_plurals = _plurals_by_member(gold)
    predicted_plurals = _plurals_by_member(predicted)
    shared_by_plurals: defaultdict[Pair, dict[Pair, int]] = defaultdict(dict)
    for (gold_member, predicted_member), mentions in shared.items():
        for plurals in product(gold_plurals.get(gold_member, ()), predicted_plurals.get(predicted_member, ())):
            shared_by_plurals[plurals][gold_member, predicted_member] = mentions
    overlaps = {}
    for (gold_plural, predicted_plural), within in sorted(shared_by_plurals.items()):
        gold_sizes = _member_sizes(gold, gold_plural)
        predicted_sizes = _member_sizes(predicted, predicted_plural)
        overlaps[gold_plural, predicted_plural] = Overlap(gold_sizes, predicted_sizes, within)
    return overlaps


def credit_plurals(overlaps: Mapping[Pair, Overlap], metric: Metric) -> dict[Pair, Counts]:
    """How well the plurals of the best pairing agree."""
    # Equal sets are right even for a metric that finds nothing to count in them, as BLANC may in singletons.
    scores = {pair: _FULL_CREDIT if _is_exact(overlap) else metric(overlap) for pair, overlap in overlaps.items()}
    weights = {pair: score.f1 for pair, score in scores.items() if score.f1 > 0}
    return {pair: scores[pair] for pair in best_matching(weights)}


def _plurals_by_member(entities: Entities) -> dict[int, list[int]]:
    plurals = defaultdict(list)
    for plural, members in entities.members.items():
        for member in members:
            plurals[member].append(plural)
    return plurals


def _member_sizes(entities: Entities, plural: int) -> dict[int, int]:
    return {member: entities.sizes[member] for member in entities.members[plural]}


def _is_exact(overlap: Overlap) -> bool:
    if not len(overlap.gold) == len(overlap.predicted) == len(overlap.shared):
        return False
    return all(
        overlap.gold[gold] == overlap.predicted[predicted] == mentions
        for (gold, predicted), mentions in overlap.shared.items()
    )
