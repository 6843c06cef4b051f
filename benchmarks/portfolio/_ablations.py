"""The portfolio with one part taken out or changed."""

import dataclasses
from functools import partial

import numpy as np
from ribs.emitters import EvolutionStrategyEmitter
from ribs.schedulers import Scheduler

from ribs_eval import selection, study
from ribs_eval.selection._portfolio._operators import OPERATORS
from ribs_eval.selection._portfolio._shares import Shares


def portfolio(domain, seed, *, rule="nash", shares=Shares):
    scheduler = selection.nash_portfolio(
        domain.archive(seed),
        x0=domain.x0,
        sigma=domain.sigma,
        rule=rule,
        seed=study.spawn_seeds(seed, 1)[0],
    )
    scheduler.emitters[0]._shares = shares(len(OPERATORS), len(domain.ranges), rule)
    return scheduler


class OnlyOperators(Shares):
    strategies = 0.0


class OnlyStrategies(Shares):
    strategies = 1.0


class NoCrossover(Shares):
    @property
    def operators(self):
        shares = np.where(
            ["crossover" in name for name in OPERATORS], 0, super().operators
        )
        return shares / shares.sum()


def ranker_alone(domain, seed):
    """Returns CMA-MAE's emitters, with the smooth ranker in place of thresholds."""
    archive = domain.archive(seed)
    options = {"x0": domain.x0, "sigma0": domain.sigma, "batch_size": 36}
    options |= {"selection_rule": "mu", "restart_rule": "basic"}
    ranker = selection.SmoothImprovementRanker(archive)
    emitters = [
        EvolutionStrategyEmitter(archive, ranker=ranker, seed=own, **options)
        for own in study.spawn_seeds(seed, 15)
    ]
    return Scheduler(archive, emitters)


def wrong_sigma(domain, seed, *, factor, batch_size):
    domain = dataclasses.replace(domain, sigma=factor * domain.sigma)
    return study.nash_portfolio(domain, seed, batch_size=batch_size)


ABLATIONS = {
    "CMA-MAE's emitters with the smooth ranker": ranker_alone,
    "The portfolio's strategies alone": partial(portfolio, shares=OnlyStrategies),
    "The portfolio's operators alone": partial(portfolio, shares=OnlyOperators),
    "The portfolio without crossover": partial(portfolio, shares=NoCrossover),
    "The portfolio with equal weights": partial(portfolio, rule="uniform"),
    "The portfolio with greedy choice": partial(portfolio, rule="greedy"),
    "The whole portfolio": study.nash_portfolio,
}
