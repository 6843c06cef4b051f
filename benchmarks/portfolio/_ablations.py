"""The portfolio with one part taken out or changed."""

from functools import partial

from ribs.emitters import EvolutionStrategyEmitter
from ribs.schedulers import Scheduler

from ribs_eval import selection, study


def portfolio(domain, seed, *, batch_size, factor=1, keep=None, **options):
    """Returns the portfolio with the sources whose names pass ``keep``."""
    build = partial(
        selection.nash_portfolio,
        x0=domain.x0,
        sigma=factor * domain.sigma,
        batch_size=batch_size,
        seed=study.spawn_seeds(seed, 1)[0],
        **options,
    )
    if keep is None:
        return build(domain.archive(seed))
    names = build(domain.archive(seed)).shares
    return build(domain.archive(seed), without=[n for n in names if not keep(n)])


def ranker_alone(domain, seed, *, batch_size):
    """Returns CMA-MAE's emitters, with the smooth ranker in place of thresholds."""
    archive = domain.archive(seed)
    options = {"x0": domain.x0, "sigma0": domain.sigma, "batch_size": 36}
    options |= {"selection_rule": "mu", "restart_rule": "basic"}
    ranker = selection.SmoothImprovementRanker(archive)
    emitters = [
        EvolutionStrategyEmitter(archive, ranker=ranker, seed=own, **options)
        for own in study.spawn_seeds(seed, batch_size // 36)
    ]
    return Scheduler(archive, emitters)


ABLATIONS = {
    "CMA-MAE's emitters with the smooth ranker": ranker_alone,
    "evolution strategies alone": partial(portfolio, keep=lambda n: "CMA" in n),
    "operators alone": partial(portfolio, keep=lambda n: "CMA" not in n),
    "without crossover": partial(portfolio, keep=lambda n: "crossover" not in n),
    "without inverse regression": partial(portfolio, without=["inverse regression"]),
    "equal weights": partial(portfolio, rule="uniform"),
    "greedy choice": partial(portfolio, rule="greedy"),
    "σ / 10": partial(portfolio, factor=0.1),
    "σ × 10": partial(portfolio, factor=10),
}
