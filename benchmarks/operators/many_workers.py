"""``propose`` and ``report`` against lockstep, for 64 workers on a simulated clock."""

import heapq
import itertools
import time

import numpy as np

from benchmarks.common import harness, search
from benchmarks.common.tables import markdown, ratio, values
from ribs_eval import study

WORKERS, EVALUATIONS = 64, 9600
MEAN_SECONDS = 1.0
DOMAINS = {
    "sphere": study.sphere(20, (30, 30)),
    "arm": study.arm(12, (30, 30)),
    "tile_map": study.tile_map(),
}


class Clock:
    """Simulated time, to which the scheduler's calls add their real CPU time."""

    def __init__(self):
        self.now = self.in_scheduler = 0.0

    def call(self, method, *arguments):
        start = time.process_time()
        result = method(*arguments)
        seconds = time.process_time() - start
        self.now += seconds
        self.in_scheduler += seconds
        return result


def lockstep(domain, scheduler, episodes, clock):
    for batch in episodes.reshape(-1, WORKERS):
        solutions = clock.call(scheduler.ask)
        clock.now += batch.max()
        clock.call(scheduler.tell, *domain.evaluate(solutions))


def any_order(domain, scheduler, episodes, clock):
    running, waiting = [], iter(episodes)
    while True:
        for seconds in itertools.islice(waiting, WORKERS - len(running)):
            proposal = clock.call(scheduler.propose, 1)
            heapq.heappush(running, (clock.now + seconds, id(proposal), proposal))
        if not running:
            return
        end, _, proposal = heapq.heappop(running)
        clock.now = max(clock.now, end)
        clock.call(scheduler.report, proposal, *domain.evaluate(proposal.solutions))


LOOPS = {"lockstep": lockstep, "any_order": any_order}
PLAN = harness.cases(
    domain=DOMAINS, loop=LOOPS, evaluations=[EVALUATIONS], seed=harness.SEEDS[:3]
)


def measure(domain, loop, evaluations, seed):
    domain, clock = DOMAINS[domain], Clock()
    spare = study.nash_portfolio(domain, seed, batch_size=WORKERS)
    search.search(domain, spare, 10 * WORKERS, seed)  # Compiles and imports.
    scheduler = study.nash_portfolio(domain, seed, batch_size=WORKERS)
    episodes = MEAN_SECONDS * np.random.default_rng(seed).lognormal(
        -0.5, 1, evaluations
    )
    LOOPS[loop](domain, scheduler, episodes, clock)
    return {
        "qd_score": search.qd_score(scheduler.result_archive),
        "busy": episodes.sum() / WORKERS / clock.now,
        "milliseconds": 1e3 * clock.in_scheduler / evaluations,
    }


def page(rows):
    def line(domain):
        def of(figure, loop="any_order"):
            return values(rows, figure, domain=domain, loop=loop)

        return {
            "Domain": domain,
            "Busy in lockstep": f"{of('busy', 'lockstep').mean():.0%}",
            "Busy in any order": f"{of('busy').mean():.0%}",
            "QD score over lockstep's": ratio(
                of("qd_score"), of("qd_score", "lockstep")
            ),
            "Scheduler: ms an evaluation": f"{of('milliseconds').mean():.2f}",
        }

    return f"""
# Many workers with uneven episodes

{WORKERS} simulated workers do {EVALUATIONS:,} evaluations for the portfolio. In
*lockstep*, `ask` gives each a solution, and `tell` waits for the slowest. In *any
order*, a worker's result goes to `report` at once, and it gets `propose(1)`.

{markdown([line(domain) for domain in DOMAINS])}

Episodes take a log-normal time with a mean of {MEAN_SECONDS:g} s and a σ of 1, whatever
the solution. The scheduler's real CPU time is added to the simulated clock, so the
order of results, and with it the scores, vary a little from one run of a seed to the
next. *Busy* is the workers' share of the time until the last episode ends. Sphere has
20 parameters and arm has 12, on 30 × 30 cells. Figures are means over
{rows["seed"].nunique()} seeds, with 95% intervals in brackets.
"""


if __name__ == "__main__":
    harness.run(__file__, PLAN, measure, page)
