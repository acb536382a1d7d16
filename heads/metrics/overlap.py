"""The cluster metrics. Each needs only the sizes of the clusters and of their intersections, never a list of pairs."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from heads.metrics.counts import Counts
from heads.metrics.matching import Pair, best_matching


@dataclass(frozen=True)
class Overlap:
    """The size of each gold and each predicted cluster, and the number of mentions that each pair of them shares.

    A split antecedent is one more member of its plural cluster. `plurals` says how well those of two clusters agree.
    """

    gold: Mapping[int, int]
    predicted: Mapping[int, int]
    shared: Mapping[Pair, int]
    plurals: Mapping[Pair, Counts] = field(default_factory=dict)

    def cells(self) -> Iterator[tuple[Pair, int, Counts]]:
        """Each gold and predicted cluster that agree at all, with their shared mentions and plurals' credit."""
        for pair, mentions in self.shared.items():
            yield pair, mentions, self.plurals.get(pair, _NO_CREDIT)
        for pair, credit in self.plurals.items():
            if pair not in self.shared:
                yield pair, 0, credit


Metric = Callable[[Overlap], Counts]

_NO_CREDIT = Counts()


def muc(overlap: Overlap) -> Counts:
    """Vilain et al. (1995): the fewest links that hold each cluster together."""

    def kept_links(shared: int, credit: float, size: int, other_size: int) -> float:
        return shared - 1 + credit if shared else 0

    correct, found = _both_ways(overlap, kept_links)
    predicted = sum(size - 1 for size in overlap.predicted.values())
    gold = sum(size - 1 for size in overlap.gold.values())
    return Counts(correct, predicted, found, gold)


def muc_with_singletons(overlap: Overlap) -> Counts:
    """MUC in which a singleton has a link to itself; a split antecedent often consists of singletons."""
    alone_in_both = [pair for pair in overlap.shared if overlap.gold[pair[0]] == overlap.predicted[pair[1]] == 1]
    links = muc(overlap)
    return Counts(
        correct=links.correct + len(alone_in_both),
        predicted=links.predicted + list(overlap.predicted.values()).count(1),
        found=links.found + len(alone_in_both),
        gold=links.gold + list(overlap.gold.values()).count(1),
    )


def b_cubed(overlap: Overlap) -> Counts:
    """Bagga and Baldwin (1998): for each mention, the share of its cluster that the other side has with it."""

    def shares(shared: int, credit: float, size: int, other_size: int) -> float:
        return (shared + credit) ** 2 / size

    correct, found = _both_ways(overlap, shares)
    return _per_mention(overlap, correct, found)


def lea(overlap: Overlap) -> Counts:
    """Moosavi and Strube (2016): the share of each cluster's links that is resolved, weighted by its size."""

    def resolved(shared: int, credit: float, size: int, other_size: int) -> float:
        if size == 1:  # A singleton's one link, to itself, is resolved if it is a singleton on the other side too.
            return 1.0 if other_size == 1 else 0.0
        return size * (_links(shared) + shared * credit) / _links(size)

    correct, found = _both_ways(overlap, resolved)
    return _per_mention(overlap, correct, found)


def ceaf_m(overlap: Overlap) -> Counts:
    """Luo (2005): the mentions shared under the best one-to-one pairing of clusters."""
    similarity = _best_sum(_shared_with_credit(overlap))
    return _per_mention(overlap, similarity, similarity)


def ceaf_e(overlap: Overlap) -> Counts:
    """Luo (2005): the same pairing, by the Dice coefficient of the clusters, so that each cluster counts once."""
    dice = {
        (gold, predicted): 2 * shared / (overlap.gold[gold] + overlap.predicted[predicted])
        for (gold, predicted), shared in _shared_with_credit(overlap).items()
    }
    similarity = _best_sum(dice)
    return Counts(similarity, len(overlap.predicted), similarity, len(overlap.gold))


def blanc_together(overlap: Overlap) -> Counts:
    """Half of BLANC (Luo et al., 2014): the pairs of mentions that are in one cluster."""
    right = sum(_links(shared) + shared * credit.f1 for _, shared, credit in overlap.cells())
    predicted = sum(_links(size) for size in overlap.predicted.values())
    gold = sum(_links(size) for size in overlap.gold.values())
    return Counts(right, predicted, right, gold)


def blanc_apart(overlap: Overlap) -> Counts:
    """The other half: the pairs in different clusters, counted by inclusion and exclusion."""
    cells = _shared_with_credit(overlap)
    rows: defaultdict[int, float] = defaultdict(float)
    columns: defaultdict[int, float] = defaultdict(float)
    for (row, column), shared in cells.items():
        rows[row] += shared
        columns[column] += shared
    right = _pairs_across(rows.values()) + _pairs_across(columns.values()) - _pairs_across(cells.values())
    right = round(right, 9)  # a difference of floats that should be zero must be zero
    return Counts(right, _pairs_across(overlap.predicted.values()), right, _pairs_across(overlap.gold.values()))


def _both_ways(overlap: Overlap, gain: Callable[[int, float, int, int], float]) -> tuple[float, float]:
    """Sum `gain(shared, credit, own size, other size)` as the predicted clusters see it, and as the gold ones do."""
    correct = found = 0.0
    for (gold, predicted), shared, credit in overlap.cells():
        correct += gain(shared, credit.precision, overlap.predicted[predicted], overlap.gold[gold])
        found += gain(shared, credit.recall, overlap.gold[gold], overlap.predicted[predicted])
    return correct, found


def _per_mention(overlap: Overlap, correct: float, found: float) -> Counts:
    return Counts(correct, sum(overlap.predicted.values()), found, sum(overlap.gold.values()))


def _shared_with_credit(overlap: Overlap) -> dict[Pair, float]:
    return {pair: shared + credit.f1 for pair, shared, credit in overlap.cells()}


def _best_sum(weights: Mapping[Pair, float]) -> float:
    return sum(weights[pair] for pair in best_matching(weights))


def _links(size: int) -> int:
    """The pairs within a cluster of this size."""
    return size * (size - 1) // 2


def _pairs_across(sizes: Iterable[float]) -> float:
    """The pairs whose two members are in different groups of these sizes."""
    sizes = list(sizes)
    return (sum(sizes) ** 2 - sum(size**2 for size in sizes)) / 2
