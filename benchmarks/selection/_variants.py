"""Every algorithm that the selection benchmarks run, by name."""

from functools import partial

from ribs.emitters import EvolutionStrategyEmitter, GaussianEmitter
from ribs.schedulers import BanditScheduler

from ribs_eval import NashArchive, NashScheduler, study

from . import _rivals

RIVALS = [_rivals.monte_carlo, _rivals.least_picked, _rivals.curiosity]


def flood(domain, archive, seed, *, harmful):
    """Returns 180 Gaussian and CMA-ES emitters that barely move.

    If ``harmful``, 60 of them overshoot instead, and fill cells with terrible elites.
    """
    seeds = iter(study.spawn_seeds(seed, 180, "flood"))
    common = {"archive": archive, "x0": domain.x0, "batch_size": 36}
    tiny = 1e-6 * domain.sigma
    kinds = [
        partial(GaussianEmitter, sigma=tiny, **common),
        partial(
            GaussianEmitter, sigma=50 * domain.sigma if harmful else tiny, **common
        ),
        partial(EvolutionStrategyEmitter, sigma0=tiny, ranker="obj", **common),
    ]
    return [kind(seed=next(seeds)) for kind in kinds for _ in range(60)]


def emitters(domain, seed, *, extra=None, bandit=False, **options):
    """Returns ``study.nash_emitters`` with other options, or with extra emitters."""
    archive = domain.archive(seed)
    pool = extra(domain, archive, seed) if extra else []
    pool += study.emitter_pool(domain, archive, seed)
    if bandit:
        return BanditScheduler(archive, pool, num_active=15)
    (own_seed,) = study.spawn_seeds(seed, 1, "scheduler")
    return NashScheduler(archive, pool, num_active=15, seed=own_seed, **options)


USELESS, HARMFUL = partial(flood, harmful=False), partial(flood, harmful=True)
VARIANTS = {
    **study.ALGORITHMS,
    **{
        f"{name}+nash": partial(study.ALGORITHMS[name], wrap=NashArchive)
        for name in ["line_map_elites", "me_map_elites", "cma_mae"]
    },
    **{
        f"map_elites+{rival.__name__}": partial(_rivals.map_elites, choose=rival)
        for rival in RIVALS
    },
    "equal_parents": partial(
        study.map_elites, wrap=partial(NashArchive, rule="uniform")
    ),
    "uniform_emitters": partial(emitters, rule="uniform"),
    "greedy_emitters": partial(emitters, rule="greedy"),
    "nash_emitters+useless": partial(emitters, extra=USELESS),
    "nash_emitters+harmful": partial(emitters, extra=HARMFUL),
    "me_map_elites+useless": partial(emitters, extra=USELESS, bandit=True),
}
