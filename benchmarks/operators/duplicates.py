"""How many evaluations are repeats, on a space of 17,280 points."""

import numpy as np

from benchmarks.common import harness, search
from benchmarks.common.tables import markdown, mean, values
from ribs_eval import study

SIZES = np.array([6, 8, 5, 4, 6, 3])
ALGORITHMS = ["map_elites", "line_map_elites", "nash_portfolio"]
SETTINGS = [(1000, 10), (1000, 100), (10_000, 100)]
PLAN = [
    case
    for evaluations, batch_size in SETTINGS
    for case in harness.cases(
        evaluations=[evaluations],
        batch_size=[batch_size],
        algorithm=ALGORITHMS,
        seed=harness.SEEDS,
    )
]


def evaluate(x):
    unit = x / (SIZES - 1)
    measures = [unit[:, ::2].mean(axis=1), unit[:, 1::2].mean(axis=1)]
    return 100 * np.exp(-np.var(unit * [1, 2, 3, 3, 2, 1], axis=1)), np.transpose(
        measures
    )


DOMAIN = study.Domain(
    evaluate,
    solution_dim=len(SIZES),
    solution_dtype=int,
    lower_bounds=0,
    upper_bounds=SIZES - 1,
    ranges=[(0, 1)] * 2,
    dims=[12, 12],
)


def measure(evaluations, batch_size, algorithm, seed):
    scheduler = study.ALGORITHMS[algorithm](DOMAIN, seed, batch_size=batch_size)
    seen = set()
    for _ in range(evaluations // batch_size):
        solutions = scheduler.ask()
        seen.update(map(tuple, solutions))
        scheduler.tell(*evaluate(solutions))
    return {
        "repeats": 1 - len(seen) / evaluations,
        "qd_score": search.qd_score(scheduler.result_archive),
    }


def page(rows):
    def line(**case):
        repeats = values(rows, "repeats", **case)
        return {
            "Evaluations": f"{case['evaluations']:,}",
            "Batch": str(case["batch_size"]),
            "Algorithm": f"`{case['algorithm']}`",
            "Repeats": f"{repeats.mean():.1%}",
            "On the worst seed": f"{repeats.max():.1%}",
            "QD score per cell": mean(values(rows, "qd_score", **case), 1),
        }

    table = [
        line(evaluations=evaluations, batch_size=batch_size, algorithm=algorithm)
        for evaluations, batch_size in SETTINGS
        for algorithm in ALGORITHMS
    ]
    return f"""
# Repeated evaluations on a small space

[The domain](../operators/duplicates.py) has {len(SIZES)} integer parameters, which make
{SIZES.prod():,} solutions, and 12 × 12 cells. An evaluation is a repeat if the run has
evaluated that solution before. Figures are means over {rows["seed"].nunique()} seeds,
with 95% intervals in brackets.

{markdown(table)}
"""


if __name__ == "__main__":
    harness.run(__file__, PLAN, measure, page)
