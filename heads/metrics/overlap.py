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
        for pair, mentions in self.shared.items():
            yield pair, mentions, self.plurals.get(pair, _NO_CREDIT)
        for pair, credit in self.plurals.items():
            if pair not in self.shared:
                yield pair, 0, credit


Metric = Callable[[Overlap], Counts]

_NO_CREDIT = Counts()


def muc(overlap: Overlap) -> Counts:
    """Vilain et al. (1995): the fewest links that hold each cluster together."""
    correct, found = _both_ways(overlap, lambda shared, credit, size, other: shared - 1 + credit if shared else 0)
    predicted, gold = (sum(sizes.values()) - len(sizes) for sizes in (overlap.predicted, overlap.gold))
    return Counts(correct, predicted, found, gold)


def muc_with_singletons(overlap: Overlap) -> Counts:
    """MUC in which a singleton has a link to itself; a split antecedent often consists of singletons."""
    alone = sum(overlap.gold[gold] == overlap.predicted[predicted] == 1 for gold, predicted in overlap.shared)
    predicted, gold = (list(sizes.values()).count(1) for sizes in (overlap.predicted, overlap.gold))
    links = muc(overlap)
    return Counts(links.correct + alone, links.predicted + predicted, links.found + alone, links.gold + gold)


def b_cubed(overlap: Overlap) -> Counts:
    """Bagga and Baldwin (1998): for each mention, the share of its cluster that the other side has with it."""
    return _per_mention(
        overlap, *_both_ways(overlap, lambda shared, credit, size, other: (shared + credit) ** 2 / size)
    )


def lea(overlap: Overlap) -> Counts:
    """Moosavi and Strube (2016): the share of each cluster's links that is resolved, weighted by its size."""

    def resolved(shared: int, credit: float, size: int, other: int) -> float:
        return float(other == 1) if size == 1 else size * (_links(shared) + shared * credit) / _links(size)

    return _per_mention(overlap, *_both_ways(overlap, resolved))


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
    predicted, gold = (sum(map(_links, sizes.values())) for sizes in (overlap.predicted, overlap.gold))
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
    return size * (size - 1) // 2


def _pairs_across(sizes: Iterable[float]) -> float:
    sizes = list(sizes)
    return (sum(sizes) ** 2 - sum(size**2 for size in sizes)) / 2
