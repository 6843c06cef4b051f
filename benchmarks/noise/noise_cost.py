"""The time and memory of the noisy and the plain portfolio, as a run goes on."""

import pickle
import time

import numpy as np

from benchmarks.common import harness, search
from benchmarks.common.tables import markdown
from ribs_eval import study

from ._problems import BATCH, PROBLEMS

ALGORITHMS = ["nash_portfolio", "nash_noisy"]
STRETCHES = 5
PLAN = harness.cases(problem=["arm_both"], evaluations=[81_000], seed=[100])


def measure(problem, evaluations, seed):
    domain = PROBLEMS[problem].make()
    schedulers = [
        study.ALGORITHMS[a](domain, seed, batch_size=BATCH) for a in ALGORITHMS
    ]
    seconds, sizes = np.zeros((2, STRETCHES, len(schedulers)))
    with search.evaluation(domain, seed) as evaluate:
        for name in ALGORITHMS:  # Compiles and imports.
            spare = study.ALGORITHMS[name](domain, seed, batch_size=BATCH)
            for _ in range(10):
                spare.tell(*evaluate(spare.ask()))
        for stretch, i in np.ndindex(seconds.shape):
            start = time.process_time()
            for _ in range(evaluations // STRETCHES // BATCH):
                schedulers[i].tell(*evaluate(schedulers[i].ask()))
            seconds[stretch, i] = time.process_time() - start
            sizes[stretch, i] = len(pickle.dumps(schedulers[i]))
    microseconds = 1e6 * seconds * STRETCHES / evaluations
    return {"microseconds": microseconds.round(1), "megabytes": sizes / 1e6}


def page(rows):
    table = [
        {
            "Problem": row.problem,
            "Evaluations so far": f"{(i + 1) * row.evaluations // STRETCHES:,}",
            "Plain: µs": f"{times[0]:.0f}",
            "Noisy: µs": f"{times[1]:.0f}",
            "Noisy over plain": f"{times[1] / times[0]:.1f}",
            "Plain: MB": f"{sizes[0]:.1f}",
            "Noisy: MB": f"{sizes[1]:.1f}",
        }
        for row in rows.itertuples()
        for i, (times, sizes) in enumerate(
            zip(row.microseconds, row.megabytes, strict=True)
        )
    ]
    return f"""
# The cost of `noisy=True`

The portfolio without and with `noisy=True`, on a [noisy problem](noise.md), in
batches of {BATCH}. The two take turns in one process. Times are CPU time on one thread
for each evaluation since the row above, with the cheap evaluation itself. Memory is the
size of the pickled scheduler, with its archive.

{markdown(table)}
"""


if __name__ == "__main__":
    harness.run(__file__, PLAN, measure, page)
