"""The maximum-entropy equilibrium of a zero-sum matrix game.

1. A method for dense matrices finds the supports of an equilibrium, and a linear solve
   on them gives the weights. By size, that is the simplex method, an interior-point
   method, or a first-order method. The last is several times as fast, but fails on
   games with copies, low rank or unlike scales, which then take up to twice as long.
2. If a check proves that this is the only equilibrium, it is the answer. If it is no
   equilibrium, HiGHS solves the game's linear program instead.
3. Where there may be several equilibria, a linear program finds every strategy that one
   of them plays, and Newton steps maximise entropy over those. If they stall, cvxpy
   solves that program with Clarabel, and they refine its answer.
"""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ribs_eval.nash._game import (
    Equilibrium,
    Floats,
    SolverError,
    as_game,
    check_choice,
    exploitability,
)

from ._backends import solve_with_cvxpy, solve_with_highs
from ._face import widest_mix
from ._minimax import from_supports, minimax, saddle_point

# The largest exploitability that is returned, as a share of the payoffs' range.
_MAX_GAP = 1e-7


def maxent_nash(
    matrix: ArrayLike, *, solver: Literal["highs", "cvxpy"] = "highs"
) -> Equilibrium:
    """Returns the maximum-entropy Nash equilibrium of a zero-sum game.

    Each player takes, of all its optimal mixes, the one of greatest entropy. Copies of
    a row or column count separately here; `agent_vs_agent` and `agent_vs_task` merge
    them first. Payoffs closer than about 1e-9 of their range count as tied.

    Args:
        matrix: (m, n) payoffs to the row player, who maximises. At most 10,000 a side
            and 6,250,000 entries (2,500 x 2,500).
        solver: "highs" tries fast methods for dense games first, and turns to HiGHS and
            cvxpy where they fail or ties call for them. "cvxpy" states every program in
            cvxpy; it is slower and serves as a reference.

    Returns:
        Both mixes, the value of the game and the exploitability gap.

    Raises:
        ValueError: The matrix is empty, too large, or holds anything but finite
            numbers.
        SolverError: No answer with a gap below 1e-7 of the payoffs' range was found.

    Example:
        >>> equilibrium = maxent_nash([[3, 0], [0, 1]])
        >>> equilibrium.row.round(2), round(equilibrium.value, 2)
        (array([0.25, 0.75]), 0.75)
    """
    check_choice("solver", solver, "highs", "cvxpy")
    return solve_checked(as_game(matrix), direct=solver == "highs")


def solve_checked(payoffs: Floats, *, direct: bool = True) -> Equilibrium:
    """Does the work of `maxent_nash`, on payoffs that `as_game` has checked."""
    # Halving first keeps the range of the largest floats from overflowing.
    low, high = float(payoffs.min()) / 2, float(payoffs.max()) / 2
    centre, radius = low + high, (high - low) or 1.0
    game = (payoffs - centre) / radius

    solve = solve_with_highs if direct else solve_with_cvxpy
    found = (saddle_point(game) or from_supports(game)) if direct else None
    row, col, unique = found or minimax(game, solve)
    if not unique:
        row = widest_mix(game, row, col, solve, shortcuts=direct)
    if np.array_equal(game, -game.T):
        col, value = row.copy(), 0.0
    else:
        if not unique:
            col = widest_mix(-game.T, col, row, solve, shortcuts=direct)
        value = float(row @ game @ col)

    gap = exploitability(game, row, col)
    if not gap <= 2 * _MAX_GAP:
        raise SolverError(
            f"The best answer found is exploitable by {gap / 2:.1e} of the payoffs' "
            "range. If some payoffs nearly tie, round them to fewer digits."
        )
    return Equilibrium(row, col, centre + radius * value, radius * max(gap, 0.0))
