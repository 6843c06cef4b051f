"""How a study scales with worker processes, and one simulator run with cores.

It takes wall time, so run it on a machine with two idle cores.
"""

import tempfile
import time
import warnings

import pandas as pd

from benchmarks.common import harness
from benchmarks.common.tables import markdown, select
from ribs_eval import analysis, study

DOMAINS = ["sphere", "rastrigin", "plateau", "arm"]
ALGORITHMS = ["map_elites", "line_map_elites", "cma_me_imp", "me_map_elites", "cma_mae"]
# Many runs come first: one worker is this process, which must not have compiled yet.
BUDGETS = {"many runs": 81_000, "one run": 4320}
PLAN = [{"part": part, "evaluations": budget} for part, budget in BUDGETS.items()]


def many_runs(folder, cores, budget):
    study.run_study(
        folder, DOMAINS, ALGORITHMS, seeds=1, evaluations=budget, jobs=cores
    )


def one_run(folder, cores, budget):
    lander = {"lander": study.lunar_lander(executor=cores)}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*qd_score_offset")
        study.run_study(
            folder, lander, ["map_elites"], seeds=1, evaluations=budget, jobs=1
        )


def measure(part, evaluations):
    """Times a study on one core and on two, and checks that this changes no result."""
    run = many_runs if part == "many runs" else one_run
    if run is one_run:  # Or one core alone would pay for numba's compilation.
        with tempfile.TemporaryDirectory() as scratch:
            run(scratch, 1, 1080)
    seconds, curves = [], []
    for cores in [1, 2]:
        with tempfile.TemporaryDirectory() as scratch:
            start = time.perf_counter()
            run(scratch, cores, evaluations)
            seconds.append(time.perf_counter() - start)
            curves.append(analysis.read_study(scratch, curves=True))
    pd.testing.assert_frame_equal(*curves, check_exact=True)
    return {"seconds": seconds}


def table(rows, part):
    (seconds,) = select(rows, part=part)["seconds"]
    return markdown(
        [
            {
                "Cores": str(i),
                "Seconds": f"{t:.1f}",
                "Speed-up": f"{seconds[0] / t:.2f}",
            }
            for i, t in enumerate(seconds, 1)
        ]
    )


def page(rows):
    return f"""
# Scaling of studies

Seconds are wall time, from one measurement each, and include starting the worker
processes. One core and two gave identical curves.

## Many runs

`jobs=1` against `jobs=2`, for one seed of the five pyribs algorithms on the four test
functions: 20 runs of {BUDGETS["many runs"]:,} evaluations. Each process compiles
pyribs' numba code once, which weighs on a study this short, and each run stores its
elites.

{table(rows, "many runs")}

## One run

One run of `map_elites` on `lunar_lander`, for {BUDGETS["one run"]:,} episodes, without
an executor and with `executor=2`.

{table(rows, "one run")}
"""


if __name__ == "__main__":
    harness.run(__file__, PLAN, measure, page)
