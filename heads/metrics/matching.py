"""The best one-to-one pairing of two sets, of which only a few pairs have any weight."""

from collections.abc import Mapping
from typing import Any

Pair = tuple[int, int]

_DENSE_CELLS = 250_000


def best_matching(weights: Mapping[Pair, float]) -> list[Pair]:
    """The pairs, no two sharing a row or a column, whose weights have the greatest sum."""
    rows, columns = ({key: index for index, key in enumerate({pair[side] for pair in weights})} for side in (0, 1))
    pairs = list(weights)
    if len(rows) == len(columns) == len(pairs):
        return pairs
    if 1 in (len(rows), len(columns)):
        return [max(pairs, key=weights.__getitem__)]

    # SciPy takes half a second to load, which scoring links should not pay.
    import numpy as np
    from scipy import optimize, sparse

    row, column = np.array([(rows[first], columns[second]) for first, second in pairs]).T
    weight = np.array(list(weights.values()))
    if len(rows) * len(columns) <= _DENSE_CELLS:
        table = np.zeros((len(rows), len(columns)))
        table[row, column] = weight
        partner = np.full(len(rows), -1)
        matched_rows, matched_columns = optimize.linear_sum_assignment(table, maximize=True)
        partner[matched_rows] = matched_columns
        chosen = partner[row] == column
    else:
        # A noisy prediction joins most clusters into one connected component, too large for a table. As a linear
        # programme the problem is as small as its pairs, and every vertex that the simplex visits is a matching.
        ends = np.concatenate([row, len(rows) + column]), np.tile(np.arange(len(pairs)), 2)
        incidence: Any = sparse.csr_array((np.ones(2 * len(pairs)), ends))  # linprog's stubs omit sparse input
        solution = optimize.linprog(-weight, A_ub=incidence, b_ub=np.ones(len(rows) + len(columns)), method="highs-ds")
        chosen = np.asarray(solution.x) > 0.5
    return [pairs[index] for index in np.flatnonzero(chosen)]
