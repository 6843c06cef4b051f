"""The portfolio, with and without its model, at 200 to 1,500 evaluations."""

import itertools

import numpy as np

from benchmarks.common import harness
from benchmarks.common.search import summary
from benchmarks.common.tables import best, markdown, ratio, values

from . import _ours
from ._problems import PROBLEMS
from ._rivals import BATCH, RIVALS

SEEDS = range(100, 110)
PLAN = [
    case
    for name, problem in PROBLEMS.items()
    for case in harness.cases(
        problem=[name],
        algorithm=[*RIVALS, "nash_portfolio"],
        evaluations=[problem.budget],
        seed=SEEDS,
    )
]


def measure(problem, algorithm, evaluations, seed):
    task, extra = PROBLEMS[problem], {}
    if algorithm in RIVALS:
        run = RIVALS[algorithm](task, seed)
    else:
        search = _ours.scheduler(task, seed, algorithm)
        run = _ours.scores(task, seed, search)
    scores = list(itertools.islice(run, evaluations // BATCH))
    if algorithm not in RIVALS:
        extra = {"share": search.shares.get("surrogate", 0.0)}
    return summary(BATCH * np.arange(1, len(scores) + 1), scores, evaluations) | extra


def page(rows):
    table = []
    for name in PROBLEMS:
        rival = best(rows, "auc", RIVALS, problem=name)
        pair = ["nash_portfolio", rival]
        aucs = [values(rows, "auc", problem=name, algorithm=a) for a in pair]
        table.append({"Problem": name, "Best rival": rival, "Portfolio": ratio(*aucs)})
    return f"# Small budgets\n\n{markdown(table)}"


if __name__ == "__main__":
    harness.run(__file__, PLAN, measure, page, packages=["scikit-learn"])
