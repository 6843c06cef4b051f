"""Bundled code gives the seeded results of its revision.

After a change of results, raise the number in ribs_eval/study/_revisions.py. Then, and
after adding an algorithm or a domain, run this file as a script to note the results.
"""

import json
from pathlib import Path

import numpy as np
import pytest

from ribs_eval import study
from ribs_eval.study._bundled._named import named_domains
from ribs_eval.study._replay._definition import REVISION, Definition

NOTED = Path(__file__).with_name("reference_runs.json")
# Their episodes depend on the versions of the simulators.
SIMULATED = {"lunar_lander", "half_cheetah"}
DOMAINS = {n: d for n, d in named_domains().items() if n not in SIMULATED}
BUNDLED = {f"algorithm {name}": item for name, item in study.ALGORITHMS.items()}
BUNDLED |= {f"domain {name}": item for name, item in DOMAINS.items()}


def search(algorithm):
    """Few iterations, so that the rounding of another CPU cannot grow."""
    domain = study.sphere(4, (200, 200))
    # Without noise, most of what these do would not show.
    noisy = algorithm in [study.nash_noisy, study.me_sampling, study.extract_me]
    scheduler = algorithm(domain, 100, **({"batch_size": 32} if noisy else {}))
    rng = np.random.default_rng(100)
    for _ in range(5):
        objective, measures = domain.evaluate(scheduler.ask())
        noise = noisy * rng.normal(0, 0.05, (len(objective), 3))
        scheduler.tell(objective + noise[:, 0], measures + noise[:, 1:])
    elites = scheduler.result_archive.data()
    return [len(elites["objective"]), np.abs(elites["solution"]).sum()]


def evaluations(domain):
    rng = np.random.default_rng(100)
    if domain.operators:
        solutions = [domain.initial_solutions[0]]
        for operator in [*domain.operators.values()] * 3:
            parent = np.copy(solutions[-1]) if np.ndim(solutions[0]) else solutions[-1]
            solutions.append(operator(parent, solutions[0], rng))
        solutions = np.array(solutions, dtype=domain.solution_dtype)
    else:
        solutions = rng.random((8, domain.solution_dim))
    seeds = [list(range(len(solutions)))] * domain.stochastic
    objective, measures = domain.evaluate(solutions, *seeds)[:2]
    return [np.sum(objective), *np.sum(measures, axis=0)]


def reference(item):
    values = evaluations(item) if isinstance(item, study.Domain) else search(item)
    return {
        "revision": int(Definition(item).settings[REVISION]),
        "results": [float(f"{value:.10g}") for value in values],
    }


@pytest.mark.parametrize("name", BUNDLED)
def test_results_are_those_of_the_revision(name):
    noted, now = json.loads(NOTED.read_text()).get(name), reference(BUNDLED[name])
    assert noted, __doc__
    assert now["revision"] == noted["revision"], __doc__
    # The maze is chaotic, and in float32: other vector instructions move it by 0.4%.
    tolerance = 2e-2 if name == "domain maze" else 1e-6
    assert now["results"] == pytest.approx(noted["results"], rel=tolerance), __doc__


if __name__ == "__main__":
    before = json.loads(NOTED.read_text()) if NOTED.exists() else {}
    after = {name: reference(item) for name, item in BUNDLED.items()}
    for name in before.keys() & after.keys():
        old, new = before[name], after[name]
        if old != new and old["revision"] == new["revision"]:
            print(f"The {name} has changed. Raise its revision if that is released.")
    lines = [
        f" {json.dumps(name)}: {json.dumps(noted)}" for name, noted in after.items()
    ]
    NOTED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
