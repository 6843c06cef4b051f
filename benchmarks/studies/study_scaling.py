"""How a study scales with worker processes, and one simulator run with cores."""

import tempfile
import time
import warnings
from pathlib import Path

import pandas as pd

from benchmarks.common.publish import publish
from ribs_eval import analysis, study

DOMAINS = ["sphere", "rastrigin", "plateau", "arm"]
ALGORITHMS = ["map_elites", "line_map_elites", "cma_me_imp", "me_map_elites", "cma_mae"]
BATCH = 540
ITERATIONS = 250
EPISODES = 15 * BATCH


def on_one_and_two_cores(run):
    """Times ``run(folder, cores)``, and checks that the cores change no result."""
    rows, curves = [], []
    for cores in [1, 2]:
        with tempfile.TemporaryDirectory() as scratch:
            start = time.perf_counter()
            run(Path(scratch), cores)
            rows.append({"Cores": cores, "Seconds": time.perf_counter() - start})
            curves.append(analysis.read_study(scratch, curves=True))
    pd.testing.assert_frame_equal(*curves, check_exact=True)
    table = pd.DataFrame(rows)
    table["Speed-up"] = table["Seconds"][0] / table["Seconds"]
    return table.round(2)


def many_runs(folder, cores):
    budget = BATCH * ITERATIONS
    study.run_study(
        folder, DOMAINS, ALGORITHMS, seeds=1, evaluations=budget, jobs=cores
    )


def one_run(folder, cores, episodes=EPISODES):
    lander = {"lander": study.lunar_lander(executor=cores)}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*qd_score_offset")
        study.run_study(
            folder, lander, ["map_elites"], seeds=1, evaluations=episodes, jobs=1
        )


def lander_table():
    # Otherwise the run on one core alone would pay for numba's compilation.
    with tempfile.TemporaryDirectory() as scratch:
        one_run(scratch, 1, episodes=10)
    return on_one_and_two_cores(one_run)


def write(workers, lander):
    publish(
        __file__,
        f"""
# Scaling of studies

Seconds are wall time, from one measurement each, and include starting the worker
processes. One core and two gave identical curves.

## Many runs

`jobs=1` against `jobs=2`, for one seed of the five pyribs algorithms on the four test
functions: 20 runs of {ITERATIONS:,} iterations. Each process compiles pyribs' numba
code once, which weighs on a study this short, and each run stores its elites.

{analysis.format_table(workers, "markdown")}

## One run

One run of `map_elites` on `lunar_lander`, for {EPISODES:,} episodes, without an
executor and with `executor=2`.

{analysis.format_table(lander, "markdown")}
""",
    )


if __name__ == "__main__":
    # Workers first: one worker is this process, which must not have compiled yet.
    write(on_one_and_two_cores(many_runs), lander_table())
