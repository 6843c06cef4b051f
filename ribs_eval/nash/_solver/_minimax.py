"""Finds one equilibrium of a game whose payoffs lie in [-1, 1]."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from ribs_eval.nash._game import DUST, TIE, Floats, SolverError, as_mix, exploitability

from ._backends import METHODS, TIGHT, LinearProgram, LinearSolver
from ._first_order import first_order
from ._supports import interior_point, simplex

_METHODS = [*(method | TIGHT for method in METHODS), {}]
_EXACT = 1e-13
# An equilibrium is taken as the only one if every weight or slack is above this, and
# its equations are this far from singular. Closer cases get the full treatment of ties.
CLEAR = 100 * TIE
# Up to this many rows, the simplex method is faster than the interior-point one.
_SMALL = 120
# Beyond this many, a first-order method is faster still, unless the game has copies.
# With more columns for each row than the second number, its guesses are often wrong.
_LARGE, _WIDEST = 300, 2


class Found(NamedTuple):
    """An equilibrium, and whether it is proven to be the only one."""

    row: Floats
    col: Floats
    unique: bool = False


def from_supports(game: Floats) -> Found | None:
    """Finds the supports by a fast method and solves on them; None if that fails."""
    if len(game) > game.shape[1]:
        found = from_supports(-game.T)
        return found and Found(found.col, found.row, found.unique)
    if len(game) <= _SMALL:
        return _on_basis(game, *simplex(game))
    if len(game) > _LARGE and game.shape[1] <= _WIDEST * len(game):
        for supports in first_order(game):
            if found := _on_basis(game, *supports):
                return found
    x = y = np.zeros(0)
    for x, y in interior_point(game):
        rows, cols = np.flatnonzero(x).tolist(), np.flatnonzero(y).tolist()
        if len(rows) == len(cols) > 0 and (found := _on_basis(game, rows, cols)):
            return found
    if not (x.any() and y.any()):
        return None
    # Ties make the equations singular, and the estimate picks among their solutions.
    row, col = as_mix(x), as_mix(y)
    row, col = _equalise(game, row, col), _equalise(-game.T, col, row)
    clear = min(row[row > 0].min(), col[col > 0].min()) > CLEAR
    return _checked(game, row, col) if clear else None


def _on_basis(game: Floats, rows: list[int], cols: list[int]) -> Found | None:
    """Returns the mixes that equalise a square block, if they are an equilibrium."""
    # The unknowns are the weights and minus the value. The last equation is their sum.
    k = len(rows)
    system, sums = np.ones((k + 1, k + 1)), np.zeros(k + 1)
    system[:k, :k], system[k, k], sums[k] = game.take(rows, 0).take(cols, 1), 0.0, 1.0
    factors, pivots, _ = lapack.dgetrf(system)
    # Given a norm of 1, this estimates the least singular value.
    if not lapack.dgecon(factors, 1.0)[0] > CLEAR:
        return None
    x = lapack.dgetrs(factors, pivots, sums, trans=1)[0]
    y = lapack.dgetrs(factors, pivots, sums)[0]
    row, col, value = np.zeros(game.shape[0]), np.zeros(game.shape[1]), -x[k]
    row.put(rows, x[:k])
    col.put(cols, y[:k])
    # A played strategy has a weight and no slack, and an unplayed one the reverse.
    margin = min((row - game @ col).min() + value, (col + row @ game).min() - value)
    if margin > CLEAR:
        return Found(row, col, unique=True)
    return _checked(game, as_mix(row), as_mix(col)) if margin >= -DUST else None


def _checked(game: Floats, row: Floats, col: Floats) -> Found | None:
    return Found(row, col) if exploitability(game, row, col) <= _EXACT else None


def saddle_point(game: Floats) -> Found | None:
    """Returns an equilibrium in pure strategies, if there is one."""
    worst, best = game.min(axis=1), game.max(axis=0)
    i, j = worst.argmax(), best.argmin()
    if worst[i] != best[j]:
        return None
    row, col = np.zeros(len(worst)), np.zeros(len(best))
    row[i] = col[j] = 1.0
    return Found(row, col)


def minimax(game: Floats, solve: LinearSolver) -> Found:
    """Returns an equilibrium at a vertex, by linear programming."""
    m, n = game.shape
    if m > n:  # The simplex basis has one row for each row of the game.
        col, row, _ = minimax(-game.T, solve)
        return Found(row, col)

    # Minimise v over (col, v), where sum(col) = 1 and game @ col <= v.
    matrix = np.empty((m + 1, n + 1), order="F")
    matrix[0], matrix[1:, :n], matrix[:, n] = 1.0, game, -1.0
    matrix[0, n] = 0.0
    cost, low, limit = np.zeros(n + 1), np.zeros(n + 1), np.zeros(m + 1)
    cost[n], low[n], limit[0] = 1.0, -np.inf, 1.0
    program = LinearProgram(cost, low, np.full(n + 1, np.inf), matrix, limit, 1)

    attempts = []
    for options in _METHODS:
        found = solve(program, options)
        if found is None:
            continue
        row, col = as_mix(found[1]), as_mix(found[0][:n])
        gap = exploitability(game, row, col)
        if gap > _EXACT:
            refined = _equalise(game, row, col), _equalise(-game.T, col, row)
            if (smaller := exploitability(game, *refined)) < gap:
                (row, col), gap = refined, smaller
        if gap <= TIE:
            return Found(row, col)
        attempts.append((gap, row, col))
    if not attempts:
        raise SolverError("HiGHS could not solve the game's linear program.")
    return Found(*min(attempts, key=lambda attempt: attempt[0])[1:])


def _equalise(game: Floats, row: Floats, col: Floats) -> Floats:
    """Corrects ``row`` so that it earns the same against all of ``col``'s support."""
    block = game[row > 0][:, col > 0].T
    system = np.vstack([block - block.mean(axis=0), np.ones(block.shape[1])])
    error = system @ row[row > 0]
    error[-1] -= 1.0
    corrected = row.copy()
    corrected[row > 0] -= np.linalg.lstsq(system, error, rcond=TIE)[0]
    return as_mix(corrected)
