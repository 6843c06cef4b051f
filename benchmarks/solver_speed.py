"""Times the solver beside OpenSpiel and one cvxpy program, and measures their errors.

Needs the peers extra: pip install ".[peers]".
"""

import time
import warnings
from importlib.metadata import version

import cvxpy as cp
import numpy as np
from _common import publish
from open_spiel.python.algorithms import nash_averaging
from threadpoolctl import threadpool_limits

from ribs_eval import nash

# Rows, columns, number of games, and the speed-up over OpenSpiel to reach.
CASES = [(16, 16, 100, 8), (200, 200, 4, 12), (500, 500, 2, 12), (10, 57, 2, 1000)]
MIN_SECONDS = 0.02


def make_game(rng, m, n):
    """Returns an antisymmetric game if it is square, and else min-max scaled scores."""
    if m == n:
        noise = rng.normal(size=(n, n))
        return noise - noise.T
    scores = rng.random((m, n))
    return (scores - scores.min(axis=0)) / np.ptp(scores, axis=0)


def ours(game, solver="highs"):
    found = nash.maxent_nash(game, solver=solver)
    return found.row, found.col


def open_spiel(game):
    # What nash_averaging() calls, with its defaults, once it has unpacked its game.
    if game.shape[0] == game.shape[1]:
        mix = nash_averaging._max_entropy_symmetric_nash(game, eps=0.0).ravel()
        return mix, mix
    (row, col), _ = nash_averaging.nash_averaging_avt_matrix(game)
    return row.ravel(), col.ravel()


def one_program(game):
    row = col = cp.Variable(game.shape[0])
    entropy, rules = cp.sum(cp.entr(row)), [cp.sum(row) == 1]
    if game.shape[0] == game.shape[1]:
        rules.append(game @ row <= 0)
    else:
        col, value = cp.Variable(game.shape[1]), cp.Variable()
        entropy += cp.sum(cp.entr(col))
        rules += [cp.sum(col) == 1, game @ col <= value, row @ game >= value]
    cp.Problem(cp.Maximize(entropy), rules).solve(solver=cp.CLARABEL)
    return row.value, col.value


SOLVERS = {
    "ribs_eval": ours,
    'ribs_eval, `solver="cvxpy"`': lambda game: ours(game, "cvxpy"),
    "one cvxpy program": one_program,
    "OpenSpiel": open_spiel,
}


def reference(game):
    """Returns the game's only equilibrium, from a linear solve that it verifies."""
    rows, cols = (mix > 0 for mix in ours(game))
    block = game[rows][:, cols] - game.min() + 1
    row, col = np.zeros(len(rows)), np.zeros(len(cols))
    row[rows] = np.linalg.solve(block.T, np.ones(len(block)))
    col[cols] = np.linalg.solve(block, np.ones(len(block)))
    row, col = row / row.sum(), col / col.sum()
    value = row @ game @ col
    margins = np.r_[
        row[rows], col[cols], value - game[~rows] @ col, row @ game[:, ~cols] - value
    ]
    if margins.min() < 1e-9:
        raise RuntimeError("The support is not that of a unique equilibrium.")
    return row, col


def measure(solve, game, exact):
    """Returns CPU seconds a call, weight error and gap; NaNs if the solver fails."""
    start, calls = time.process_time(), 0
    try:
        while calls == 0 or time.process_time() - start < MIN_SECONDS:
            row, col = solve(game)
            calls += 1
    except cp.SolverError:
        return np.nan, np.nan, np.nan
    seconds = (time.process_time() - start) / calls
    error = np.abs(np.r_[row, col] - np.concatenate(exact)).max()
    return seconds, error, abs((game @ col).max() - (row @ game).min()) / np.ptp(game)


def main():
    rng = np.random.default_rng(2018)
    for solve in SOLVERS.values():
        solve(make_game(rng, 5, 5))
    lines = [
        "# Solver speed and accuracy\n",
        "| Game | Solver | Time (ms) | Speed-up | Target | Error | Gap | Failed |",
        "| --- | --- | ---: | ---: | --- | ---: | ---: | ---: |",
    ]
    for m, n, count, target in CASES:
        results = np.empty((len(SOLVERS), count, 3))
        for k in range(count):
            game = make_game(rng, m, n)
            exact = reference(game)
            results[:, k] = [measure(solve, game, exact) for solve in SOLVERS.values()]
        times = np.nanmedian(results[..., 0], axis=1)
        for name, seconds, found in zip(SOLVERS, times, results, strict=True):
            ratio = times[-1] / seconds
            verdict = f"{target:,}×, {'met' if ratio >= target else 'missed'}"
            _, error, gap = np.nanmax(found, axis=0)
            lines.append(
                f"| {m} × {n} | {name} | {1000 * seconds:,.2f} | {ratio:,.1f}× "
                f"| {verdict if name == 'ribs_eval' else ''} | {error:.0e} | {gap:.0e} "
                f"| {np.isnan(found[:, 0]).sum()} of {count} |"
            )
    lines.append(
        "\nSquare games are antisymmetric and Gaussian; 10 × 57 is a table of uniform "
        "scores, min-max scaled. Each has one equilibrium. Time is the median CPU time "
        "a game, on one thread, with the solvers taking turns. Speed-up is over "
        f"OpenSpiel {version('open_spiel')} at its defaults. Error is the largest "
        "error of a weight, against a verified linear solve. Gap is the largest "
        "exploitability, as a share of the payoffs' range."
    )
    publish(__file__, "\n".join(lines))


if __name__ == "__main__":
    # The peers warn of inaccurate solutions, which the table shows.
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main()
