"""Part credit for split antecedents, as the Universal Anaphora scorer gives it.

A split antecedent is a set of clusters, so a gold and a predicted one can be compared by the very metric that is being
computed. They are then paired one to one by that F1, and each pair counts as that fraction of a shared mention.
"""

from collections import defaultdict
from collections.abc import Mapping

from heads.metrics.counts import Counts
from heads.metrics.entities import Entities
from heads.metrics.matching import Pair, best_matching
from heads.metrics.overlap import Metric, Overlap

_FULL_CREDIT = Counts(1, 1, 1, 1)


def compare_plurals(gold: Entities, predicted: Entities, shared: Mapping[Pair, int]) -> dict[Pair, Overlap]:
    """The overlap of the members of each gold and each predicted plural, where there is any."""
    gold_plurals, predicted_plurals = _plurals_by_member(gold), _plurals_by_member(predicted)
    cells: defaultdict[Pair, dict[Pair, int]] = defaultdict(dict)
    for (gold_member, predicted_member), mentions in shared.items():
        for ours in gold_plurals.get(gold_member, ()):
            for theirs in predicted_plurals.get(predicted_member, ()):
                cells[ours, theirs][gold_member, predicted_member] = mentions
    return {
        (ours, theirs): Overlap(_member_sizes(gold, ours), _member_sizes(predicted, theirs), within)
        for (ours, theirs), within in sorted(cells.items())
    }


def credit_plurals(overlaps: Mapping[Pair, Overlap], metric: Metric) -> dict[Pair, Counts]:
    # Equal sets are right even for a metric that finds nothing to count in them, as BLANC may in singletons.
    scores = {pair: _FULL_CREDIT if _is_exact(overlap) else metric(overlap) for pair, overlap in overlaps.items()}
    return {pair: scores[pair] for pair in best_matching({pair: x.f1 for pair, x in scores.items() if x.f1 > 0})}


def _plurals_by_member(entities: Entities) -> dict[int, list[int]]:
    plurals = defaultdict(list)
    for plural, members in entities.members.items():
        for member in members:
            plurals[member].append(plural)
    return plurals


def _member_sizes(entities: Entities, plural: int) -> dict[int, int]:
    return {member: entities.sizes[member] for member in entities.members[plural]}


def _is_exact(overlap: Overlap) -> bool:
    return len(overlap.gold) == len(overlap.predicted) == len(overlap.shared) and all(
        overlap.gold[gold] == overlap.predicted[predicted] == mentions
        for (gold, predicted), mentions in overlap.shared.items()
    )
