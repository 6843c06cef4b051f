"""Every algorithm that the selection benchmarks run, by name."""

from functools import partial

import _rivals
from ribs.emitters import EvolutionStrategyEmitter, GaussianEmitter

from ribs_eval import NashArchive, NashScheduler, study

PYRIBS = ["map_elites", "line_map_elites", "cma_me_imp", "me_map_elites", "cma_mae"]
RIVALS = [_rivals.monte_carlo, _rivals.least_picked, _rivals.curiosity]


def useless_emitters(domain, archive, seed):
    """Returns 60 emitters that barely move, 60 that overshoot and 60 frozen CMA-ES."""
    seeds = iter(study.spawn_seeds(seed, 180, "flood"))
    common = {"archive": archive, "x0": domain.x0, "batch_size": 36}
    kinds = [
        partial(GaussianEmitter, sigma=1e-6 * domain.sigma, **common),
        partial(GaussianEmitter, sigma=50 * domain.sigma, **common),
        partial(
            EvolutionStrategyEmitter, sigma0=1e-6 * domain.sigma, ranker="obj", **common
        ),
    ]
    return [kind(seed=next(seeds)) for kind in kinds for _ in range(60)]


def emitters(domain, seed, *, flooded=False, **options):
    """Returns ``study.nash_emitters`` with other options, or with a flooded pool."""
    archive = domain.archive(seed)
    pool = useless_emitters(domain, archive, seed) if flooded else []
    pool += study.emitter_pool(domain, archive, seed)
    (own_seed,) = study.spawn_seeds(seed, 1, "scheduler")
    return NashScheduler(archive, pool, num_active=15, seed=own_seed, **options)


VARIANTS = {
    **study.ALGORITHMS,
    **{
        f"{name}+nash": partial(study.ALGORITHMS[name], wrap=NashArchive)
        for name in PYRIBS[1:]
    },
    **{
        f"{name}+{rival.__name__}": partial(_rivals.map_elites, choose=rival, line=line)
        for name, line in [("map_elites", False), ("line_map_elites", True)]
        for rival in RIVALS
    },
    "equal_parents": partial(
        study.map_elites, wrap=partial(NashArchive, rule="uniform")
    ),
    "uniform_emitters": partial(emitters, rule="uniform"),
    "greedy_emitters": partial(emitters, rule="greedy"),
    "flooded_emitters": partial(emitters, flooded=True),
}
