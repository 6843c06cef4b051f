"""The portfolio, with and without its model, at 200 to 1,500 evaluations.

The rows of BOP-Elites need pymoo, and take ten minutes each.
"""

import itertools
import pickle
import time

import numpy as np

from benchmarks.common import harness
from benchmarks.common.search import summary
from benchmarks.common.tables import best
from ribs_eval import study

from . import _ours, _rivals
from ._page import ABLATED, ABLATIONS, page, plot
from ._problems import PROBLEMS, Problem
from ._rivals import BATCH, RIVALS

SEEDS = range(100, 110)
BOP_SECONDS = 600
# Problems with 100 parameters and 10,000 cells.
_CENTROIDS = np.random.default_rng(0).uniform(-51.2, 51.2, (10_000, 10))
LARGE = {
    "sphere": Problem(study.sphere(100), 10_000),
    "sphere_cvt": Problem(study.sphere(100, measures=10, centroids=_CENTROIDS), 2_000),
}
ALL = PROBLEMS | LARGE


def _cases(names, algorithms, seeds, times=lambda name: 1, **more):
    return [
        case | {"evaluations": times(name) * ALL[name].budget} | more
        for name in names
        for case in harness.cases(problem=[name], algorithm=algorithms, seed=seeds)
    ]


def _longer(name):
    return 4 if PROBLEMS[name].dear else 8 if name == "maze" else 25


_OURS = ["nash_portfolio", "nash_surrogate"]
_RACED = ["arm_10x10", "rastrigin"]
PLAN = [
    *_cases(PROBLEMS, [*RIVALS, *_OURS], SEEDS),
    *_cases(ABLATED, ABLATIONS, SEEDS[:5]),
    *_cases(PROBLEMS, ["best_rival"], SEEDS[:5], _longer, test="reach"),
    *_cases(["sphere"], _OURS, SEEDS[:3]),
    *_cases(["sphere"], _OURS[1:], SEEDS[:1], lambda name: 2, test="cost"),
    *_cases(["sphere_cvt"], _OURS[1:], SEEDS[:1], test="cost"),
    *harness.cases(test=["race"], problem=_RACED, algorithm=["bop_elites"], seed=[100]),
    *harness.cases(
        test=["race"],
        problem=_RACED,
        algorithm=_OURS[1:],
        evaluations=[300],
        seed=SEEDS[:3],
    ),
]


def _figures(run, evaluations):
    scores = list(itertools.islice(run, evaluations // BATCH))
    return summary(BATCH * np.arange(1, len(scores) + 1), scores, evaluations)


def _search(problem, algorithm, evaluations, seed):
    task = ALL[problem]
    if algorithm in RIVALS:
        return _figures(RIVALS[algorithm](task, seed), evaluations)
    with _ours.limits_of(algorithm):
        search = _ours.scheduler(task, seed, algorithm)
        figures = _figures(_ours.scores(task, seed, search), evaluations)
    return figures | {"share": search.shares.get("surrogate", 0.0)}


def _reach(problem, algorithm, evaluations, seed):
    """Runs the rival with the best final score for longer."""
    rows = harness.stored_rows("small_budgets")
    rival = best(rows, "qd_score", RIVALS, problem=problem)
    run = RIVALS[rival](PROBLEMS[problem], seed)
    scores = list(itertools.islice(run, evaluations // BATCH))
    counts = np.unique(np.geomspace(1, len(scores), 60).round().astype(int))
    kept = [float(f"{scores[count - 1]:.5g}") for count in counts]
    return {"rival": rival, "counts": BATCH * counts, "scores": kept}


def _race(problem, algorithm, seed, evaluations=None):
    """Returns the QD score and the CPU time after each evaluation, one at a time."""
    task, start, steps = PROBLEMS[problem], time.process_time(), []
    if algorithm == "bop_elites":
        run = _rivals.bop_elites(task, seed)
    else:
        search = _ours.scheduler(task, seed, algorithm, batch_size=1)
        run = enumerate(_ours.scores(task, seed, search), 1)
    for count, score in itertools.islice(run, evaluations):
        if (seconds := time.process_time() - start) > BOP_SECONDS:
            break
        steps.append((count, float(f"{score:.5g}"), round(seconds, 2)))
    counts, scores, seconds = zip(*steps, strict=True)
    return {"counts": counts, "scores": scores, "seconds": seconds}


def _cost(problem, algorithm, evaluations, seed):
    """Times each thousand evaluations, and weighs the scheduler's state after it."""
    task, milliseconds, megabytes = ALL[problem], [], []
    search = _ours.scheduler(task, seed, algorithm)
    run = _ours.scores(task, seed, search)
    for _ in range(evaluations // 1000):
        start = time.process_time()
        list(itertools.islice(run, 1000 // BATCH))
        milliseconds.append(round(time.process_time() - start, 2))
        whole, archive = (len(pickle.dumps(x)) for x in (search, search.archive))
        megabytes.append(round((whole - archive) / 1e6, 2))
    return {"milliseconds": milliseconds, "megabytes": megabytes}


def measure(test=None, **case):
    tests = {None: _search, "reach": _reach, "race": _race, "cost": _cost}
    return tests[test](**case)


if __name__ == "__main__":
    harness.run(__file__, PLAN, measure, page, plot=plot, packages=["scikit-learn"])
