"""Times the solver beside OpenSpiel and one cvxpy program, and measures their errors.

Needs the peers extra: pip install ".[peers]".
"""

import time
import warnings
from unittest import mock

import cvxpy as cp
import numpy as np

from benchmarks.common import harness, tables
from ribs_eval import nash

MIN_SECONDS = 0.02
LARGE = ["1000 × 1000", "2500 × 2500"]
PLAN = [
    *harness.cases(shape=["16 × 16"], seed=range(100, 120)),
    *harness.cases(shape=["200 × 200", "10 × 57", *LARGE], seed=range(100, 103)),
]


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
    from open_spiel.python.algorithms import nash_averaging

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


def timed(solve, game, exact):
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


def share_in_solver(game):
    """Returns the share of OpenSpiel's CPU time that the numerical solver takes."""
    chain, seconds = cp.reductions.solvers.solving_chain.SolvingChain, []
    solve = chain.solve_via_data

    def timing(*arguments, **options):
        start = time.process_time()
        solution = solve(*arguments, **options)
        seconds.append(time.process_time() - start)
        return solution

    start = time.process_time()
    with mock.patch.object(chain, "solve_via_data", timing):
        open_spiel(game)
    return sum(seconds) / (time.process_time() - start)


def measure(shape, seed):
    rng, (m, n) = np.random.default_rng(seed), map(int, shape.split(" × "))
    if shape in LARGE:
        game, start = rng.normal(size=(m, n)), time.process_time()
        gap = nash.maxent_nash(game).gap / np.ptp(game)
        return {"seconds": time.process_time() - start, "gap": gap}
    # The peers warn of inaccurate solutions, which the table shows.
    with warnings.catch_warnings(action="ignore"):
        game = make_game(rng, m, n)
        for solve in SOLVERS.values():  # Imports.
            solve(make_game(rng, 5, 5))
        exact = reference(game)
        results = {"solvers": [timed(solve, game, exact) for solve in SOLVERS.values()]}
        if m != n and seed == 100:
            results["share_in_solver"] = share_in_solver(game)
    return results


def comparison(shape, runs):
    results = np.swapaxes(runs["solvers"].tolist(), 0, 1)
    times = np.nanmedian(results[..., 0], axis=1)
    for name, seconds, found in zip(SOLVERS, times, results, strict=True):
        _, error, gap = np.nanmax(found, axis=0)
        yield {
            "Game": shape,
            "Solver": name,
            "Time (ms)": f"{1000 * seconds:,.3f}",
            "Speed-up": f"{times[-1] / seconds:,.1f}×",
            "Error": f"{error:.0e}",
            "Gap": f"{gap:.0e}",
            "Failed": f"{np.isnan(found[:, 0]).sum()} of {len(found)}",
        }


def page(rows):
    small, large = [], []
    for shape, runs in rows.groupby("shape", sort=False):
        if shape in LARGE:
            seconds, gap = f"{runs['seconds'].median():.2f}", f"{runs['gap'].max():.0e}"
            large.append({"Game": shape, "Time (s)": seconds, "Gap": gap})
        else:
            small += comparison(shape, runs)
    return f"""
# Solver speed and accuracy

{tables.markdown(small)}

Square games are antisymmetric and Gaussian; 10 × 57 is a table of uniform scores,
min-max scaled. Each has one equilibrium. Time is the median CPU time a game, on one
thread, with the solvers taking turns. Speed-up is over OpenSpiel at its defaults. Error
is the largest error of a weight, against a verified linear solve. Gap is the largest
exploitability, as a share of the payoffs' range.

The large ratio at 10 × 57 is mostly OpenSpiel's model building: it states a constraint
for every pair of an agent and a task, which cvxpy then compiles. Its numerical solver
takes {rows["share_in_solver"].mean():.1%} of its time, so the row for one cvxpy program
is the fairer comparison.

## Large games

{tables.markdown(large)}

These are three Gaussian games of each size, solved by ribs_eval alone.
"""


if __name__ == "__main__":
    packages = ["highspy", "cvxpy", "open_spiel"]
    harness.run(__file__, PLAN, measure, page, packages=packages)
