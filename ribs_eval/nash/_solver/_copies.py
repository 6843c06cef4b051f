"""Finds copies among a game's rows and columns, and solves the game without them."""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ribs_eval.nash._game import Equilibrium, Floats, as_game

from ._max_entropy_nash import solve_checked

# For each row, the position of the first row in its group.
Originals: TypeAlias = NDArray[np.intp]


def exact_originals(matrix: Floats) -> Originals:
    """Returns, for each row, the first row that equals it."""
    first: dict[bytes, int] = {}
    rows = np.add(matrix, 0.0, order="C")  # -0.0 + 0.0 has the bytes of 0.0.
    return np.array([first.setdefault(r.tobytes(), i) for i, r in enumerate(rows)])


def near_originals(matrix: Floats, tolerance: float) -> Originals:
    """Groups rows so that each is within ``tolerance`` of its group's first row."""
    originals = np.arange(len(matrix))
    # Rows that are close have close weighted means, so few pairs need a full look.
    weights = np.sqrt(np.arange(2.0, matrix.shape[1] + 2))
    keys = (matrix - matrix[0]) @ (weights / weights.sum())
    order = np.argsort(keys)
    reach = tolerance + 1e-13 * np.abs(keys).max()
    ascending = keys[order]
    if (ascending[1:] - ascending[:-1] > reach).all():
        return originals
    starts = np.searchsorted(ascending, keys - reach, side="left")
    stops = np.searchsorted(ascending, keys + reach, side="right")
    for i in np.flatnonzero(stops - starts > 1):
        if originals[i] != i:
            continue
        near = order[starts[i] : stops[i]]
        near = near[(near > i) & (originals[near] == near)]
        for columns in (slice(16), slice(16, None)):  # Most differ in the first few.
            distances = np.abs(matrix[near, columns] - matrix[i, columns])
            near = near[(distances <= tolerance).all(axis=1)]
        originals[near] = i
    return originals


def distinct(originals: Originals) -> NDArray[np.intp]:
    """Returns the position of the first row of each group."""
    return (originals == np.arange(len(originals))).nonzero()[0]


def solve_merged(game: Floats, rows: Originals, cols: Originals) -> Equilibrium:
    """Solves the game between the groups; members share their group's weight."""
    merged = solve_checked(game.take(distinct(rows), 0).take(distinct(cols), 1))
    row, col = _share(merged.row, rows), _share(merged.col, cols)
    return Equilibrium(row, col, merged.value, merged.gap)


def merged_nash(matrix: ArrayLike) -> Equilibrium:
    """Returns the max-entropy equilibrium with exact copies counted once.

    Copies of a row or column share its weight equally, so adding one changes no
    expected payoff. Takes and raises what `maxent_nash` does.
    """
    game = as_game(matrix)
    return solve_merged(game, exact_originals(game), exact_originals(game.T))


def _share(weights: Floats, originals: Originals) -> Floats:
    if len(weights) == len(originals):
        return weights
    groups = np.searchsorted(distinct(originals), originals)
    return (weights / np.bincount(groups))[groups]
