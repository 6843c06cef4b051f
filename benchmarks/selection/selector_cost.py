"""The selectors' own time in an iteration, and how it grows with the archive."""

import time
from unittest import mock

import numpy as np
from ribs.archives import GridArchive
from ribs.schedulers import Scheduler

from benchmarks.common import harness
from benchmarks.common.tables import markdown, values
from ribs_eval import NashArchive, NashScheduler, study

ITERATIONS = 300
SIDES = [100, 317]  # Full grids of 10,000 and 100,489 elites.


class Clock:
    """Adds up the time spent in chosen methods, counting nested calls once."""

    def __init__(self):
        self.seconds = 0.0
        self.depth = 0

    def watch(self, owner, *names):
        for name in names:
            # Wrappers forward plain assignments to what they wrap.
            object.__setattr__(owner, name, self.timed(getattr(owner, name)))

    def timed(self, method):
        def call(*args, **options):
            self.depth += 1
            start = time.process_time()
            try:
                return method(*args, **options)
            finally:
                self.depth -= 1
                self.seconds += (time.process_time() - start) * (not self.depth)

        return call


def plain(domain, seed):
    """Returns MAP-Elites; its whole iteration is timed."""
    return study.map_elites(domain, seed), None


def parents(domain, seed):
    """Returns Nash parents, timed in all of sample_elites and the wrapper's add."""
    scheduler, outer, inner = study.nash_parents(domain, seed), Clock(), Clock()
    outer.watch(scheduler.archive, "sample_elites", "add")
    inner.watch(scheduler.archive.unwrapped, "add")
    return scheduler, lambda: outer.seconds - inner.seconds


def emitters(domain, seed):
    """Returns Nash emitters, timed in all but the stock Scheduler inside."""
    scheduler, outer = study.nash_emitters(domain, seed), Clock()
    outer.watch(scheduler, "ask", "tell")
    start = STOCK.seconds
    return scheduler, lambda: outer.seconds - (STOCK.seconds - start)


STOCK = Clock()


def costs(domain, seed, iterations, fill):
    """Milliseconds an iteration for each set-up. They take turns in blocks."""
    runs = [make(domain, seed) for make in [plain, parents, emitters]]
    spent = np.zeros(3)
    for scheduler, _ in runs:
        if fill:
            fill(scheduler.archive)
    for block in range(1 + iterations // 50):
        for i, (scheduler, own) in enumerate(runs):
            clock = own or time.process_time
            start = clock()
            for _ in range(50 if block else 2):  # The first block compiles and imports.
                scheduler.tell(*domain.evaluate(scheduler.ask()))
            spent[i] += (clock() - start) * bool(block)
    return 1e3 * spent / iterations


def fill_grid(archive: GridArchive):
    """Puts a poor elite in every cell."""
    cells = archive.int_to_grid_index(np.arange(archive.cells))
    measures = (cells + 0.5) / archive.dims * 512 - 256
    solutions = np.repeat(measures / 50, 50, axis=1)
    objective = np.random.default_rng(0).uniform(0, 10, len(cells))
    archive.add(solutions, objective, measures)


def measure(iterations, seed):
    timed = {name: STOCK.timed(getattr(Scheduler, name)) for name in ["ask", "tell"]}
    with mock.patch.multiple(Scheduler, **timed):
        small, large = (
            costs(study.sphere(dims=[side] * 2), seed, 100, fill_grid) for side in SIDES
        )
        standard = costs(study.sphere(), seed, iterations, None)
    return {"standard": standard, "small": small, "large": large}


def line(label, by_seed, form):
    heads = ["MAP-Elites iteration", NashArchive.__name__, NashScheduler.__name__]
    cells = map(form.format, np.median(by_seed, axis=0))
    return {"": label, **dict(zip(heads, cells, strict=True))}


def page(rows):
    standard, small, large = (values(rows, k) for k in ["standard", "small", "large"])
    table = [
        line("Standard run (ms)", standard, "{:.2f}"),
        line("As a share", standard / standard[:, :1], "{:.2f}"),
        line(f"{SIDES[0] ** 2:,} elites (ms)", small, "{:.2f}"),
        line(f"{SIDES[1] ** 2:,} elites (ms)", large, "{:.2f}"),
        line("Growth", large / small, "{:.1f}"),
    ]
    return f"""
# The cost of the selectors

{markdown(table)}

The first column is a whole iteration of `map_elites` on the standard sphere: 540
solutions asked, evaluated and told. `NashArchive` is timed in `nash_parents`: all of
`sample_elites`, and what it adds to `add`. `NashScheduler` is timed in `nash_emitters`:
`ask` and `tell`, less the time of the emitters and the archive under a stock
`Scheduler`. The three take turns in blocks of 50 iterations. Times are CPU time
on one thread, and each figure is the median of {len(rows)} seeds.

The standard run has {ITERATIONS:,} iterations. The other two start from full grids, and
have 100.
"""


if __name__ == "__main__":
    plan = harness.cases(iterations=[ITERATIONS], seed=harness.SEEDS[:3])
    harness.run(__file__, plan, measure, page)
