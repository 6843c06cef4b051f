"""Nash parents against uniform ones, from a coarse grid to a fine one."""

from benchmarks.common import harness
from benchmarks.common.search import search
from benchmarks.common.tables import markdown, ratio, values
from ribs_eval import study

EVALUATIONS = 108_000
SIDES = [10, 30, 100]
VARIABLES = {"sphere": 20, "arm": 12}
PAIR = ["nash_parents", "map_elites"]
PLAN = harness.cases(
    domain=VARIABLES,
    side=SIDES,
    algorithm=PAIR,
    evaluations=[EVALUATIONS],
    seed=harness.SEEDS,
)


def measure(domain, side, algorithm, evaluations, seed):
    problem = getattr(study, domain)(VARIABLES[domain], dims=(side, side))
    scheduler = study.ALGORITHMS[algorithm](problem, seed)
    return search(problem, scheduler, evaluations, seed)


def page(rows):
    def gain(**case):
        return ratio(*(values(rows, "auc", algorithm=a, **case) for a in PAIR), 3)

    table = [
        {"Cells": f"{side} × {side}"}
        | {
            f"{name}, {count} variables": gain(domain=name, side=side)
            for name, count in VARIABLES.items()
        }
        for side in SIDES
    ]
    return f"""
# Nash parents and the size of the grid

The mean AUC of `nash_parents` over that of `map_elites`, with its 95% interval.
Each run has {EVALUATIONS:,} evaluations in batches of 540, and default options.
The seeds are {rows["seed"].min()} to {rows["seed"].max()}.

{markdown(table)}
"""


if __name__ == "__main__":
    harness.run(__file__, PLAN, measure, page)
