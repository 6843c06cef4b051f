"""Solves many antisymmetric games that are much alike, as resampled leagues are."""

from collections import Counter
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ribs_eval.nash._game import Floats

from ._minimax import CLEAR, from_supports


def solve_alike(games: Floats, solve: Callable[[Floats], Floats]) -> Floats:
    """Returns the (k, n) equilibrium mixes of (k, n, n) antisymmetric games.

    A support that has been found twice is tried on all the remaining games at once. It
    settles those of which it gives the only equilibrium. ``solve`` returns the mix of a
    game that may have several.
    """
    mixes = np.zeros(games.shape[:2])
    sizes = np.maximum(games.max(axis=(1, 2)), np.finfo(float).tiny)
    seen: Counter[bytes] = Counter()
    left = np.arange(len(games))
    while len(left):
        first, left = left[0], left[1:]
        found = from_supports(games[first] / sizes[first])
        mixes[first] = found.row if found and found.unique else solve(games[first])
        support = np.flatnonzero(mixes[first])
        seen[support.tobytes()] += 1
        if seen[support.tobytes()] == 2:
            rows = games[left[:, None], support] / sizes[left, None, None]
            weights, unique = _on_support(rows, support)
            mixes[left[unique, None], support] = weights[unique]
            left = left[~unique]
    return mixes


def _on_support(
    rows: Floats, support: NDArray[np.intp]
) -> tuple[Floats, NDArray[np.bool_]]:
    """Returns the weights that tie with all of the support, and if all others lose."""
    size = len(support)
    # The unknowns are the weights and the value. The last equation is their sum.
    systems = np.ones((len(rows), size + 1, size + 1))
    systems[:, :size, :size], systems[:, size, size] = rows[:, :, support], 0.0
    regular = np.linalg.svd(systems, compute_uv=False)[:, -1] > CLEAR
    weights = np.zeros((len(rows), size))
    weights[regular] = np.linalg.inv(systems[regular])[:, :size, size]
    # A played strategy has a weight and no slack, and an unplayed one the reverse.
    margins = np.einsum("ks,ksn->kn", weights, rows)
    margins[:, support] = weights
    return weights, margins.min(axis=1) > CLEAR
