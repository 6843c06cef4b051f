"""The time of a whole iteration of the portfolio, as the archive grows."""

import time
from functools import partial

import numpy as np

from benchmarks.common import harness
from benchmarks.common.tables import markdown
from ribs_eval import NashArchive, study

from ._suite import many_measures

BLOCKS, ITERATIONS = 3, 20
ALGORITHMS = {
    "`cma_mae`": study.cma_mae,
    "`nash_portfolio`": study.nash_portfolio,
    "`me_map_elites`": study.me_map_elites,
    "`nash_emitters`": study.nash_emitters,
    "with `NashArchive` too": partial(study.nash_emitters, wrap=NashArchive),
}
DOMAINS = {
    **{
        f"grid, {side**2:,} cells": partial(study.sphere, dims=[side] * 2)
        for side in [100, 317, 1000]
    },
    "CVT, 10 measures, 10,000 cells": partial(many_measures, 10),
}


def fill(scheduler, domain):
    """Puts a poor elite in about two cells of five, so that many offspring gain."""
    rng = np.random.default_rng(0)
    count = scheduler.archive.cells // 2
    measures = rng.uniform(*np.transpose(domain.ranges), (count, len(domain.ranges)))
    share = domain.solution_dim // len(domain.ranges)
    batch = (
        np.repeat(measures / share, share, axis=1),
        rng.uniform(0, 10, count),
        measures,
    )
    scheduler.archive.add(*batch)
    if scheduler.result_archive is not scheduler.archive:
        scheduler.result_archive.add(*batch)


def measure(archive, seed):
    domain = DOMAINS[archive]()
    schedulers = [make(domain, seed) for make in ALGORITHMS.values()]
    spent = np.zeros(len(schedulers))
    for block in range(1 + BLOCKS):
        for i, scheduler in enumerate(schedulers):
            if not block:  # The first block also compiles and imports.
                fill(scheduler, domain)
            start = time.process_time()
            for _ in range(ITERATIONS if block else 6):
                scheduler.tell(*domain.evaluate(scheduler.ask()))
            spent[i] += (time.process_time() - start) * bool(block)
    return {"milliseconds": 1e3 * spent / BLOCKS / ITERATIONS}


def page(rows):
    table = [
        {
            "Archive": label,
            **{name: f"{t:.1f}" for name, t in zip(ALGORITHMS, times, strict=True)},
            "Portfolio over CMA-MAE": f"{times[1] / times[0]:.2f}",
        }
        for label, times in zip(rows["archive"], rows["milliseconds"], strict=True)
    ]
    return f"""
# The cost of the portfolio

Milliseconds of CPU time on one thread for a whole iteration on the sphere: 540
solutions asked, evaluated and told.

{markdown(table)}

Each archive starts with poor elites in about 40% of its cells. The algorithms take
turns in {BLOCKS} blocks of {ITERATIONS} iterations. The last of them is `nash_emitters`
on a `NashArchive`, whose many look-ups are slow on CVT cells. The last three choose
unlike emitters, so their differences are not the selectors' time alone: that is
[measured apart](selector_cost.md).
"""


if __name__ == "__main__":
    harness.run(__file__, harness.cases(archive=DOMAINS, seed=[100]), measure, page)
