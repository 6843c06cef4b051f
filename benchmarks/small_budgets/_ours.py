"""The portfolio with and without its model, and with parts of it switched off."""

import contextlib
from unittest import mock

from ribs_eval.selection import nash_portfolio
from ribs_eval.selection._portfolio._surrogate import Surrogate, _tuning

from ._rivals import BATCH

_WHOLE_RANGE = (_tuning.LEAST_SHARES[0], _tuning.GREATEST_SHARES[1])
# Each has the options of nash_portfolio, and any fixed limits of the surrogate's share.
VARIANTS = {
    "nash_portfolio": ({}, None),
    "nash_surrogate": ({"surrogate": True}, None),
    "model_alone": ({"surrogate": True}, (1.0, 1.0)),
    "game_alone": ({"surrogate": True}, _WHOLE_RANGE),
    "no_game": ({"surrogate": True, "rule": "uniform"}, _WHOLE_RANGE),
}


def scheduler(problem, seed, name, batch_size=BATCH):
    """Returns the portfolio with no setting but those that describe the problem."""
    domain, options = problem.domain, dict(VARIANTS[name][0])
    if problem.low is None:
        options |= {"x0": domain.x0, "sigma": domain.sigma}
    else:
        options |= {"lower_bounds": problem.low, "upper_bounds": problem.high}
    if problem.fails:
        options["on_failure"] = "skip"
    archive = domain.archive(seed)
    return nash_portfolio(
        archive, batch_size=batch_size, kinds=problem.kinds, seed=seed, **options
    )


def limits_of(name):
    """Returns a context in which the surrogate has the limits of a variant."""
    limits = VARIANTS[name][1]
    if limits is None:
        return contextlib.nullcontext()
    return mock.patch.object(Surrogate, "limits", limits)


def scores(problem, seed, search):
    """Yields the QD score after every batch of the scheduler ``search``."""
    evaluate = problem.evaluator(seed)
    while True:
        search.tell(*evaluate(search.ask()))
        yield float(search.archive.stats.qd_score)
