"""Finds the face that one player's optimal mixes form, and its max-entropy point."""

from itertools import product

import numpy as np
from numpy.typing import NDArray

from ._backends import METHODS, LinearProgram, LinearSolver
from ._entropy import max_entropy
from ._game import DUST, TIE, Floats, SolverError

# A wall can be left if a step of this length gets about 1 away from it. Shorter steps
# resolve less, and are for nearly parallel walls on which HiGHS fails.
_REACHES = (1e7, 1e6, 1e5, 1e3)
_TOLERANCES = (1e-5, 1e-7, 1e-3)


def widest_mix(
    game: Floats, mix: Floats, rival: Floats, solve: LinearSolver, *, shortcuts: bool
) -> Floats:
    """Returns the rows' optimal mix of greatest entropy.

    Args:
        game: (m, n) payoffs in [-1, 1].
        mix: (m,) any optimal mix of the rows.
        rival: (n,) any optimal mix of the columns.
        solve: Solves linear programs.
        shortcuts: Whether to try the uniform mix before anything else.
    """
    # Optimal mixes play only best responses to the rival, earn exactly the value
    # against the columns that it plays, and at least the value against the others.
    earned = game @ rival
    rows = np.flatnonzero((earned >= earned.max() - TIE) | (mix > TIE))
    slack = mix @ game
    floor = slack.min()
    slack -= floor
    exact = rival > TIE

    if shortcuts and game[rows].mean(axis=0).min() >= floor - DUST:
        return _spread(1 / len(rows), rows, len(mix))
    if _is_point(game[rows][:, exact]):
        return mix

    unplayed = np.flatnonzero(mix[rows] <= TIE)
    tight = np.flatnonzero((slack <= TIE) & ~exact)
    if len(unplayed) or len(tight):
        walls = np.zeros((len(unplayed), len(rows)))
        walls[np.arange(len(unplayed)), unplayed] = 1.0
        walls = np.vstack([walls, game[rows][:, tight].T])
        stuck = _never_slack(walls, _span(game[rows][:, exact]), solve)
        rows = np.delete(rows, unplayed[stuck[: len(unplayed)]])
        exact[tight[stuck[len(unplayed) :]]] = True

    start, block = mix[rows] / mix[rows].sum(), game[rows]
    fixed = _span(block[:, exact])
    if len(fixed) + 1 >= len(rows):
        return _spread(start, rows, len(mix))
    can_bind = ~exact & (block.min(axis=0) < floor)
    normals, lengths = _project(block[:, can_bind].T, fixed)
    moves = lengths > TIE
    normals = normals[moves] / lengths[moves, None]
    margins = slack[can_bind][moves] / lengths[moves]

    # Levels are measured at a known optimal mix, so rounding cannot empty the face.
    constraints = np.vstack([fixed, normals])
    constraints -= (constraints @ start)[:, None]
    constraints[len(fixed) :] += margins[:, None]
    return _spread(max_entropy(constraints, len(fixed)), rows, len(mix))


def _spread(weights: Floats | float, rows: NDArray[np.intp], size: int) -> Floats:
    mix = np.zeros(size)
    mix[rows] = weights
    return mix


def _is_point(block: Floats) -> bool:
    """Returns whether a mix of the rows is determined by its payoffs."""
    if len(block) > block.shape[1] + 1:
        return False
    strengths = np.linalg.svd(block - block.mean(axis=0), compute_uv=False)
    return bool(np.count_nonzero(strengths > TIE) + 1 >= len(block))


def _span(block: Floats) -> Floats:
    """Returns orthonormal rows that span the changes of mix that move a payoff."""
    centred = (block - block.mean(axis=0)).T
    _, strengths, directions = np.linalg.svd(centred, full_matrices=False)
    return directions[strengths > TIE]


def _project(vectors: Floats, fixed: Floats) -> tuple[Floats, Floats]:
    """Returns the part of each row that lies along the face, and its length."""
    along = vectors - vectors.mean(axis=1, keepdims=True)
    along -= along @ fixed.T @ fixed
    return along, np.linalg.norm(along, axis=1)


def _never_slack(
    walls: Floats, fixed: Floats, solve: LinearSolver
) -> NDArray[np.bool_]:
    """Returns the walls w with ``w @ d = 0`` for all steps d with ``walls @ d >= 0``.

    Steps sum to 0 and are orthogonal to ``fixed``. They form a cone, so one long step
    leaves every wall that can be left: maximise the sum of ``min(1, w @ d)``.
    """
    along, lengths = _project(walls, fixed)
    stuck = lengths <= TIE
    if stuck.all():
        return stuck
    along = along[~stuck] / lengths[~stuck, None]
    k, n = along.shape
    for reach, tolerance, method in product(_REACHES, _TOLERANCES, METHODS):
        program = LinearProgram(
            cost=np.r_[np.zeros(n), -np.ones(k)],
            low=np.r_[np.full(n, -reach), np.zeros(k)],
            high=np.r_[np.full(n, reach), np.ones(k)],
            matrix=np.hstack([-along, np.eye(k)]),
            limit=np.zeros(k),
            equalities=0,
        )
        options = method | {"primal_feasibility_tolerance": tolerance}
        if (found := solve(program, options)) is not None:
            stuck[~stuck] = found[0][n:] < 0.01
            return stuck
    raise SolverError("HiGHS could not find the support of the equilibrium.")
