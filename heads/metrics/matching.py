"""The best one-to-one pairing of two sets, of which only a few pairs have any weight."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Pair = tuple[int, int]
_Numbers = NDArray[Any]

_DENSE_CELLS = 250_000


def best_matching(weights: Mapping[Pair, float]) -> list[Pair]:
    """The pairs, no two sharing a row or a column, whose weights have the greatest sum."""
    pairs = list(weights)
    rows = _numbered({row for row, _ in pairs})
    columns = _numbered({column for _, column in pairs})
    if len(rows) == len(columns) == len(pairs):  # No two pairs compete.
        return pairs
    if len(rows) == 1 or len(columns) == 1:
        return [max(pairs, key=lambda pair: weights[pair])]

    cells = np.array([(rows[row], columns[column]) for row, column in pairs])  # [pairs, 2]
    solve = _solve_as_table if len(rows) * len(columns) <= _DENSE_CELLS else _solve_as_linear_programme
    chosen = solve(cells[:, 0], cells[:, 1], np.array(list(weights.values())), (len(rows), len(columns)))
    return [pairs[index] for index in np.flatnonzero(chosen)]


def _numbered(keys: set[int]) -> dict[int, int]:
    return {key: number for number, key in enumerate(keys)}


def _solve_as_table(row: _Numbers, column: _Numbers, weight: _Numbers, shape: Pair) -> NDArray[np.bool_]:
    """Whether each pair is chosen. `row`, `column` and `weight` are [pairs]."""
    from scipy import optimize  # It takes half a second to load, which scoring links should not pay.

    table = np.zeros(shape)
    table[row, column] = weight
    matched_rows, matched_columns = optimize.linear_sum_assignment(table, maximize=True)
    partner = np.full(shape[0], -1)
    partner[matched_rows] = matched_columns
    return np.asarray(partner[row] == column)


def _solve_as_linear_programme(row: _Numbers, column: _Numbers, weight: _Numbers, shape: Pair) -> NDArray[np.bool_]:
    """A noisy prediction joins most clusters into one connected component, too large for a table.

    As a linear programme the problem is as small as its pairs, and every vertex that the simplex visits is a matching.
    """
    from scipy import optimize, sparse

    rows, columns = shape
    # One constraint for each row and each column: at most one of its pairs is chosen.
    constraint = np.concatenate([row, rows + column])  # [2 * pairs]
    pair = np.tile(np.arange(len(weight)), 2)  # [2 * pairs]
    incidence: Any = sparse.csr_array((np.ones(len(pair)), (constraint, pair)))  # linprog's stubs omit sparse input
    solution = optimize.linprog(-weight, A_ub=incidence, b_ub=np.ones(rows + columns), method="highs-ds")
    return np.asarray(solution.x) > 0.5
