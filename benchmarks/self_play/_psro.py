"""Policy-space response oracles (Lanctot et al., 2017), with an evolution strategy.

Each round, the oracle searches for a best response to the equilibrium of the earlier
responses. Its answer joins them, and plays each of them.
"""

import numpy as np
from ribs.emitters.opt import CMAEvolutionStrategy, SeparableCMAEvolutionStrategy

from ribs_eval import nash

from . import _blotto


def psro(play, first, oracle, rng, repeats=1):
    """Yields the mix after each round. A pair of responses plays ``repeats`` games."""
    population, table, weights = first[None], np.zeros((1, 1)), np.ones(1)
    while True:
        members, mix = population[weights > 0], weights[weights > 0]
        yield members, mix

        def fitness(batch, members=members, mix=mix):
            return play(batch, members) @ mix

        response = oracle(fitness, rng.choice(members, p=mix), rng)[None]
        row = play(response.repeat(repeats, axis=0), population).mean(axis=0)
        population = np.concatenate([population, response])
        table = np.pad(table, (0, 1))
        table[-1, :-1], table[:-1, -1] = row, -row
        weights = nash.maxent_nash(table).row


def cma_oracle(x0, sigma, batch_size, generations, separable=False):
    """Returns CMA-ES from ``x0`` or, if that is None, from a member of the mix."""

    def oracle(fitness, member, rng):
        kind = SeparableCMAEvolutionStrategy if separable else CMAEvolutionStrategy
        strategy = kind(sigma, len(member), batch_size, seed=rng.integers(2**32))
        strategy.reset(member if x0 is None else x0)
        for _ in range(generations):
            scores = fitness(strategy.ask())
            strategy.tell(np.argsort(-scores), scores, batch_size // 2)
        return strategy.mean

    return oracle


def coin_oracle(batch_size, generations):
    """Returns a (1 + λ) strategy for Blotto, from a member of the mix."""

    def oracle(fitness, army, rng):
        best = 0.0
        for _ in range(generations):
            batch = _blotto.move_coins(np.tile(army, (batch_size, 1)), rng)
            scores = fitness(batch)
            if scores.max() >= best:
                army, best = batch[scores.argmax()], scores.max()
        return army

    return oracle
