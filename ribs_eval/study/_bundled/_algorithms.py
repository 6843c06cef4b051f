"""The bundled algorithms: functions of a domain and a seed that return a scheduler.

The five from pyribs have its published settings. Each algorithm follows all that a
domain says about its solutions, or refuses it.
"""

import math
from collections.abc import Callable
from typing import Any

from ribs.schedulers import BanditScheduler, Scheduler

from ribs_eval import selection
from ribs_eval.study._domain import Domain, search_options
from ribs_eval.study._numbers import whole
from ribs_eval.study._seeds import spawn_seeds

from ._emitters import Emitters
from ._needs import UnsuitedError, check_domain
from ._sampling import SamplingScheduler

_EMITTERS = 15
_BATCH = 36
_WHOLE_BATCH = _EMITTERS * _BATCH
_MAE_RULES = {"ranker": "imp", "selection_rule": "mu", "restart_rule": "basic"}

Algorithm = Callable[[Domain, int], Any]
_Wrap = Callable[..., Any] | None


def _emitters(name: str, domain: Domain, batch_size: int) -> int:
    """Returns how many emitters make up a batch of the algorithm ``name``."""
    if domain.operators:
        return whole("batch_size", batch_size, 1) // math.gcd(batch_size, _BATCH)
    if batch_size < 1 or batch_size % _BATCH:
        raise UnsuitedError(
            f"{name} has emitters of {_BATCH} solutions each, so its batch size must "
            f"be a multiple of {_BATCH}, not {batch_size}."
        )
    return batch_size // _BATCH


def _archive(domain: Domain, seed: int, wrap: _Wrap, **options: Any) -> Any:
    archive = domain.archive(seed, **options)
    if wrap is None:
        return archive
    return wrap(archive, seed=spawn_seeds(seed, 1, "wrap")[0])


def _mae_archive(domain: Domain, seed: int, wrap: _Wrap) -> Any:
    return _archive(
        domain, seed, wrap, learning_rate=0.01, threshold_min=domain.qd_score_offset
    )


def _one_emitter(
    domain: Domain, archive: Any, seed: int, batch_size: int, **line: Any
) -> Any:
    """Returns the domain's operators, or else Iso+LineDD if given its step sizes."""
    make = Emitters(domain, seed)
    options: dict[str, Any] = {
        "batch_size": batch_size,
        "seed": spawn_seeds(seed, 1)[0],
    }
    if domain.operators:
        return make.operators(archive, **options)
    if not line:
        return make.gaussian(archive, **options)
    if line["iso_sigma"] is None:
        line["iso_sigma"] = make.sigma
    return make.line(archive, **line, **options)


def map_elites(
    domain: Domain, seed: int, *, wrap: _Wrap = None, batch_size: int = _WHOLE_BATCH
) -> Scheduler:
    """MAP-Elites with Gaussian mutation, or with a domain's operators, chosen evenly.

    Args:
        domain: The problem.
        seed: The run's seed.
        wrap: Called as ``wrap(archive, seed=...)``; the emitters and the scheduler get
            what it returns. ``wrap=NashArchive`` gives Nash parents.
        batch_size: Solutions an iteration. Algorithms with evolution strategies take a
            multiple of 36, and run one emitter for each 36.

    Raises:
        ValueError: The algorithm cannot follow something that the domain says.

    Example:
        >>> from ribs_eval.study import sphere
        >>> map_elites(sphere(10), seed=0).ask().shape
        (540, 10)
    """
    check_domain("map_elites", domain)
    archive = _archive(domain, seed, wrap)
    return Scheduler(archive, [_one_emitter(domain, archive, seed, batch_size)])


def line_map_elites(
    domain: Domain,
    seed: int,
    *,
    wrap: _Wrap = None,
    batch_size: int = _WHOLE_BATCH,
    iso_sigma: float | None = None,
    line_sigma: float = 0.2,
) -> Scheduler:
    """MAP-Elites with Iso+LineDD variation.

    ``iso_sigma`` is the domain's ``sigma`` by default; if the domain has bounds and no
    ``sigma``, it is a share of each range. Other arguments as for :func:`map_elites`.
    """
    check_domain("line_map_elites", domain, operators=False)
    archive = _archive(domain, seed, wrap)
    steps = {"iso_sigma": iso_sigma, "line_sigma": line_sigma}
    return Scheduler(
        archive, [_one_emitter(domain, archive, seed, batch_size, **steps)]
    )


def cma_me_imp(
    domain: Domain, seed: int, *, wrap: _Wrap = None, batch_size: int = _WHOLE_BATCH
) -> Scheduler:
    """CMA-ME with improvement emitters. Arguments as for :func:`map_elites`."""
    check_domain("cma_me_imp", domain, operators=False)
    archive, make = _archive(domain, seed, wrap), Emitters(domain, seed)
    emitters = [
        make.strategy(archive, ranker="2imp", batch_size=_BATCH, seed=s)
        for s in spawn_seeds(seed, _emitters("cma_me_imp", domain, batch_size))
    ]
    return Scheduler(archive, emitters)


def cma_mae(
    domain: Domain, seed: int, *, wrap: _Wrap = None, batch_size: int = _WHOLE_BATCH
) -> Scheduler:
    """CMA-MAE, scored on a result archive. Arguments as for :func:`map_elites`."""
    check_domain("cma_mae", domain, operators=False)
    archive, make = _mae_archive(domain, seed, wrap), Emitters(domain, seed)
    emitters = [
        make.strategy(archive, **_MAE_RULES, batch_size=_BATCH, seed=s)
        for s in spawn_seeds(seed, _emitters("cma_mae", domain, batch_size))
    ]
    return Scheduler(archive, emitters, domain.archive(seed))


def emitter_pool(
    domain: Domain, archive: Any, seed: int, *, batch_size: int = _WHOLE_BATCH
) -> list[Any]:
    """Returns the 60 emitters of multi-emitter MAP-Elites, built on ``archive``.

    There are 15 each of CMA-ES ranked by objective, by a random direction and by
    improvement, and of Iso+LineDD, in that order. A smaller ``batch_size`` gives fewer.
    If the domain has operators, each of them has enough emitters to fill a batch.
    """
    check_domain("emitter_pool", domain, categories=bool(domain.operators))
    count = _emitters("emitter_pool", domain, batch_size)
    make = Emitters(domain, seed)
    if domain.operators:
        names = [*domain.operators] * count
        return [
            make.operators(archive, name, batch_size=batch_size // count, seed=s)
            for name, s in zip(names, spawn_seeds(seed, len(names)), strict=True)
        ]
    seeds = iter(spawn_seeds(seed, 4 * count))
    pool = [
        make.strategy(archive, ranker=ranker, batch_size=_BATCH, seed=next(seeds))
        for ranker in ["obj", "2rd", "2imp"]
        for _ in range(count)
    ]
    return pool + [
        make.line(archive, iso_sigma=0.01, line_sigma=0.1, batch_size=_BATCH, seed=s)
        for s in seeds
    ]


def me_map_elites(
    domain: Domain, seed: int, *, wrap: _Wrap = None, batch_size: int = _WHOLE_BATCH
) -> BanditScheduler:
    """:func:`emitter_pool` under a bandit. Arguments as for :func:`map_elites`."""
    check_domain("me_map_elites", domain, categories=bool(domain.operators))
    count = _emitters("me_map_elites", domain, batch_size)
    archive = _archive(domain, seed, wrap)
    pool = emitter_pool(domain, archive, seed, batch_size=batch_size)
    return BanditScheduler(archive, pool, num_active=count)


def _sampling(
    domain: Domain,
    seed: int,
    steps: dict[str, Any],
    batch_size: int,
    samples: int,
    depth: int = 1,
    extracted: float = 0,
) -> SamplingScheduler:
    solutions = whole("batch_size", batch_size, 1) / whole("samples", samples, 1)
    offspring = math.ceil((1 - extracted) * solutions)
    archive = domain.archive(seed)
    return SamplingScheduler(
        archive,
        _one_emitter(domain, archive, seed, offspring, **steps),
        batch_size=batch_size,
        samples=samples,
        depth=whole("depth", depth, 1),
        extracted=extracted,
        on_failure=domain.on_failure,
        seed=spawn_seeds(seed, 1, "scheduler")[0],
    )


def me_sampling(
    domain: Domain,
    seed: int,
    *,
    batch_size: int = _WHOLE_BATCH,
    samples: int = 8,
    iso_sigma: float | None = None,
    line_sigma: float = 0.2,
) -> Any:
    """ME-sampling: MAP-Elites on the means of ``samples`` evaluations of each solution.

    ``batch_size`` counts evaluations, repeats included. Offspring come from the
    domain's operators, or else as in :func:`line_map_elites`.
    """
    check_domain("me_sampling", domain, categories=False)
    steps = {"iso_sigma": iso_sigma, "line_sigma": line_sigma}
    return _sampling(domain, seed, steps, batch_size, samples)


def extract_me(
    domain: Domain,
    seed: int,
    *,
    batch_size: int = _WHOLE_BATCH,
    samples: int = 2,
    depth: int = 8,
    iso_sigma: float | None = None,
    line_sigma: float = 0.2,
) -> Any:
    """Extract-ME, which keeps ``depth`` solutions in each cell and tests them again.

    A quarter of each batch is drawn from the cells with the weight exp(−rank), and put
    back by its new means. The archive holds the best of each cell by mean objective,
    and gives the parents. Other arguments as for :func:`me_sampling`.
    """
    check_domain("extract_me", domain, categories=False)
    steps = {"iso_sigma": iso_sigma, "line_sigma": line_sigma}
    return _sampling(domain, seed, steps, batch_size, samples, depth, extracted=0.25)


def nash_parents(
    domain: Domain, seed: int, *, batch_size: int = _WHOLE_BATCH
) -> Scheduler:
    """:func:`map_elites` on a ``NashArchive``."""
    check_domain("nash_parents", domain, categories=False)
    return map_elites(domain, seed, wrap=selection.NashArchive, batch_size=batch_size)


def nash_emitters(
    domain: Domain, seed: int, *, wrap: _Wrap = None, batch_size: int = _WHOLE_BATCH
) -> Any:
    """:func:`me_map_elites` with ``NashScheduler`` in place of the bandit."""
    check_domain("nash_emitters", domain, categories=False)
    count = _emitters("nash_emitters", domain, batch_size)
    archive = _archive(domain, seed, wrap)
    return selection.NashScheduler(
        archive,
        emitter_pool(domain, archive, seed, batch_size=batch_size),
        num_active=count,
        seed=spawn_seeds(seed, 1, "scheduler")[0],
    )


def nash_cma_mae(domain: Domain, seed: int, *, batch_size: int = _WHOLE_BATCH) -> Any:
    """CMA-MAE with both selectors.

    Eight CMA-MAE emitters push the frontier. The other seven places go to Iso+LineDD
    emitters of three noise levels, which fill in from Nash parents in the result
    archive, where the best elites are.
    """
    check_domain("nash_cma_mae", domain, operators=False, categories=False)
    count = _emitters("nash_cma_mae", domain, batch_size)
    make = Emitters(domain, seed)
    lines = count // 2
    seeds = iter(spawn_seeds(seed, count + 2 * lines))
    archive = _mae_archive(domain, seed, selection.NashArchive)
    results: Any = selection.NashArchive(
        domain.archive(seed), seed=spawn_seeds(seed, 1, "results")[0]
    )
    pool = [
        make.strategy(archive, **_MAE_RULES, batch_size=_BATCH, seed=next(seeds))
        for _ in range(count - lines)
    ]
    for noise in [0.05, 0.2, 0.8] * lines:
        steps = {"iso_sigma": noise * make.sigma, "line_sigma": 0.2}
        pool.append(make.line(results, **steps, batch_size=_BATCH, seed=next(seeds)))
        pool[-1].label = f"Iso+LineDD {noise} σ"
    # CMA-MAE emitters repay long stretches without gain, so they are not paused.
    return selection.NashScheduler(
        archive,
        pool,
        results,
        num_active=count,
        reselect="terminated",
        seed=spawn_seeds(seed, 1, "scheduler")[0],
    )


def nash_portfolio(domain: Domain, seed: int, *, batch_size: int = _WHOLE_BATCH) -> Any:
    """``selection.nash_portfolio`` on the domain's archive, for any ``batch_size``."""
    check_domain("nash_portfolio", domain)
    return _portfolio(domain, seed, batch_size=batch_size)


def nash_surrogate(domain: Domain, seed: int, *, batch_size: int = 10) -> Any:
    """:func:`nash_portfolio` with ``surrogate=True``, for dear evaluations."""
    check_domain("nash_surrogate", domain, objects=False)
    return _portfolio(domain, seed, batch_size=batch_size, surrogate=True)


def nash_noisy(domain: Domain, seed: int, *, batch_size: int = _WHOLE_BATCH) -> Any:
    """:func:`nash_portfolio` with ``noisy=True``, which repeats some evaluations."""
    check_domain("nash_noisy", domain)
    return _portfolio(domain, seed, batch_size=batch_size, noisy=True)


def _portfolio(domain: Domain, seed: int, **options: Any) -> Any:
    return selection.nash_portfolio(
        domain.archive(seed),
        **search_options(domain),
        **options,
        seed=spawn_seeds(seed, 1)[0],
    )


ALGORITHMS: dict[str, Algorithm] = {
    "map_elites": map_elites,
    "line_map_elites": line_map_elites,
    "cma_me_imp": cma_me_imp,
    "me_map_elites": me_map_elites,
    "cma_mae": cma_mae,
    "me_sampling": me_sampling,
    "extract_me": extract_me,
    "nash_parents": nash_parents,
    "nash_emitters": nash_emitters,
    "nash_cma_mae": nash_cma_mae,
    "nash_portfolio": nash_portfolio,
    "nash_surrogate": nash_surrogate,
    "nash_noisy": nash_noisy,
}
