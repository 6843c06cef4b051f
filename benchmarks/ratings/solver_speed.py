"""Times the solver beside OpenSpiel and one cvxpy program, and measures their errors.

Needs the peers extra: pip install ".[peers]".
"""

import argparse
import os
import signal
import subprocess
import sys
import time
import warnings
from importlib.metadata import version
from pathlib import Path
from unittest import mock

import cvxpy as cp
import numpy as np
from open_spiel.python.algorithms import nash_averaging
from threadpoolctl import threadpool_limits

from benchmarks.common.publish import publish
from ribs_eval import nash

# Rows, columns and number of games.
CASES = [(16, 16, 50), (200, 200, 2), (10, 57, 3)]
MIN_SECONDS = 0.02
# Run in a new process, so that it can import another version. It prints the CPU
# seconds and the weights, unless its timer ends it.
LARGE = """
import signal, sys, time
import numpy as np
from ribs_eval import nash
rng, n = np.random.default_rng(2018), int(sys.argv[1])
nash.maxent_nash(rng.normal(size=(130, 130)))
game = rng.normal(size=(n, n))
signal.setitimer(signal.ITIMER_PROF, int(sys.argv[2]))
start = time.process_time()
found = nash.maxent_nash(game)
print(time.process_time() - start, *found.row, *found.col)
"""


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


def share_in_solver(game):
    """Returns the share of OpenSpiel's time that the numerical solver takes."""
    solve, start = cp.Problem.solve, time.perf_counter()
    with mock.patch.object(
        cp.Problem, "solve", autospec=True, side_effect=solve
    ) as spy:
        open_spiel(game)
    return spy.call_args.args[0].solver_stats.solve_time / (time.perf_counter() - start)


def solve_large(size, source, patience=0):
    """Returns CPU seconds and weights from the ribs_eval in ``source``, or None."""
    threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(
        [sys.executable, "-c", LARGE, str(size), str(patience)],
        env=os.environ | threads | {"PYTHONPATH": str(source.resolve())},
        cwd=source,
        stdout=subprocess.PIPE,
    )
    if done.returncode == -signal.SIGPROF:
        return None
    done.check_returncode()
    seconds, *weights = map(float, done.stdout.split())
    return seconds, np.array(weights)


def large_games(earlier, patience):
    """Returns the lines of a table that compares large games with version 0.1.0."""
    lines = [
        "\n## Large games\n",
        "| Game | Time (s) | Version 0.1.0 (s) | Speed-up | Difference |",
        "| --- | ---: | ---: | ---: | ---: |",
    ]
    for size in (1000, 2500):
        seconds, weights = solve_large(size, Path(nash.__file__).parents[2])
        if before := solve_large(size, earlier, patience):
            difference = np.abs(weights - before[1]).max()
            rest = f"{before[0]:.1f} | {before[0] / seconds:.1f}× | {difference:.0e}"
        else:
            rest = f"stopped after {patience} | over {patience / seconds:.0f}× | "
        lines.append(f"| {size:,} × {size:,} | {seconds:.2f} | {rest} |")
    lines.append(
        "\nOne Gaussian game of each size, on one thread. Version 0.1.0 gave the whole "
        "game to HiGHS. Difference is the largest between the two versions' weights."
    )
    return lines


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("earlier", type=Path, help="A checkout of version 0.1.0.")
    parser.add_argument("--patience", type=int, default=50, help="Seconds to give it.")
    args = parser.parse_args()
    rng = np.random.default_rng(2018)
    for solve in SOLVERS.values():
        solve(make_game(rng, 5, 5))
    lines = [
        "# Solver speed and accuracy\n",
        "| Game | Solver | Time (ms) | Speed-up | Error | Gap | Failed |",
        "| --- | --- | ---: | ---: | ---: | ---: | ---: |",
    ]
    for m, n, count in CASES:
        results = np.empty((len(SOLVERS), count, 3))
        for k in range(count):
            game = make_game(rng, m, n)
            exact = reference(game)
            results[:, k] = [measure(solve, game, exact) for solve in SOLVERS.values()]
            if not np.isnan(results[-1, k, 0]):
                solved = game
        times = np.nanmedian(results[..., 0], axis=1)
        for name, seconds, found in zip(SOLVERS, times, results, strict=True):
            ratio = times[-1] / seconds
            _, error, gap = np.nanmax(found, axis=0)
            lines.append(
                f"| {m} × {n} | {name} | {1000 * seconds:,.3f} | {ratio:,.1f}× "
                f"| {error:.0e} | {gap:.0e} "
                f"| {np.isnan(found[:, 0]).sum()} of {count} |"
            )
    lines.append(
        "\nSquare games are antisymmetric and Gaussian; 10 × 57 is a table of uniform "
        "scores, min-max scaled. Each has one equilibrium. Time is the median CPU time "
        "a game, on one thread, with the solvers taking turns. Speed-up is over "
        f"OpenSpiel {version('open_spiel')} at its defaults. Error is the largest "
        "error of a weight, against a verified linear solve. Gap is the largest "
        "exploitability, as a share of the payoffs' range.\n\n"
        "The large ratio at 10 × 57 is mostly OpenSpiel's model building: it states a "
        "constraint for every pair of an agent and a task, which cvxpy then compiles. "
        f"Its numerical solver takes {share_in_solver(solved):.1%} of its time, so "
        "the row for one cvxpy program is the fairer comparison."
    )
    lines += large_games(args.earlier, args.patience)
    sys.argv[1:2] = ["PATH_TO_0.1.0"]
    publish(__file__, "\n".join(lines))


if __name__ == "__main__":
    # The peers warn of inaccurate solutions, which the table shows.
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main()
