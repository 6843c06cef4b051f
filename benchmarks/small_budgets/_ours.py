"""The portfolio with and without its model, as generators like the rivals."""

from ribs_eval.selection import nash_portfolio

from ._rivals import BATCH

OPTIONS = {
    "nash_portfolio": {},
    "nash_surrogate": {"surrogate": True},
    "uniform_shares": {"surrogate": True, "rule": "uniform"},
    "greedy_shares": {"surrogate": True, "rule": "greedy"},
}


def scheduler(problem, seed, name, batch_size=BATCH):
    """Returns the portfolio with no setting but those that describe the problem."""
    domain = problem.domain
    if problem.low is None:
        space = {"x0": domain.x0, "sigma": domain.sigma}
    else:
        space = {"lower_bounds": problem.low, "upper_bounds": problem.high}
    if problem.kinds:
        space["kinds"] = problem.kinds
    if problem.fails:
        space["on_failure"] = "skip"
    return nash_portfolio(
        domain.archive(seed), batch_size=batch_size, seed=seed, **space, **OPTIONS[name]
    )


def scores(problem, seed, search):
    """Yields the QD score after every batch of the scheduler ``search``."""
    evaluate = problem.evaluator(seed)
    while True:
        search.tell(*evaluate(search.ask()))
        yield float(search.archive.stats.qd_score)
