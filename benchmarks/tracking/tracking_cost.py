"""What tracking costs: per iteration, as the archive grows, and in memory."""

import time
import tracemalloc

import numpy as np
from ribs.archives import GridArchive
from ribs.emitters import GaussianEmitter
from ribs.schedulers import Scheduler

from benchmarks.common import harness
from benchmarks.common.tables import select, values
from ribs_eval.tracking import Event, QDScoreAUC, TrackedScheduler

DIM, EMITTERS, BATCH = 100, 15, 36
ITERATIONS = 1000
EVENTS = 5000  # Enough to include a full reading that the error bound asks for.
HISTORY = 1_000_000


class Timed:
    """A scheduler that adds up the time spent in its ask and tell."""

    def __init__(self, scheduler):
        self.scheduler = scheduler
        self.archive = self.result_archive = scheduler.archive
        self.seconds = 0.0

    def ask(self):
        start = time.process_time()
        solutions = self.scheduler.ask()
        self.seconds += time.process_time() - start
        return solutions

    def tell(self, objective, measures):
        start = time.process_time()
        self.scheduler.tell(objective, measures)
        self.seconds += time.process_time() - start


def sphere(solutions):
    worst = DIM * (5.12 + 2.048) ** 2
    objective = 100 * (1 - np.sum((solutions - 2.048) ** 2, axis=1) / worst)
    clipped = np.divide(
        5.12, solutions, out=solutions.copy(), where=np.abs(solutions) > 5.12
    )
    return objective, clipped.reshape(len(solutions), 2, -1).sum(axis=2)


def time_tracking(scheduler, evaluate, iterations, **options):
    """Mean seconds per iteration spent in tracking, and in everything else.

    Both come from the same iterations, so drift in the machine's speed cancels. The
    timers' own cost falls on tracking.
    """
    inner = Timed(scheduler)
    outer = Timed(TrackedScheduler(inner, [QDScoreAUC()], **options))
    outer.tell(*evaluate(outer.ask()))
    inner.seconds = outer.seconds = 0.0
    start = time.process_time()
    for _ in range(iterations):
        outer.tell(*evaluate(outer.ask()))
    total, tracking = time.process_time() - start, outer.seconds - inner.seconds
    return tracking / iterations, (total - tracking) / iterations


def map_elites(seed):
    archive = GridArchive(
        solution_dim=DIM, dims=[100, 100], ranges=[(-256, 256)] * 2, seed=seed
    )
    emitters = [
        GaussianEmitter(archive, sigma=0.5, x0=np.zeros(DIM), batch_size=BATCH, seed=s)
        for s in np.random.SeedSequence(seed).spawn(EMITTERS)
    ]
    return time_tracking(Scheduler(archive, emitters), sphere, ITERATIONS)


def full_grid(side):
    archive = GridArchive(solution_dim=2, dims=[side, side], ranges=[(0, 1)] * 2)
    centres = (np.indices((side, side)).reshape(2, -1).T + 0.5) / side
    archive.add(centres, np.ones(len(centres)), centres)
    assert len(archive) == side**2
    return archive


class Improver:
    """Improves random cells of some archives, of which the first is scored."""

    def __init__(self, *archives):
        self.archive, self.archives = archives[0], archives
        self.rng = np.random.default_rng(0)

    def ask(self):
        return self.rng.random((EMITTERS * BATCH, 2))

    def evaluate(self, solutions):
        best = max(archive.stats.obj_max for archive in self.archives)
        return best + 0.001 * self.rng.random(len(solutions)), solutions

    def tell(self, objective, measures):
        for archive in sorted(self.archives, key=len):
            archive.add(measures, objective, measures)


def event_seconds(*archives, events=EVENTS):
    loop = Improver(*archives)
    return time_tracking(loop, loop.evaluate, events, initial_evaluations=0)[0]


def history_megabytes():
    archive = GridArchive(solution_dim=1, dims=[1], ranges=[(0, 1)])
    auc, same = QDScoreAUC(), {"qd_score": 1.0, "coverage": 1.0, "obj_max": 1.0}
    same |= {"batch_size": 1, "num_elites": 1, "archive": archive, "source": None}
    auc.history()  # Imports pandas.
    tracemalloc.start()
    for i in range(1, HISTORY + 1):
        auc(Event(iteration=i, evaluations=i, auc=float(i), **same))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 1e6, auc.history().memory_usage().sum() / 1e6


def measure(part, seed=None):
    if part == "iteration":
        tracking, rest = map_elites(seed)
        return {"share": tracking / rest}
    if part == "memory":
        return dict(zip(["recorded", "frame"], history_megabytes(), strict=True))
    small_grid, large_grid = full_grid(100), full_grid(1000)
    return {
        "alone": event_seconds(small_grid),
        "small": event_seconds(small_grid, large_grid, events=EVENTS // 5),
        "large": event_seconds(large_grid, small_grid),
    }


def page(rows):
    shares = values(rows, "share", part="iteration")
    event, memory = (select(rows, part=part).iloc[0] for part in ["event", "memory"])
    return f"""
# The cost of tracking

Times are the CPU time of a `TrackedScheduler` with a `QDScoreAUC`, less that of the
scheduler inside it, in the same iterations.

| Measure | Result |
| --- | --- |
| Added to a MAP-Elites iteration | {np.median(shares):.1%} |
| An event at 1,000,000 elites over one at 10,000 | {event.large / event.small:.2f} |
| The same, with the small grid run alone | {event.large / event.alone:.2f} |
| Peak memory to record {HISTORY:,} events | {memory.recorded:.0f} MB |
| The DataFrame that `history()` makes of them | {memory.frame:.0f} MB |

MAP-Elites runs on the {DIM}-dimensional sphere with a 100 × 100 grid and {EMITTERS}
Gaussian emitters of {BATCH} solutions, for {ITERATIONS:,} iterations. The figure is the
median of {len(shares)} seeds, which span {shares.min():.1%} to {shares.max():.1%}.

Both grids are full and float64, and every batch of {EMITTERS * BATCH} improves them.
pyribs' own `add` sweeps arrays as long as the grid, which empties the processor's
caches and slows whatever runs next. So the first ratio adds each batch to both grids
and scores one: an event takes {event.small * 1e6:.0f} µs on the small grid and
{event.large * 1e6:.0f} µs on the large one. With the small grid alone it takes
{event.alone * 1e6:.0f} µs.
"""


if __name__ == "__main__":
    plan = harness.cases(part=["iteration"], seed=harness.SEEDS[:3])
    plan += harness.cases(part=["event", "memory"])
    harness.run(__file__, plan, measure, page)
