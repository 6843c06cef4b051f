"""Searches on domains whose evaluations fail, with ``on_failure="skip"``."""

import dataclasses
import tempfile
from functools import partial

import numpy as np

from benchmarks.common import harness
from benchmarks.common.tables import best, markdown, ratio, values
from ribs_eval import analysis, study

OURS = "nash_portfolio"
RIVALS = ["map_elites", "line_map_elites", "me_map_elites", "cma_mae"]
EVALUATIONS, BATCH = 10_800, 108
SPHERE = study.sphere(20, (30, 30))


def at_random(x, rng):
    return rng.random(len(x)) < 0.2


def outside_a_slab(x, rng):
    return (np.abs(x[:, ::4] - x[:, 1::4]) > 1).any(axis=1)


def near_the_start(x, rng):
    return np.linalg.norm(x, axis=1) < 4


FAULTS = {
    "at random": (at_random, "one evaluation in five, whatever the solution"),
    "constraints": (
        outside_a_slab,
        "if the parameters in any of five pairs differ by more than 1",
    ),
    "a failing start": (
        near_the_start,
        "within 4 of the start, which a first step of the domain's σ does not leave",
    ),
}
PLAN = harness.cases(
    fault=FAULTS,
    algorithm=[*RIVALS, OURS],
    evaluations=[EVALUATIONS],
    seed=harness.SEEDS,
)


def evaluate(fails, x, seeds):
    objective, measures = SPHERE.evaluate(x)
    failed = fails(x, np.random.default_rng(seeds[0]))
    return np.where(failed, np.nan, objective), measures


def measure(fault, algorithm, evaluations, seed):
    domain = dataclasses.replace(
        SPHERE,
        evaluate=partial(evaluate, FAULTS[fault][0]),
        stochastic=True,
        on_failure="skip",
    )
    make = partial(study.ALGORITHMS[algorithm], batch_size=BATCH)
    with tempfile.TemporaryDirectory() as folder:
        study.run_study(
            folder,
            {fault: domain},
            {algorithm: make},
            seeds=[seed],
            evaluations=evaluations,
            keep_solutions=False,
            jobs=1,
            progress=False,
        )
        run = analysis.read_study(folder).iloc[0]
    return {
        "auc": run["auc"] / evaluations / run["cells"],
        "failed": run["failures"] / evaluations,
    }


def page(rows):
    def line(fault):
        rival = best(rows, "auc", RIVALS, fault=fault)
        auc, failed = (
            [values(rows, figure, fault=fault, algorithm=a) for a in [OURS, rival]]
            for figure in ["auc", "failed"]
        )
        found = auc[1].any()
        return {
            "Failures": fault,
            "An evaluation fails": FAULTS[fault][1],
            "Portfolio: mean QD score per cell": f"{auc[0].mean():.1f}",
            "Portfolio: failed": f"{failed[0].mean():.0%}",
            "Best rival": f"`{rival}`" if found else "none finds an elite",
            "Rival: failed": f"{failed[1].mean():.0%}",
            "AUC over the rival's": ratio(*auc) if found else "",
        }

    return f"""
# Searches whose evaluations fail

The sphere with 20 parameters and 30 × 30 cells gives NaN in place of some results, and
has `on_failure="skip"`. Each run is a study of {EVALUATIONS:,} evaluations, failed ones
included, in batches of {BATCH}. The best rival has the greatest mean AUC of
`{"`, `".join(RIVALS)}`.
Figures are means over {rows["seed"].nunique()} seeds, with 95% intervals in brackets.

{markdown([line(fault) for fault in FAULTS])}
"""


if __name__ == "__main__":
    harness.run(__file__, PLAN, measure, page)
